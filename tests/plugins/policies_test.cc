// The opt-in policies over seeded histories and clusters. tests/cli has them as users write them.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "plugins/all_on.h"
#include "plugins/load/node_load.h"
#include "scheduler/scheduling_queue.h"
#include "support/manifests.h"

namespace berth::test {
namespace {

std::string describe(const Explanation& explanation) {
  std::string text = explanation.decision.message;
  for (const NodeVerdict& verdict : explanation.nodes) {
    text += fmt::format(" {}:{}", verdict.refusals.size(), verdict.total);
  }
  return text;
}

TEST(Forecast, CachedScoresAreThoseOfAFreshSchedulerThroughSamplesPodsAndTime) {
  std::mt19937_64 random(1);
  std::string text = pod_yaml("subject", "cpu: 500m");
  for (int i = 0; i < 70; ++i) {
    text += node_yaml(fmt::format("n{}", i)) + pod_yaml(fmt::format("p{}", i), "cpu: 700m, memory: 2Gi");
  }
  World world(text, all_on);
  api::Time now = 1000;
  for (int step = 0; step < 300; ++step) {
    world.state.set_time(now += static_cast<api::Time>(random() % 20));
    const auto node = static_cast<NodeId>(random() % 70);
    api::LoadSample sample{.taken = now - static_cast<api::Time>(random() % 100)};
    sample.signals[random() % 3] = static_cast<double>(random() % 100) / 100;
    store(world.state, api::NodeLoad{.meta = {.name = world.state.nodes().name(node)},
                                     .source = static_cast<api::LoadSource>(random() % 3),
                                     .sample = sample});
    const PodId pod = world.pod(fmt::format("p{}", random() % 70));
    if (const std::optional<NodeId> assumed = world.state.pod(pod).node) {
      api::Pod bound = world.state.pod(pod).object;
      bound.node_name = world.state.nodes().name(*assumed);
      bound.status.running_since = now - static_cast<api::Time>(random() % 200);
      world.state.update_pod(pod, std::move(bound));
    } else {
      world.state.place(pod, node);
    }
    Scheduler fresh(world.state, must(configuration_of(all_on)).make_profiles(world.state), 0);
    ASSERT_EQ(describe(world.explain("subject")), describe(Explainer(fresh).explain(world.pod("subject")))) << step;
  }
}

TEST(FairQueue, FlowsAreServedByTheirWeightsWithinAPriority) {
  static constexpr std::array weights{4.0, 2.0, 0.1};
  static constexpr auto flow_of = [](PodId pod) { return index(pod) % 3; };
  struct Fixed final : FairSharePolicy {
    [[nodiscard]] Flow flow(PodId pod) const override { return static_cast<Flow>(flow_of(pod)); }
    [[nodiscard]] std::uint64_t flow_version() const override { return 0; }
    [[nodiscard]] double weight(PodId pod) const override { return weights[flow_of(pod)]; }
    void note_turn() override {}
  } policy;
  SchedulingQueue queue({}, &policy);
  for (std::int64_t pod = 0; pod < 3000; ++pod) {
    queue.push(static_cast<PodId>(pod), {pod == 2999 ? -1 : 0, pod});
  }
  EXPECT_EQ(queue.pop(), PodId{2999});
  std::array<double, 3> turns{};
  for (int turn = 0; turn < 610; ++turn) {
    ++turns[flow_of(queue.pop().value())];
  }
  for (std::size_t flow = 0; flow < turns.size(); ++flow) {
    EXPECT_NEAR(turns[flow], 100 * weights[flow], 1);
  }
}

}  // namespace
}  // namespace berth::test
