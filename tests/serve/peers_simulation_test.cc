// Several peers under seeded faults: they die, freeze, are cut off and join, while their watches lag and their writes
// fail. Every binding is judged by the reference as it lands.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "serve/simulated_peers.h"
#include "support/manifests.h"

namespace berth::test {
namespace {

using Stage = peers::Proposal::Stage;

void add_random_node(SimulatedPeers& world) {
  api::Node node = world.random.node(world.random.node_name());
  api::Labels labels = *node.meta.labels;
  labels[api::hostname_label] = node.meta.name;  // Peers take it that no two nodes share one.
  node.meta.labels = Shared(std::move(labels));
  if (!world.server.model.nodes.contains(node.meta.name)) {
    world.server.add(node);
  }
}

/// With only the rules that hold in whatever order pods land and leave: anti-affinity of any topology and namespace.
api::Pod random_pod(SimulatedPeers& world) {
  api::Pod pod = world.random.pod("pod-" + std::to_string(world.random.below(16)));
  api::PodSpec spec = *pod.spec;
  api::PodTerms terms = *spec.pod_terms;
  for (api::PodTerm& term : terms) {
    term.repels = true;
    term.weight = 0;
    if (term.namespace_selector) {
      term.namespace_selector = api::Selector();
    }
  }
  spec.pod_terms = Shared(std::move(terms));
  spec.spread = {};
  pod.spec = Shared(std::move(spec));
  return pod;
}

void disturb(SimulatedPeers& world) {
  const std::size_t kind = world.random.below(100);
  api::Pod pod = random_pod(world);
  if (api::Pod* stored = find_in(world.server.model.pods, pod.meta.key()); kind < 90 && stored == nullptr) {
    world.server.add(std::move(pod));
  } else if (kind < 70) {
    world.server.remove_pod(pod.meta.key());
  } else if (kind < 90) {
    world.server.touch(*stored);
  } else if (kind < 98) {
    add_random_node(world);
  } else {
    world.strike();
  }
}

void expect_settled(const SimulatedPeers& world) {
  for (const auto& [key, pod] : world.server.model.pods) {
    if (pod.node_name.empty()) {
      EXPECT_TRUE(judge(world.server.model, pod).scores.empty()) << key << " fits, and is not bound";
      EXPECT_NE(pod.status.verdict, 0U) << key << " has no condition";
    }
    for (const SimulatedPeers::Peer& peer : world.members) {
      const ClusterState& cluster = peer.scheduler->cluster();
      const PodRecord& seen = cluster.pod(cluster.find_pod(key).value());
      EXPECT_EQ(seen.node ? cluster.nodes().name(*seen.node) : "", pod.node_name) << key;
    }
  }
}

void judge_every_binding(SimulatedPeers& world) {
  world.server.check = [&server = world.server](const api::Pod& pod, const std::string& node) {
    EXPECT_EQ(refusals_on(server.bound(), pod, server.model.nodes.at(node)), std::set<std::string>())
        << pod.meta.key() << " on " << node;
  };
}

TEST(PeersSimulation, NoRuleIsBrokenAndNoPodIsLostUnderFaults) {
  SimulatedServer totals;
  for (std::uint64_t seed = 1; seed <= 12 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    SimulatedPeers world(seed);
    judge_every_binding(world);
    for (int step = 0; step < 250 && !HasFailure(); ++step) {
      disturb(world);
      disturb(world);
      world.turn({.delay = 20, .failed_writes = 10, .failed_lease_calls = 3});
    }
    world.calm();
    expect_settled(world);
    totals.bindings += world.server.bindings;
    totals.evictions += world.server.evictions;
    for (const auto& [stage, count] : world.server.proposals) {
      totals.proposals[stage] += count;
    }
  }
  EXPECT_GT(totals.bindings, 500U);
  EXPECT_GT(totals.evictions, 20U);
  EXPECT_GT(totals.proposals[Stage::proposed], 200U);
  EXPECT_GT(totals.proposals[Stage::refused], 10U);
  EXPECT_GT(totals.proposals[Stage::retracted], 10U);
}

/// Three zones of two nodes, with four CPUs each, and peers that have shared them out.
class Zones : public SimulatedPeers {
 public:
  explicit Zones(std::uint64_t seed, std::string configuration = "") : SimulatedPeers(seed, std::move(configuration)) {
    server.check = [this](const api::Pod& pod, const std::string& node) {
      EXPECT_FALSE(refusals_on(server.bound(), pod, server.model.nodes.at(node)).contains("NodeResourcesFit"));
    };
    for (const std::string name : {"a1", "a2", "b1", "b2", "c1", "c2"}) {
      create(node_yaml(name, "cpu: 4, pods: 110", fmt::format("{}: {}", api::zone_label, name[0])));
    }
    for (int step = 0; step < 15; ++step) {
      turn({});
    }
  }

  void create(const std::string& manifests, const std::string& namespace_name = "") {
    for (api::Manifest& manifest : must(read_manifests(manifests, pool_)).manifests) {
      if (auto* pod = std::get_if<api::Pod>(&manifest.object)) {
        pod->meta.namespace_name = namespace_name;
        server.add(*pod);
      } else if (const auto* node = std::get_if<api::Node>(&manifest.object)) {
        server.add(*node);
      } else {
        server.watch({.object = fixtures.emplace_back(manifest.object)});
      }
    }
  }

  /// The bound pods of a namespace in each zone.
  [[nodiscard]] std::array<int, 3> count(const std::string& namespace_name) const {
    std::array<int, 3> counts{};
    for (const auto& [key, pod] : server.bound().pods) {
      counts.at(static_cast<std::size_t>(pod.node_name[0] - 'a')) += pod.meta.namespace_name == namespace_name ? 1 : 0;
    }
    return counts;
  }

 private:
  api::Pool pool_;
};

constexpr const char* with_gangs =
    "profiles: [{plugins: {multiPoint: {enabled: [{name: Coscheduling}], disabled: [{name: PrioritySort}]}}}]";

std::string group_yaml(const std::string& team, int members) {
  return fmt::format(
      "{{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {{name: job, namespace: {}}}, spec: "
      "{{minMember: {}}}}}",
      team, members);
}

std::vector<std::string> teams() { return {"t0", "t1", "t2", "t3", "t4", "t5"}; }

TEST(PeersSimulation, AHardSpreadHoldsThoughItsProposalsAreRefused) {
  const std::string spread = fmt::format(
      "topologySpreadConstraints: [{{maxSkew: 1, topologyKey: {}, whenUnsatisfiable: DoNotSchedule, "
      "labelSelector: {{matchLabels: {{app: web}}}}}}]",
      api::zone_label);
  std::size_t refusals = 0;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    SCOPED_TRACE(seed);
    Zones world(seed);
    for (int replica = 0; replica < 8; ++replica) {
      for (const std::string& team : teams()) {
        world.create(pod_yaml(fmt::format("web-{}", replica), "cpu: 1", spread, "app: web"), team);
      }
    }
    for (int step = 0; step < 40; ++step) {
      world.turn({.delay = 30});
    }
    world.calm();
    for (const std::string& team : teams()) {
      const auto [least, most] = std::ranges::minmax(world.count(team));
      EXPECT_LE(most - least, 1) << team;
    }
    expect_settled(world);
    refusals += world.server.proposals[Stage::refused];
  }
  EXPECT_GT(refusals, 8U);
}

TEST(PeersSimulation, GangsOfSeveralHomesStartWholeOrNotAtAll) {
  std::size_t retractions = 0;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    SCOPED_TRACE(seed);
    Zones world(seed, with_gangs);
    for (const std::string& team : teams()) {
      world.create(group_yaml(team, 5));
      for (int member = 0; member < 5; ++member) {
        world.create(pod_yaml(fmt::format("job-{}", member), "cpu: 2", "", "scheduling.x-k8s.io/pod-group: job"), team);
      }
    }
    for (int step = 0; step < 40; ++step) {
      world.turn({.delay = 30});
    }
    world.calm();
    std::multiset<int> sizes;
    for (const std::string& team : teams()) {
      const auto [a, b, c] = world.count(team);
      sizes.insert(a + b + c);
    }
    EXPECT_EQ(sizes, std::multiset({0, 0, 0, 0, 5, 5}));
    retractions += world.server.proposals[Stage::retracted];
  }
  EXPECT_GT(retractions, 8U);
}

TEST(PeersSimulation, AGangIsCheckedInTheOrderInWhichItWasPlaced) {
  Zones world(1, with_gangs);
  const std::string labels = "app: job, scheduling.x-k8s.io/pod-group: job";
  const std::string in_a = fmt::format("nodeSelector: {{{}: a}}", api::zone_label);
  const std::string spread = fmt::format(
      ", topologySpreadConstraints: [{{maxSkew: 1, topologyKey: {}, whenUnsatisfiable: DoNotSchedule, "
      "nodeAffinityPolicy: Ignore, labelSelector: {{matchLabels: {{app: job}}}}}}]",
      api::zone_label);
  for (const std::string& team : teams()) {
    world.create(group_yaml(team, 3));
    world.create(pod_yaml("first", "", in_a + spread, labels) + pod_yaml("second", "", in_a, labels) +
                     pod_yaml("third", "", in_a, labels),
                 team);
  }
  world.calm();
  EXPECT_EQ(world.server.bindings, 18U);
  EXPECT_GT(world.server.proposals[Stage::accepted], 0U);
}

TEST(PeersSimulation, AGangThatIsAlwaysRefusedBacksOff) {
  Zones world(1, with_gangs);
  // Only the holder of the first zone has heard of these pods, which fill it.
  for (SimulatedPeers::Peer& peer : world.members) {
    if (peer.peering().shard_leases().contains(peers::partition_named("a"))) {
      api::Pool pool;
      const std::string full = pod_yaml("x1", "cpu: 4", "nodeName: a1") + pod_yaml("x2", "cpu: 4", "nodeName: a2");
      for (api::Manifest& manifest : must(read_manifests(full, pool)).manifests) {
        peer.scheduler->take({.object = manifest.object}, world.now);
      }
    }
  }
  for (const std::string& team : teams()) {
    world.create(group_yaml(team, 2));
    for (const char* zone : {"a", "b"}) {
      world.create(pod_yaml(zone, "cpu: 1", fmt::format("nodeSelector: {{{}: {}}}", api::zone_label, zone),
                            "scheduling.x-k8s.io/pod-group: job"),
                   team);
    }
  }
  world.calm();
  EXPECT_EQ(world.server.bindings, 0U);
  EXPECT_GT(world.server.proposals[Stage::refused], 0U);
  EXPECT_LT(world.server.proposals[Stage::refused], 15 * teams().size());
}

TEST(PeersSimulation, OfTwoProposalsForTheLastRoomTheMoreImportantIsBound) {
  Zones world(1);
  std::vector<std::string> remote;  // A namespace of each peer that does not hold the node.
  for (const SimulatedPeers::Peer& peer : world.members) {
    const peers::ShardLeases& shard_leases = peer.peering().shard_leases();
    std::string name = "t";
    while (!shard_leases.contains(peers::shard_of(name))) {
      name += "t";
    }
    if (!shard_leases.contains(peers::partition_named("a"))) {
      remote.push_back(name);
    }
  }
  const std::string pinned = fmt::format("preemptionPolicy: Never, nodeSelector: {{{}: a1}}", api::hostname_label);
  world.create(pod_yaml("low", "cpu: 4", pinned), remote.at(0));
  world.create(pod_yaml("high", "cpu: 4", pinned + ", priority: 9"), remote.at(1));
  for (SimulatedPeers::Peer& peer : world.members) {  // Both decide before either hears of the other's proposal.
    for (; !peer.watch.empty(); peer.watch.pop_front()) {
      tell(*peer.scheduler, peer.watch.front(), world.now);
    }
    peer.scheduler->schedule_next(world.now);
  }
  world.calm();
  EXPECT_EQ(world.server.model.pods.at(remote.at(1) + "/high").node_name, "a1");
  EXPECT_EQ(world.server.proposals[Stage::refused], 1U);
}

TEST(PeersSimulation, PodsOfTheLivingHomesGoAroundADeadPeersPartition) {
  using namespace std::chrono_literals;
  Zones world(1);
  world.members.pop_front();
  std::size_t created = 0;
  for (const std::string& team : teams()) {
    if (std::ranges::any_of(world.members, [&](const SimulatedPeers::Peer& peer) {
          return peer.peering().shard_leases().contains(peers::shard_of(team));
        })) {
      for (int replica = 0; replica < 6; ++replica, ++created) {
        world.create(pod_yaml(fmt::format("web-{}", replica), "cpu: 100m"), team);
      }
    }
  }
  for (const Instant end = world.now + 5s; world.now < end;) {  // Its lease lasts for eight.
    world.turn({});
  }
  EXPECT_GT(created, 0U);
  EXPECT_EQ(world.server.bindings, created);
  EXPECT_GT(world.server.proposals[Stage::retracted], 0U);
}

}  // namespace
}  // namespace berth::test
