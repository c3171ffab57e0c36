#include "apps/agent/pacer.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <span>

namespace berth::agent {
namespace {

/// Looks every five seconds, and returns whether it wrote.
bool tick(Pacer& pacer, int turn, const api::Signals& measured, bool succeeds = true) {
  const Seconds now(5 * turn);
  pacer.observe(now, measured);
  const bool is_due = pacer.is_due(now);
  if (is_due) {
    pacer.note_write(now, succeeds);
  }
  return is_due;
}

// They all start at the same moment, and each measurement is off by up to five points.
TEST(Pacer, FiveThousandAgentsAtRestWriteUnderAHundredTimesASecond) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution noise(-0.05, 0.05);
  std::vector<int> writes(60);
  for (int agent = 0; agent < 5000; ++agent) {
    Pacer pacer({}, (noise(random) * 10) + 0.5);
    for (std::size_t turn = 0; turn < writes.size(); ++turn) {
      writes[turn] += tick(pacer, static_cast<int>(turn), {0.3 + noise(random), 0.5}) ? 1 : 0;
    }
  }
  for (const int count : std::span(writes).subspan(24)) {
    EXPECT_LT(count, 5 * 100);
    EXPECT_GT(count, 5 * 60);
  }
}

TEST(Pacer, WritesAMaterialChangeAndALostSourceSoon) {
  Pacer pacer({}, 0);
  EXPECT_TRUE(tick(pacer, 0, {0.1, 0.5}));
  EXPECT_FALSE(tick(pacer, 1, {0.9, 0.5}));
  EXPECT_NEAR(pacer.smoothed()[0].value_or(0), 0.9 - (0.8 * std::exp(-5.0 / 30)), 1e-9);
  EXPECT_TRUE(tick(pacer, 2, {0.9, 0.5}));
  EXPECT_TRUE(tick(pacer, 4, {pacer.smoothed()[0], std::nullopt}));
  EXPECT_EQ(pacer.smoothed()[1], std::nullopt);
}

TEST(Pacer, BacksOffToTheHeartbeatWhileWritesFail) {
  Pacer pacer({}, 0);
  std::vector<int> seconds;
  for (int turn = 0; turn < 40; ++turn) {
    if (tick(pacer, turn, {0.1}, false)) {
      seconds.push_back(5 * turn);
    }
  }
  EXPECT_EQ(seconds, (std::vector{0, 10, 30, 70, 130, 190}));
}

}  // namespace
}  // namespace berth::agent
