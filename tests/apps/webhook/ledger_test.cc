#include "apps/webhook/ledger.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "support/random_objects.h"

namespace berth::webhook {
namespace {

Delivery delivery(const std::string& branch, std::size_t commit, std::size_t at, bool deletes = false) {
  return {.repository = "acme/web",
          .push = {.ref = "refs/heads/" + branch,
                   .commit = fmt::format("{:040x}", commit),
                   .at = static_cast<api::Time>(at),
                   .deletes = deletes}};
}

std::pair<std::vector<api::Push>, bool> record_of(const std::vector<Delivery>& deliveries) {
  api::Repository repository;
  for (const Delivery& one : deliveries) {
    enter(one, {}, repository);
  }
  std::erase_if(repository.pushes, [](const api::Push& push) { return push.deletes; });
  return {repository.pushes, repository.is_private};
}

TEST(Ledger, NeitherOrderNorRepetitionMatters) {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    test::RandomObjects random(seed, 1);
    std::vector<Delivery> deliveries(7);
    for (Delivery& one : deliveries) {
      one = delivery(random.pick({"main", "dev"}), random.below(3), random.below(4), random.chance(25));
      one.is_private = random.chance(50);
    }
    const auto expected = record_of(deliveries);
    deliveries.push_back(deliveries[random.below(deliveries.size())]);
    std::ranges::shuffle(deliveries, std::mt19937_64(seed));
    ASSERT_TRUE(record_of(deliveries) == expected) << "seed " << seed;
  }
}

TEST(Ledger, BusyBranchesDoNotPushOutABoundOne) {
  api::SchedulingPolicies policies;
  policies["shop"].bindings = {{.repository = "acme/web", .ref = "refs/heads/main"}};
  api::Repository repository;
  enter(delivery("main", 0, 0), policies, repository);
  for (std::size_t count = 1; count <= most_pushes + 10; ++count) {
    enter(delivery("feature", count, count), policies, repository);
  }
  EXPECT_EQ(repository.pushes.size(), most_pushes);
  EXPECT_EQ(repository.pushes.front().at, most_pushes + 10);
  EXPECT_EQ(repository.pushes.back().ref, "refs/heads/main");
}

TEST(Ledger, NoTwoRepositoriesShareAnObject) {
  EXPECT_EQ(object_name("acme/web"), "acme.web");
  EXPECT_NE(object_name("acme/web.js"), object_name("acme.web/js"));
  EXPECT_NE(object_name("acme/web_js"), object_name("acme/web.js"));
}

}  // namespace
}  // namespace berth::webhook
