#include <gtest/gtest.h>

#include <random>

#include "fuzz/targets.h"
#include "support/manifests.h"

namespace berth::test {
namespace {

/// Splices the samples into each other, and expects the target to accept some of the results and refuse others.
void mutate(bool (*target)(std::string_view), const std::vector<std::string>& samples) {
  constexpr int rounds = 1500;
  std::minstd_rand random(1);
  int accepted = 0;
  for (int round = 0; round < rounds; ++round) {
    std::string text = samples[random() % samples.size()];
    const std::string& other = samples[random() % samples.size()];
    const std::size_t at = random() % text.size();
    const std::size_t length = random() % 4;
    const std::size_t from = random() % other.size();
    text.replace(at, length, other, from, random() % 4);
    accepted += target(text) ? 1 : 0;
  }
  EXPECT_GT(accepted, rounds / 20);
  EXPECT_LT(accepted, rounds - (rounds / 20));
}

TEST(Mutations, OfQuantities) {
  mutate(fuzz::quantity, {"1.5Gi", "129e6", "500m", "+.1E-3", "9223372036854775807", "8Ei"});
}

TEST(Mutations, OfSelectors) {
  mutate(fuzz::selector, {"tier=web,!spot", "zone in (a, b)", "a.io/b notin (c),d!=", "size>3,x==y"});
}

TEST(Mutations, AnEmptyValueInQuotesIsReadAndAComparisonNeedsANumber) {
  EXPECT_EQ(must(api::parse_selector("role=\"\"")), must(api::parse_selector("role=")));
  EXPECT_FALSE(api::parse_selector("size>big"));
}

TEST(Mutations, OfManifests) {
  mutate(fuzz::yaml,
         {node_yaml("n1"), pod_yaml("p", "cpu: 1", "priority: 3, nodeSelector: &a {b: c}", "<<: {d: e}"),
          R"({"kind": "List", "items": [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}]})"});
}

}  // namespace
}  // namespace berth::test
