#include "serve/peers/membership.h"

#include <gmock/gmock.h>
#include <spdlog/spdlog.h>

#include <list>

#include "serve/simulated_leases.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;
using namespace peers;
using testing::HasSubstr;

class Rosters : public testing::Test {
 public:
  struct One {
    One(Rosters& all, const std::string& name, std::string label)
        : leases(all.store),
          membership(leases,
                     {.partition_label = std::move(label),
                      .lease_name = "berth",
                      .lease_duration = 15s,
                      .renew_deadline = 10s,
                      .retry_period = 2s},
                     name, fence, [&all] { return all.now; }) {}

    [[nodiscard]] const ShardLeases& shard_leases() const { return membership.assignment().shard_leases; }

    SimulatedLeases leases;
    Fence fence;
    Membership membership;
    Report report{.partitions = {partition_named("a"), partition_named("b"), partition_named("c")}};
    bool is_running = true;
    bool settles = true;
    std::string trouble;
  };

  Rosters() { spdlog::set_level(spdlog::level::off); }

  One& start(const std::string& name, std::string label = "zone") {
    return peers.emplace_back(*this, name, std::move(label));
  }

  void run(std::chrono::seconds time) {
    for (const auto end = now + time; now < end; now += 1s) {
      for (One& one : peers) {
        one.report.settled = one.settles ? one.membership.assignment().serial : one.report.settled;
        const Result<> stepped = one.is_running ? one.membership.step(one.report) : Result<>();
        one.trouble = stepped ? "" : stepped.error().message;
      }
    }
  }

  LeaseStore store;
  Fence::Clock::time_point now = Fence::Clock::time_point() + 1h;
  std::list<One> peers;
};

TEST_F(Rosters, ANewcomerGetsItsShareAndNothingElseMoves) {
  const One& first = start("first");
  const One& second = start("second");
  run(6s);
  const ShardLeases before = second.shard_leases();
  const One& third = start("third");
  run(6s);
  EXPECT_EQ(describe(first.shard_leases()), "1 partition (a), 11 homes and the global lease");
  EXPECT_EQ(describe(third.shard_leases()), "1 partition (c) and 10 homes");
  EXPECT_TRUE(std::ranges::includes(before, second.shard_leases()));
  EXPECT_FALSE(first.membership.is_busy() || second.membership.is_busy() || third.membership.is_busy());
}

TEST_F(Rosters, ADutyIsNotHandedOverWhileAWriteIsOnItsWay) {
  One& first = start("first");
  run(3s);
  first.settles = false;
  const One& second = start("second");
  run(60s);
  EXPECT_EQ(count_of(ShardLease::Kind::shard, first.shard_leases()), 16U);
  EXPECT_EQ(second.shard_leases(), ShardLeases());
  first.settles = true;
  run(3s);
  EXPECT_EQ(count_of(ShardLease::Kind::shard, second.shard_leases()), 16U);
}

TEST_F(Rosters, ASilentPeerIsFencedBeforeItIsReplacedAndComesBackInANewTerm) {
  One& first = start("first");
  const One& second = start("second");
  run(6s);
  const ShardLeases share = second.shard_leases();
  first.is_running = false;
  run(12s);
  EXPECT_FALSE(first.fence.may_write(1, now));
  EXPECT_EQ(second.shard_leases(), share);
  run(5s);
  EXPECT_EQ(describe(second.shard_leases()), "3 partitions (a, b, c), 32 homes and the global lease");
  first.is_running = true;
  run(6s);
  EXPECT_TRUE(first.fence.may_write(2, now));
  EXPECT_EQ(count_of(ShardLease::Kind::shard, first.shard_leases()), 16U);
}

TEST_F(Rosters, ASlowServerDelaysTheDutiesButNotTheRenewals) {
  One& only = start("only");
  only.leases.eviction_outcome = [this] {
    now += 700ms;
    return SimulatedLeases::EvictionOutcome::answered;
  };
  run(90s);
  EXPECT_EQ(only.fence.term(), 1U);
  EXPECT_EQ(count_of(ShardLease::Kind::shard, only.shard_leases()), 32U);
}

TEST_F(Rosters, OneThatLeavesIsReplacedAtOnce) {
  One& first = start("first");
  const One& second = start("second");
  run(6s);
  first.is_running = false;
  EXPECT_TRUE(first.membership.leave());
  run(1s);
  EXPECT_EQ(describe(second.shard_leases()), "3 partitions (a, b, c), 32 homes and the global lease");
}

TEST_F(Rosters, HomesAreGatheredAndThePartitionOfTheLastNodeGoesWithIt) {
  One& first = start("first");
  One& second = start("second");
  run(6s);
  second.report.to_gather = all_shards();
  first.report.partitions = second.report.partitions = {partition_named("a")};
  run(6s);
  EXPECT_EQ(describe(first.shard_leases()), "1 partition (a), 32 homes and the global lease");
  EXPECT_EQ(store.leases.size(), 2 + 1 + 32 + 1U);
}

TEST_F(Rosters, TheyStandByWhileALeaderLeads) {
  LeaseLock leader(start("other").leases, "berth", 15s, [this] { return now; });
  peers.front().is_running = false;
  const One& peer = start("peer");
  for (int round = 0; round < 5; ++round) {
    EXPECT_EQ(leader.try_hold("kube-scheduler_1").value(), true);
    run(10s);
  }
  EXPECT_EQ(peer.trouble, "kube-scheduler_1 leads alone");
  EXPECT_EQ(peer.fence.term(), Fence::no_term);
  EXPECT_TRUE(leader.release("kube-scheduler_1"));
  run(2s);
  EXPECT_EQ(count_of(ShardLease::Kind::shard, peer.shard_leases()), 32U);
  EXPECT_EQ(leader.try_hold("kube-scheduler_1").value(), false);
}

TEST_F(Rosters, OneWithAnotherPartitionLabelTakesNothing) {
  const One& first = start("first");
  const One& odd = start("odd", "rack");
  run(30s);
  EXPECT_THAT(odd.trouble, HasSubstr("partitions the nodes by zone, and not by rack"));
  EXPECT_EQ(odd.shard_leases(), ShardLeases());
  EXPECT_EQ(count_of(ShardLease::Kind::shard, first.shard_leases()), 32U);
}

// Peers of two releases that disagreed on this would both decide the pods of one namespace.
TEST(Homes, ANamespaceKeepsItsHomeInEveryRelease) {
  EXPECT_EQ(shard_of("default").name, "14");
  EXPECT_EQ(shard_of("kube-system").name, "25");
}

}  // namespace
}  // namespace berth::test
