#include "scheduler/scheduling_queue.h"

#include <gtest/gtest.h>

namespace berth {
namespace {

using namespace std::chrono_literals;

constexpr PodId first{0};
constexpr PodId second{1};
constexpr Instant start{};

TEST(SchedulingQueue, PopsByRankAndForgetsWhatIsRemoved) {
  SchedulingQueue queue({});
  queue.push(first, {2});
  queue.push(second, {1});
  queue.push(PodId{2}, {0});
  queue.remove(PodId{2});
  EXPECT_EQ(queue.pop(), second);
  EXPECT_EQ(queue.pop(), first);
  EXPECT_EQ(queue.pop(), std::nullopt);
}

TEST(SchedulingQueue, WakesOnlyPodsThatTheChangeCanHelp) {
  SchedulingQueue queue({});
  queue.add_unschedulable(first, {cluster_event::node}, start);
  queue.add_unschedulable(second, {cluster_event::node, cluster_event::pod_left}, start);
  queue.notify(cluster_event::pod_left);
  queue.release(start + 1h);
  EXPECT_EQ(queue.pop(), second);
  EXPECT_EQ(queue.pop(), std::nullopt);
  EXPECT_EQ(queue.unschedulable(), 1U);
}

TEST(SchedulingQueue, AHintIsAskedOnceForPodsThatAreAlike) {
  SchedulingQueue queue({});
  queue.add_unschedulable(first, {cluster_event::pod_left}, start, 7);
  queue.add_unschedulable(second, {cluster_event::pod_left}, start, 7);
  queue.add_unschedulable(PodId{2}, {cluster_event::pod_left}, start, 8);
  std::vector<PodId> asked;
  queue.notify(cluster_event::pod_left, [&](PodId pod) { return asked.emplace_back(pod) == first; });
  EXPECT_EQ(asked, (std::vector{first, PodId{2}}));
  EXPECT_EQ(queue.woken(), 2U);
  EXPECT_EQ(queue.unschedulable(), 1U);
}

TEST(SchedulingQueue, WokenPodsCanBePoppedEarlyByRankButNotThoseThatMetAnError) {
  SchedulingQueue queue({});
  for (const auto& [pod, rank] : {std::pair(first, 2), std::pair(second, 1)}) {
    queue.push(pod, {rank});
    queue.add_unschedulable(pod, {cluster_event::node}, start + (1s * (2 - rank)));
  }
  queue.back_off(PodId{2}, {0}, start);
  queue.notify(cluster_event::node);
  EXPECT_EQ(queue.pop_woken(), second);
  EXPECT_EQ(queue.pop_woken(), first);
  EXPECT_EQ(queue.pop_woken(), std::nullopt);
  EXPECT_EQ(queue.backing_off(), 1U);
}

TEST(SchedulingQueue, APodThatIsDueDoesNotOvertakeAMoreImportantOneThatIsWokenWithIt) {
  SchedulingQueue queue({});
  queue.push(first, {2});
  queue.push(second, {1});
  queue.add_unschedulable(first, {cluster_event::node}, start);
  queue.add_unschedulable(second, {cluster_event::node}, start + 1h);
  queue.set_time(start + 1h);
  queue.notify(cluster_event::node);
  queue.release(start + 1h);
  EXPECT_EQ(queue.pop(), second);
  EXPECT_EQ(queue.pop(), first);
}

TEST(SchedulingQueue, BackOffDoublesUpToItsLimit) {
  SchedulingQueue queue({.initial = 1s, .longest = 5s});
  queue.push(first, {});
  for (const auto wait : {1s, 2s, 4s, 5s, 5s}) {
    ASSERT_EQ(queue.pop(), first);
    queue.back_off(first, {}, start);
    EXPECT_EQ(queue.next_release(), start + wait);
    queue.release(start + wait - 1ms);
    EXPECT_EQ(queue.active(), 0U);
    queue.release(start + wait);
  }
}

}  // namespace
}  // namespace berth
