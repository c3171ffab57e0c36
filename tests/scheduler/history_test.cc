// Holds the indexes, the caches and undo against the plain reference, over random histories of one long-lived state.

#include "scheduler/history.h"

#include <gtest/gtest.h>

namespace berth::test {
namespace {

/// A history that never came to a situation says nothing about it.
void expect_reached(Situations& reached, std::initializer_list<const char*> situations) {
  for (const char* situation : situations) {
    EXPECT_GT(reached[situation], 0U) << situation;
  }
  for (const auto& [situation, count] : reached) {
    testing::Test::RecordProperty(situation, std::to_string(count));
  }
}

Situations run_small(HistoryOptions options, std::uint64_t seeds) {
  Situations reached;
  for (options.seed = 1; options.seed <= seeds; ++options.seed) {
    SCOPED_TRACE(options.seed);
    options.nodes = 2 + (options.seed % 8);
    History(options, reached).run(200);
  }
  return reached;
}

Situations run_large(const HistoryOptions& options, std::size_t steps) {
  Situations reached;
  History history(options, reached);
  history.run(steps);
  EXPECT_GT(history.node_count(), 1024U);
  return reached;
}

TEST(History, SmallCrowdedClustersAgreeWithTheReference) {
  Situations reached = run_small({}, 24);
  EXPECT_GT(reached["placed"], 500U);
  EXPECT_GT(reached["preempted"], 20U);
  EXPECT_GT(reached["rolled back"], 100U);
  expect_reached(reached, {"preempted for PodTopologySpread", "preempted for InterPodAffinity", "may never preempt"});
}

TEST(History, SmallFullClustersPreempt) {
  Situations reached = run_small({.occupancy = Occupancy::full}, 64);
  expect_reached(reached, {"chosen by budget violations", "chosen by highest priority", "chosen by sum of priorities",
                           "chosen by number of victims", "chosen by start time", "preempted against a budget",
                           "preempted beside a nominated pod", "ended a lesser pod's nomination",
                           "gave up its nomination", "preempted for NodePorts", "waited for its victims"});
}

TEST(History, SmallClustersWithVolumes) {
  Situations reached = run_small({.occupancy = Occupancy::one_pod_a_node, .has_volumes = true}, 64);
  expect_reached(reached,
                 {"refused by a pre-filter", "refused by VolumeZone", "bound a free volume", "provisioned a claim",
                  "preempted for VolumeRestrictions", "preempted for NodeVolumeLimits"});
}

TEST(History, ALongOneOutlivesSweepsAndTheChangeLog) {
  Situations reached;
  History({.seed = 99, .nodes = 6}, reached).run(4000);
  EXPECT_GT(reached["placed"], 200U);
}

TEST(History, AClusterThatGrowsPastOneWordOfNodes) {
  Situations reached;
  History history({.seed = 7, .nodes = 95}, reached);
  EXPECT_LE(history.node_count(), 64U);
  history.run(140);
  history.set_all_nodes();
  history.run(140);
  EXPECT_GT(history.node_count(), 64U);
  EXPECT_GT(reached["placed"], 20U);
}

TEST(History, OverAThousandNodesAreFilteredAndScored) {
  Situations reached = run_large({.seed = 1, .nodes = 1100, .occupancy = Occupancy::one_pod_a_node}, 240);
  expect_reached(reached, {"placed", "rolled back", "refused by NodePorts", "refused by NodeResourcesFit",
                           "refused by PodTopologySpread", "refused by InterPodAffinity", "refused by a nominated pod",
                           "placed on its nominated node"});
}

TEST(History, OverAThousandNodesWithVolumes) {
  Situations reached =
      run_large({.seed = 2, .nodes = 1100, .occupancy = Occupancy::one_pod_a_node, .has_volumes = true}, 150);
  expect_reached(reached, {"refused by a bound volume's affinity", "refused by VolumeBinding", "refused by VolumeZone",
                           "refused by VolumeRestrictions", "refused by NodeVolumeLimits", "bound a free volume",
                           "provisioned a claim", "rolled back"});
}

TEST(History, OverAThousandFullNodesPreempt) {
  Situations reached = run_large({.seed = 3, .nodes = 1400, .occupancy = Occupancy::full}, 130);
  expect_reached(reached, {"more candidates than 100", "more candidates than 10%", "the limit hid the best candidate",
                           "chosen by budget violations", "chosen by highest priority", "chosen by sum of priorities",
                           "chosen by start time", "waited for its victims", "placed on its nominated node"});
}

TEST(History, OverAThousandFullNodesPreemptForVolumes) {
  Situations reached = run_large({.seed = 4, .nodes = 1100, .occupancy = Occupancy::full, .has_volumes = true}, 90);
  expect_reached(reached, {"preempted for VolumeRestrictions", "preempted for NodeVolumeLimits"});
}

}  // namespace
}  // namespace berth::test
