#include "api/quantity.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "api/resources.h"

namespace berth::api {
namespace {

constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();

TEST(Quantity, ReadsEverySpellingExactly) {
  const std::vector<std::pair<std::string_view, std::int64_t>> millis{
      {"1", 1000},
      {"+1", 1000},
      {"0.1", 100},
      {".5", 500},
      {"5.", 5000},
      {"100m", 100},
      {"0.0001", 1},
      {"1500u", 2},
      {"1n", 1},
      {"1k", 1'000'000},
      {"1Ki", 1'024'000},
      {"1.5Gi", 1'610'612'736'000},
      {"129e6", 129'000'000'000},
      {"129E+6", 129'000'000'000},
      {"1e-3", 1},
      {"0.1Ki", 102'400},
      {"0.0001Ki", 103},
      {"0.000000000000000001Ei", 1153},
      {"-0", 0},
      {"0e999999999", 0},
      {"1e-999999999", 1},
      {"007", 7000},
      {"1.0000000000000000000000000000000000000000001", 1001}};
  for (const auto& [text, expected] : millis) {
    EXPECT_EQ(Quantity::parse(text).value().millis(), expected) << text;
  }
}

TEST(Quantity, RoundsUpAndSaturates) {
  EXPECT_EQ(Quantity::parse("100m")->units(), 1);
  EXPECT_EQ(Quantity::parse("9007199254740993")->units(), 9'007'199'254'740'993);
  EXPECT_EQ(Quantity::parse("1E")->units(), 1'000'000'000'000'000'000);
  for (const std::string_view text :
       {"8Ei", "1e19", "1e999999999999", "99999999999999999999999999999999999999999999Ei"}) {
    EXPECT_EQ(Quantity::parse(text)->units(), largest) << text;
  }
}

TEST(Quantity, RefusesTheRest) {
  for (const std::string_view text :
       {"", "m", ".", "1 Gi", "1GB", "1gi", "1K", "1e", "1e1.5", "1,5", "1.2.3", "--1", "-1", "0x10"}) {
    EXPECT_FALSE(Quantity::parse(text)) << text;
  }
}

TEST(Quantity, PrintsAsAManifestWould) {
  EXPECT_EQ(format_amount(cpu, 1500), "1500m");
  EXPECT_EQ(format_amount(cpu, 2000), "2");
  EXPECT_EQ(format_amount(memory, 3 << 29), "1536Mi");
  EXPECT_EQ(format_amount(memory, 129'000'000), "129M");
  EXPECT_EQ(format_at_most(memory, (Wide{2} << 30) - 1), "1.99Gi");
}

TEST(Quantity, WhatItPrintsReadsBack) {
  EXPECT_TRUE(rc::check([](std::uint32_t digits, std::uint8_t shift, bool binary) {
    const Quantity quantity = Quantity::from_millis(Wide{digits} * (shift % 2 == 0 ? 1000 : 1) << (shift % 31U));
    RC_ASSERT(Quantity::parse(quantity.to_string(binary)).value() == quantity);
  }));
}

}  // namespace
}  // namespace berth::api
