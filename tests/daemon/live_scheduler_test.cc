// Orders of events that a LiveScheduler must survive, and that the simulation is too coarse to tell apart.

#include "daemon/live_scheduler.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <spdlog/spdlog.h>

#include "support/manifests.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

class Script {
 public:
  explicit Script(std::string_view configuration = "") : scheduler_(must(configuration_of(configuration)), 0, 24h) {
    spdlog::set_level(spdlog::level::off);
  }

  void watch(const std::string& manifests, bool exists = true) {
    for (api::Manifest& manifest : must(read_manifests(manifests, pool_)).manifests) {
      scheduler_.take({.object = std::move(manifest.object), .exists = exists}, now_);
    }
  }

  void hear(const auto& news) { scheduler_.take(news, now_); }

  /// Lets time pass, and gives the bindings, evictions and nominations that follow.
  std::vector<std::string> after(std::chrono::seconds time) {
    now_ += time;
    scheduler_.advance(now_);
    while (scheduler_.queue().active() > 0) {
      scheduler_.schedule_next(now_);
    }
    std::vector<std::string> lines;
    for (const Command& next : scheduler_.take_commands()) {
      if (const auto* bind = std::get_if<command::Bind>(&next)) {
        lines.push_back(fmt::format("bind {} {}", bind->pod.name, bind->node));
        last_binding = *bind;
      } else if (const auto* evict = std::get_if<command::Evict>(&next)) {
        lines.push_back("evict " + evict->pod.name);
      } else if (const auto* consult = std::get_if<command::Consult>(&next)) {
        lines.push_back(fmt::format("consult {}", fmt::join(consult->nodes, " ")));
      } else if (const auto* set = std::get_if<command::SetStatus>(&next);
                 set != nullptr && set->change.nominated_node) {
        lines.push_back(fmt::format("nominate {} {}", set->pod.name, set->change.nominated_node.value_or("")));
      }
    }
    return lines;
  }

  command::Bind last_binding;

 private:
  api::Pool pool_;
  LiveScheduler scheduler_;
  Instant now_ = Instant() + 1h;
};

PodReference named(std::string name) { return {.namespace_name = "default", .name = std::move(name)}; }

/// A pod that fills a node.
std::string whole(std::string_view name, std::string_view spec, std::string_view meta = "",
                  std::string_view status = "") {
  return fmt::format(
      "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {}, namespace: default, {}}}, status: {{{}}}, "
      "spec: {{containers: [{{name: c, resources: {{requests: {{cpu: 4}}}}}}], {}}}}}\n",
      name, meta, status, spec);
}

TEST(LiveScheduler, APreemptorKeepsItsRoomWhenItsBindingIsRefused) {
  Script script;
  script.watch(node_yaml("n1") + whole("high", "priority: 9", "", "nominatedNodeName: n1") + whole("low", ""));
  EXPECT_THAT(script.after(0s), ElementsAre("bind high n1"));
  script.watch(whole("late", ""));
  script.hear(news::BindEnded{.bind = script.last_binding, .outcome = news::BindEnded::Outcome::refused});
  EXPECT_THAT(script.after(0s), IsEmpty());
  EXPECT_THAT(script.after(60s), ElementsAre("bind high n1"));
}

TEST(LiveScheduler, ANominationThatWasNotWrittenIsWrittenAgain) {
  Script script;
  script.watch(node_yaml("n1") + whole("low", "nodeName: n1") + whole("high", "priority: 9"));
  EXPECT_THAT(script.after(0s), Contains("nominate high n1"));
  script.hear(news::StatusFailed{named("high")});
  EXPECT_THAT(script.after(60s), ElementsAre("nominate high n1"));
}

TEST(LiveScheduler, AFailedWriteToAnotherSchedulersPodDoesNotQueueIt) {
  Script script;
  script.watch(node_yaml("n1") + whole("theirs", "schedulerName: other", "", "nominatedNodeName: n1"));
  script.hear(news::StatusFailed{named("theirs")});
  EXPECT_THAT(script.after(60s), IsEmpty());
}

TEST(LiveScheduler, AVictimWhoseDeletionWasSeenIsNotEvictedAgainForWantOfAnAnswer) {
  Script script;
  script.watch(node_yaml("n1") + whole("low", "nodeName: n1") + whole("high", "priority: 9"));
  EXPECT_THAT(script.after(0s), Contains("evict low"));
  script.watch(whole("low", "nodeName: n1", "deletionTimestamp: '2026-01-01T00:00:00Z'"));
  script.hear(news::EvictionFailed{named("low")});
  EXPECT_THAT(script.after(60s), IsEmpty());
}

TEST(LiveScheduler, APreemptorDoesNotSitOutItsBackOffOnceItsVictimHasGone) {
  Script script;
  script.watch(node_yaml("n1") + whole("low", "nodeName: n1") + whole("high", "priority: 9"));
  EXPECT_THAT(script.after(0s), Contains("evict low"));
  script.watch(whole("low", "nodeName: n1"), false);
  EXPECT_THAT(script.after(0s), ElementsAre("bind high n1"));
}

TEST(LiveScheduler, RoomThatIsBeingTakenBackIsNotLentAgainNorIsMoreTaken) {
  Script script("profiles: [{plugins: {multiPoint: {enabled: [{name: DynamicWeight}]}}}]");
  script.watch(node_yaml("n1") + node_yaml("n2") + whole("a", "nodeName: n1, priority: 9", "namespace: flood") +
               whole("b", "nodeName: n2, priority: 10", "namespace: flood") + whole("web", "") +
               "---\n{kind: ElasticQuota, metadata: {name: q}, spec: {min: {cpu: 4}}}\n"
               "---\n{kind: ElasticQuota, metadata: {name: q, namespace: flood}}\n");
  EXPECT_THAT(script.after(0s), ElementsAre("nominate web n1", "evict a"));
  script.watch(whole("second", "") + whole("c", "priority: 9", "namespace: flood"));
  EXPECT_THAT(script.after(60s), IsEmpty());
  script.watch(whole("a", "nodeName: n1", "namespace: flood"), false);
  EXPECT_THAT(script.after(60s), ElementsAre("bind web n1"));
}

TEST(LiveScheduler, AGangWithSpareMembersPreemptsOnceAndGivesUpItsRoomWhenItsGroupGoes) {
  Script script("profiles: [{plugins: {multiPoint: {enabled: [{name: Coscheduling}]}}}]");
  const std::string group = "---\n{kind: PodGroup, metadata: {name: g}, spec: {minMember: 2}}\n";
  script.watch(group);
  for (int i = 0; i < 4; ++i) {
    script.watch(node_yaml(fmt::format("n{}", i)) + whole(fmt::format("low{}", i), fmt::format("nodeName: n{}", i)) +
                 whole(fmt::format("g{}", i), "priority: 9", "labels: {scheduling.x-k8s.io/pod-group: g}"));
  }
  EXPECT_THAT(script.after(0s), Contains(testing::StartsWith("evict")).Times(2));
  script.watch(node_yaml("small", "cpu: 1, pods: 1"));
  EXPECT_THAT(script.after(60s), IsEmpty());
  script.watch(group, false);
  EXPECT_THAT(script.after(60s), ElementsAre("nominate g0 ", "nominate g1 "));
}

TEST(LiveScheduler, PodsThatComeBeforeTheirQuotasStillTakeTurns) {
  Script script("profiles: [{plugins: {multiPoint: {enabled: [{name: DynamicWeight}]}}}]");
  script.watch(node_yaml("n1", "cpu: 12, pods: 9") + whole("a1", "") + whole("a2", "") + whole("a3", "") +
               whole("b", "", "namespace: b"));
  script.watch(
      "---\n{kind: ElasticQuota, metadata: {name: q}}\n---\n{kind: ElasticQuota, metadata: {name: q, namespace: b}}\n");
  EXPECT_THAT(script.after(0s), Contains("bind b n1"));
}

TEST(LiveScheduler, ANodeThatComesWhileTheExtendersThinkIsPutToThemToo) {
  Script script("extenders: [{urlPrefix: 'http://127.0.0.1:1', filterVerb: filter}]");
  script.watch(node_yaml("n1") + whole("web", ""));
  EXPECT_THAT(script.after(0s), ElementsAre("consult n1"));
  script.watch(node_yaml("n2"));
  script.hear(news::Consulted{.opinion = {.nodes = {{"n1", Opinion::Objection{.message = "no"}}}}});
  EXPECT_THAT(script.after(0s), IsEmpty());
  EXPECT_THAT(script.after(60s), ElementsAre("consult n1 n2"));
}

}  // namespace
}  // namespace berth::test
