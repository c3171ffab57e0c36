#include "state/cluster_state.h"

#include <gtest/gtest.h>

#include "base/slot_cache.h"
#include "state/pod_index.h"
#include "support/manifests.h"

namespace berth::test {
namespace {

TEST(ClusterState, PodsOutlastTheirNodeAndCountWhenItReturns) {
  World world(node_yaml("n1") + node_yaml("n2", "cpu: 1, pods: 9") + pod_yaml("old", "cpu: 3", "nodeName: n1") +
              pod_yaml("new", "cpu: 2"));
  const api::Node node = world.state.nodes()[*world.state.nodes().find("n1")];
  world.state.remove_node("n1");
  EXPECT_EQ(world.outcome("new"), "0/1 nodes are available: 1 Insufficient cpu.");
  world.state.set_node(node);
  EXPECT_EQ(world.outcome("new"), "0/2 nodes are available: 2 Insufficient cpu.");
  world.state.remove_pod(world.pod("old"));
  EXPECT_EQ(world.outcome("new"), "n1");
}

TEST(ClusterState, HugeRequestsDoNotWrapAroundIntoRoom) {
  const auto huge = [](const std::string& name) {
    return pod_yaml(name + ", uid: " + name, "memory: 8Ei", "nodeName: n1");
  };
  World world(node_yaml("n1") + huge("a") + huge("b") + pod_yaml("new", "memory: 1"));
  EXPECT_EQ(world.outcome("new"), "0/1 nodes are available: 1 Insufficient memory.");
  world.state.remove_pod(world.pod("a"));
  world.state.remove_pod(world.pod("b"));
  EXPECT_EQ(world.outcome("new"), "n1");
}

TEST(ClusterState, ReplicasShareAShape) {
  const World world(node_yaml("n1") + pod_yaml("a", "cpu: 1") + pod_yaml("b", "cpu: 1000m") + pod_yaml("c", "cpu: 2"));
  EXPECT_EQ(world.state.pod(world.pod("a")).shape, world.state.pod(world.pod("b")).shape);
  EXPECT_EQ(world.state.pod_index().shape_count(), 2U);
}

TEST(ClusterState, ShapesTalliesAndInternedValuesGoWithTheirPods) {
  World world(node_yaml("n1") + pod_yaml("model"));
  const api::Pod model = world.state.pod(world.pod("model")).object;
  for (std::size_t i = 0; i < 3000; ++i) {
    api::Pod pod = model;
    pod.meta.name = "passing";
    pod.meta.labels = world.pool.labels({{"app", std::to_string(i)}});
    api::PodSpec spec = *pod.spec;
    spec.pod_terms =
        Shared(api::PodTerms{{.repels = true, .topology_key = "zone", .selector = api::Selector(*pod.meta.labels)}});
    pod.spec = Shared(std::move(spec));
    world.state.remove_pod(world.state.add_pod(std::move(pod), i));
  }
  EXPECT_EQ(world.state.pod_index().shape_count(), 1U);
  EXPECT_LT(world.state.pod_index().selector_counts_count(), 600U);
  EXPECT_LT(world.pool.labels.size(), 1200U);
}

TEST(SlotCache, HitsOnlyTheSameKeyAndVersionAndDropsTheLeastRecent) {
  SlotCache<int, int> cache(4);
  for (const int key : {1, 2, 3, 4}) {
    EXPECT_FALSE(cache.lookup(key).hit);
    cache.lookup(key).value = key * 10;
  }
  EXPECT_EQ(cache.lookup(1).value, 10);
  EXPECT_FALSE(cache.lookup(5).hit);
  EXPECT_TRUE(cache.lookup(1).hit);
  EXPECT_FALSE(cache.lookup(1, 7).hit);
  EXPECT_FALSE(cache.lookup(2).hit);
}

}  // namespace
}  // namespace berth::test
