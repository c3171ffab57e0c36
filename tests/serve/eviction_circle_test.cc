// Quotas and priorities together, with controllers that replace every victim.

#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "serve/script.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view tenants_and_gangs =
    "profiles: [{plugins: {multiPoint: {enabled: [{name: DynamicWeight}, {name: Coscheduling}]}}}]";

struct Replica {
  std::string tenant;
  std::string owner;
  std::size_t cpu = 0;
  std::size_t memory = 0;
  std::size_t priority = 0;
  bool is_in_gang = false;
};

class Replacing : public Script {
 public:
  Replacing() : Script(tenants_and_gangs) {}

  void add_quota(std::string_view tenant, std::string_view min) {
    watch(
        fmt::format("{{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: ElasticQuota, metadata: {{name: q, namespace: "
                    "{}}}, spec: {{min: {{{}}}}}}}",
                    tenant, min));
  }

  void add(const Replica& replica, std::size_t count = 1) {
    if (replica.is_in_gang) {
      watch(
          fmt::format("{{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {{name: {}, namespace: "
                      "{}}}, spec: {{minMember: {}}}}}",
                      replica.owner, replica.tenant, count));
    }
    for (std::size_t made = 0; made < count; ++made) {
      create(replica);
    }
  }

  /// Tries every Pending pod again, and replaces the victims. Returns how many pods were bound or evicted.
  std::size_t play_round() {
    for (const bool exists : {true, false}) {
      watch(node_yaml("tiny", "pods: 0"), exists);
    }
    const std::vector<Replica> overdue = std::exchange(owed_, {});
    std::size_t changes = overdue.size();
    for (const std::string& line : after(10s)) {
      const std::vector<std::string> words = split(line, " ");
      changes += words[0] == "nominate" ? 0U : 1U;
      if (words[0] == "evict") {
        ++evictions;
        watch(manifest_of(words[1]), false);
        owed_.push_back(pods_.at(words[1]));
      }
    }
    for (const Replica& replacement : is_slow ? overdue : std::exchange(owed_, {})) {
      create(replacement);
    }
    return changes;
  }

  /// True if it does so by itself, and not because an owner was stopped from preempting.
  bool comes_to_rest() {
    for (int round = 0; round < 200; ++round) {
      if (play_round() == 0) {
        after(PreemptionLimiter::memory);
        return play_round() == 0;
      }
    }
    return false;
  }

  std::size_t evictions = 0;
  bool is_slow = false;  ///< Replacements come only once the preemptor has had its next turn.

 private:
  void create(const Replica& replica) {
    const std::string name = fmt::format("p{}", pods_.size());
    pods_[name] = replica;
    watch(manifest_of(name));
  }

  [[nodiscard]] std::string manifest_of(const std::string& name) const {
    const Replica& pod = pods_.at(name);
    return fmt::format(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: {}, namespace: {}, labels: {{{}}}, ownerReferences: "
        "[{{apiVersion: apps/v1, kind: ReplicaSet, name: {}, controller: true}}]}}, spec: {{priority: {}, containers: "
        "[{{name: c, resources: {{requests: {{cpu: {}, memory: {}Gi}}}}}}]}}}}",
        name, pod.tenant, pod.is_in_gang ? "scheduling.x-k8s.io/pod-group: " + pod.owner : "", pod.owner, pod.priority,
        pod.cpu, pod.memory);
  }

  std::map<std::string, Replica> pods_;
  std::vector<Replica> owed_;
};

TEST(EvictionCircle, WhatATenantHasTakenBackIsNotExposedByItsLaterBorrowing) {
  Replacing cluster;
  cluster.watch(node_yaml("n1", "cpu: 8, memory: 8Gi, pods: 110"));
  cluster.add_quota("a", "cpu: 3");
  cluster.add_quota("b", "cpu: 0, memory: 6Gi");
  cluster.add_quota("c", "cpu: 2");
  cluster.add({.tenant = "a", .owner = "a0", .cpu = 1, .memory = 2, .priority = 20}, 2);
  cluster.add({.tenant = "a", .owner = "a2", .cpu = 3, .memory = 1});
  cluster.add({.tenant = "b", .owner = "b0", .memory = 3});
  cluster.add({.tenant = "c", .owner = "c0", .cpu = 4, .memory = 3, .priority = 30});
  EXPECT_TRUE(cluster.comes_to_rest());
  EXPECT_LE(cluster.evictions, 6U);
}

TEST(EvictionCircle, TwoGangsThatAreLargerThanTheirMinsDoNotTakeTurns) {
  Replacing cluster;
  cluster.watch(node_yaml("n1"));
  for (const char* tenant : {"a", "b"}) {
    cluster.add_quota(tenant, "cpu: 2");
    cluster.add({.tenant = tenant, .owner = "gang", .cpu = 1, .is_in_gang = true}, 4);
  }
  EXPECT_TRUE(cluster.comes_to_rest());
  EXPECT_EQ(cluster.evictions, 0U);
}

TEST(EvictionCircle, RandomTenantsComeToRest) {
  std::size_t evictions = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    std::mt19937_64 random(seed);
    Replacing cluster;
    cluster.is_slow = seed % 4 < 2;
    for (std::size_t node = 0; node <= seed % 2; ++node) {
      cluster.watch(node_yaml(fmt::format("n{}", node), "cpu: 8, memory: 8Gi, pods: 110"));
    }
    for (const char* tenant : {"a", "b", "c"}) {
      const std::string memory = random() % 2 == 0 ? fmt::format("memory: {}Gi", random() % 7) : "";
      cluster.add_quota(tenant, fmt::format("cpu: {}, {}", random() % 6, memory));
      for (const char* owner : {"web", "db", "etl"}) {
        const Replica replica{.tenant = tenant,
                              .owner = owner,
                              .cpu = random() % 5,
                              .memory = random() % 4,
                              .priority = random() % 4,
                              .is_in_gang = random() % 6 == 0};
        cluster.add(replica, 1 + (random() % 3));
      }
      cluster.play_round();
    }
    ASSERT_TRUE(cluster.comes_to_rest()) << "seed " << seed;
    evictions += cluster.evictions;
  }
  EXPECT_GT(evictions, 500U);
}

TEST(EvictionCircle, OwnersThatTakeRoomFromEachOtherForEverAreStoppedForAWhile) {
  Replacing cluster;
  cluster.watch(node_yaml("n1"));
  cluster.add({.tenant = "a", .owner = "web", .cpu = 4});
  cluster.add({.tenant = "b", .owner = "etl", .cpu = 4});
  const auto give_all_to = [&](bool is_b) {
    cluster.add_quota("a", is_b ? "cpu: 0" : "cpu: 4");
    cluster.add_quota("b", is_b ? "cpu: 4" : "cpu: 0");
    cluster.play_round();
    cluster.play_round();
  };
  for (int turn = 0; turn < 20; ++turn) {
    give_all_to(turn % 2 == 1);
  }
  constexpr std::size_t most = (2U * PreemptionLimiter::most_rounds) + 1;
  EXPECT_EQ(cluster.evictions, most);
  cluster.after(PreemptionLimiter::memory);
  give_all_to(false);
  EXPECT_EQ(cluster.evictions, most + 1);
}

TEST(EvictionCircle, AChainOfPrioritiesIsNoCircle) {
  PreemptionLimiter limiter;
  const auto shape = [](const char* owner, std::int32_t priority) {
    return PodShape{.owner = Shared(api::Owner{.name = owner}), .priority = priority};
  };
  const Instant now = Instant() + 1h;
  for (int round = 0; round < 20; ++round) {
    limiter.record(shape("high", 3), shape("middle", 2), now);
    limiter.record(shape("middle", 2), shape("low", 1), now);
  }
  EXPECT_EQ(limiter.why_not(shape("middle", 2), now), "");
}

}  // namespace
}  // namespace berth::test
