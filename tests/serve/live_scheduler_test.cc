// Orders of events that a LiveScheduler must survive, and that the simulation is too coarse to tell apart.

#include "serve/live_scheduler.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "serve/script.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

ObjectReference named(std::string name) { return {.namespace_name = "default", .name = std::move(name)}; }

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
  script.hear(event::BindEnded{.bind = script.last_binding, .outcome = event::BindEnded::Outcome::refused});
  EXPECT_THAT(script.after(0s), IsEmpty());
  EXPECT_THAT(script.after(60s), ElementsAre("bind high n1"));
}

TEST(LiveScheduler, ANominationThatWasNotWrittenIsWrittenAgain) {
  Script script;
  script.watch(node_yaml("n1") + whole("low", "nodeName: n1") + whole("high", "priority: 9"));
  EXPECT_THAT(script.after(0s), Contains("nominate high n1"));
  script.hear(event::StatusFailed{named("high")});
  EXPECT_THAT(script.after(60s), ElementsAre("nominate high n1"));
}

TEST(LiveScheduler, AConditionThatABindingHasOvertakenIsWrittenAgain) {
  Script script;
  script.watch(node_yaml("n1") + whole("first", "nodeName: n1") + whole("late", ""));
  EXPECT_THAT(script.after(0s), IsEmpty());
  script.watch(whole("first", "nodeName: n1"), false);
  EXPECT_THAT(script.after(60s), ElementsAre("bind late n1"));
  script.watch(whole("second", "nodeName: n1"));
  script.hear(event::BindEnded{.bind = script.last_binding, .outcome = event::BindEnded::Outcome::stale});
  EXPECT_THAT(script.after(60s), IsEmpty());
  EXPECT_EQ(script.conditions_written, 2);
}

TEST(LiveScheduler, AFailedWriteToAnotherSchedulersPodDoesNotQueueIt) {
  Script script;
  script.watch(node_yaml("n1") + whole("theirs", "schedulerName: other", "", "nominatedNodeName: n1"));
  script.hear(event::StatusFailed{named("theirs")});
  EXPECT_THAT(script.after(60s), IsEmpty());
}

TEST(LiveScheduler, AVictimWhoseDeletionWasSeenIsNotEvictedAgainForWantOfAnAnswer) {
  Script script;
  script.watch(node_yaml("n1") + whole("low", "nodeName: n1") + whole("high", "priority: 9"));
  EXPECT_THAT(script.after(0s), Contains("evict low"));
  script.watch(whole("low", "nodeName: n1", "deletionTimestamp: '2026-01-01T00:00:00Z'"));
  script.hear(event::EvictionFailed{named("low")});
  EXPECT_THAT(script.after(60s), IsEmpty());
}

TEST(LiveScheduler, APreemptorDoesNotSitOutItsBackOffOnceItsVictimHasGone) {
  Script script;
  script.watch(node_yaml("n1") + whole("low", "nodeName: n1") + whole("high", "priority: 9"));
  EXPECT_THAT(script.after(0s), Contains("evict low"));
  script.watch(whole("low", "nodeName: n1"), false);
  EXPECT_THAT(script.after(0s), ElementsAre("bind high n1"));
}

TEST(LiveScheduler, AMoreImportantPodThatMayNotPreemptTakesTheRoomFromThePreemptor) {
  Script script;
  script.watch(node_yaml("n1") + whole("low", "nodeName: n1") + whole("high", "priority: 9") +
               whole("patient", "priority: 10, preemptionPolicy: Never"));
  EXPECT_THAT(script.after(0s), Contains("evict low"));
  script.watch(whole("low", "nodeName: n1"), false);
  EXPECT_THAT(script.after(0s), Contains("bind patient n1"));
}

TEST(LiveScheduler, RoomThatIsBeingTakenBackIsNotLentAgainNorIsMoreTaken) {
  Script script("profiles: [{plugins: {multiPoint: {enabled: [{name: DynamicWeight}]}}}]");
  script.watch(
      node_yaml("n1") + node_yaml("n2") + whole("a", "nodeName: n1, priority: 9", "namespace: flood") +
      whole("b", "nodeName: n2, priority: 10", "namespace: flood") + whole("web", "") +
      "---\n{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: q}, spec: {min: {cpu: "
      "4}}}\n"
      "---\n{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: q, namespace: flood}}\n");
  EXPECT_THAT(script.after(0s), ElementsAre("nominate web n1", "evict a"));
  script.watch(whole("second", "") + whole("c", "priority: 9", "namespace: flood"));
  EXPECT_THAT(script.after(60s), IsEmpty());
  script.watch(whole("a", "nodeName: n1", "namespace: flood"), false);
  EXPECT_THAT(script.after(60s), ElementsAre("bind web n1"));
}

TEST(LiveScheduler, AGangWithSpareMembersPreemptsOnceAndGivesUpItsRoomWhenItsGroupGoes) {
  Script script("profiles: [{plugins: {multiPoint: {enabled: [{name: Coscheduling}]}}}]");
  const std::string group =
      "---\n{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {name: g}, spec: {minMember: 2}}\n";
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
      "---\n{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: q}}\n---\n{apiVersion: "
      "scheduling.x-k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: q, namespace: b}}\n");
  EXPECT_THAT(script.after(0s), Contains("bind b n1"));
}

TEST(LiveScheduler, ANodeThatComesWhileTheExtendersThinkIsPutToThemToo) {
  Script script("extenders: [{urlPrefix: 'http://127.0.0.1:1', filterVerb: filter}]");
  script.watch(node_yaml("n1") + whole("web", ""));
  EXPECT_THAT(script.after(0s), ElementsAre("consult n1"));
  script.watch(node_yaml("n2"));
  script.hear(
      event::ExtendersAnswered{.extender_result = {.nodes = {{"n1", ExtenderResult::Objection{.message = "no"}}}}});
  EXPECT_THAT(script.after(0s), IsEmpty());
  EXPECT_THAT(script.after(60s), ElementsAre("consult n1 n2"));
}

}  // namespace
}  // namespace berth::test
