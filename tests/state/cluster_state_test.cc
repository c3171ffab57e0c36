#include "state/cluster_state.h"

#include <gtest/gtest.h>

#include <random>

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

TEST(Topology, OneThatFollowsChangesIsAsOneThatIsBuiltAfresh) {
  constexpr std::size_t slots = 256;
  std::mt19937 chance(1);
  for (const std::size_t value_count : {3U, 40U, 1000U}) {
    std::vector<std::string> names(value_count);
    std::ranges::generate(names, [number = 0]() mutable { return std::to_string(number++); });
    std::vector<const std::string*> values(slots);
    Topology followed(values);
    for (int step = 0; step < 1000; ++step) {
      const std::size_t slot = chance() % slots;
      values[slot] = chance() % 3 == 0 ? nullptr : &names[chance() % value_count];
      followed.relabel(static_cast<NodeId>(slot), values[slot]);
      const Topology fresh(values);
      ASSERT_EQ(followed.domain_count(), fresh.domain_count());
      ASSERT_TRUE(followed.labelled() == fresh.labelled());
      ASSERT_EQ(followed.domains_among(fresh.labelled()), fresh.domain_count());
      for (const NodeId node : fresh.labelled()) {
        const Domain own = followed.domain_of(node).value();
        const Domain wanted = fresh.domain_of(node).value();
        ASSERT_EQ(followed.find(fresh.value(wanted)), own);
        ASSERT_EQ(followed.value(own), fresh.value(wanted));
        ASSERT_TRUE(own == wanted || fresh.domain_count() > 64);
        ASSERT_TRUE((NodeSet(slots) |= followed.nodes_in(own)) == (NodeSet(slots) |= fresh.nodes_in(wanted)));
      }
    }
  }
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
