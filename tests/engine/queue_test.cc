#include "engine/queue.h"

#include <gtest/gtest.h>

namespace berth {
namespace {

using namespace std::chrono_literals;

constexpr PodId first{0};
constexpr PodId second{1};
constexpr Instant start{};

TEST(Queue, PopsByRankAndForgetsWhatIsRemoved) {
  Queue queue({});
  queue.push(first, {2});
  queue.push(second, {1});
  queue.push(PodId{2}, {0});
  queue.remove(PodId{2});
  EXPECT_EQ(queue.pop(), second);
  EXPECT_EQ(queue.pop(), first);
  EXPECT_EQ(queue.pop(), std::nullopt);
}

TEST(Queue, WakesOnlyPodsThatTheChangeCanHelp) {
  Queue queue({});
  queue.park(first, Changes::node, start);
  queue.park(second, Changes::node | Changes::pod_left, start);
  queue.notify(Changes::pod_left);
  queue.release(start + 1h);
  EXPECT_EQ(queue.pop(), second);
  EXPECT_EQ(queue.pop(), std::nullopt);
  EXPECT_EQ(queue.parked(), 1U);
}

TEST(Queue, AHintIsAskedOnceForPodsThatAreAlike) {
  Queue queue({});
  queue.park(first, Changes::pod_left, start, 7);
  queue.park(second, Changes::pod_left, start, 7);
  queue.park(PodId{2}, Changes::pod_left, start, 8);
  std::vector<PodId> asked;
  queue.notify(Changes::pod_left, [&](PodId pod) { return asked.emplace_back(pod) == first; });
  EXPECT_EQ(asked, (std::vector{first, PodId{2}}));
  EXPECT_EQ(queue.woken(), 2U);
  EXPECT_EQ(queue.parked(), 1U);
}

TEST(Queue, WokenPodsCanBePoppedEarlyByRankButNotThoseThatMetAnError) {
  Queue queue({});
  for (const auto& [pod, rank] : {std::pair(first, 2), std::pair(second, 1)}) {
    queue.push(pod, {rank});
    queue.park(pod, Changes::node, start + (1s * (2 - rank)));
  }
  queue.back_off(PodId{2}, {0}, start);
  queue.notify(Changes::node);
  EXPECT_EQ(queue.pop_woken(), second);
  EXPECT_EQ(queue.pop_woken(), first);
  EXPECT_EQ(queue.pop_woken(), std::nullopt);
  EXPECT_EQ(queue.backing_off(), 1U);
}

TEST(Queue, APodThatIsDueDoesNotOvertakeAMoreImportantOneThatIsWokenWithIt) {
  Queue queue({});
  queue.push(first, {2});
  queue.push(second, {1});
  queue.park(first, Changes::node, start);
  queue.park(second, Changes::node, start + 1h);
  queue.set_time(start + 1h);
  queue.notify(Changes::node);
  queue.release(start + 1h);
  EXPECT_EQ(queue.pop(), second);
  EXPECT_EQ(queue.pop(), first);
}

TEST(Queue, BackOffDoublesUpToItsLimit) {
  Queue queue({.initial = 1s, .longest = 5s});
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
