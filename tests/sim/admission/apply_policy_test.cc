#include "sim/admission/apply_policy.h"

#include <gtest/gtest.h>

#include "support/random_objects.h"

namespace berth {
namespace {

const std::string commit(40, 'a');

/// Its one policy has the rules of `model`, and is bound to every pod with the image "web".
PolicyCache book_like(const api::Pod& model, const std::string& repository = "acme/web") {
  const api::PodSpec& spec = *model.spec;
  PolicyCache cache;
  cache.learn(api::Repository{
      .meta = {.name = "web"}, .full_name = repository, .pushes = {{.ref = "refs/heads/main", .commit = commit}}});
  cache.learn(api::SchedulingPolicy{.meta = {.name = "shop"},
                                    .policies = {{.name = "p",
                                                  .node_rules = *spec.node_rules,
                                                  .tolerations = *spec.tolerations,
                                                  .pod_terms = *spec.pod_terms,
                                                  .spread = *spec.spread,
                                                  .require = "a == 1"}},
                                    .bindings = {{.repository = repository,
                                                  .ref = "*",
                                                  .policies = {"p"},
                                                  .environment = "prod",
                                                  .images = {"web"},
                                                  .namespaces = {"*"}}}});
  return cache;
}

api::Pod built_from_main(api::Pod pod) {
  revise(pod.spec, [](api::PodSpec& spec) {
    revise(spec.containers, [](api::Containers& containers) { containers.list = {{.image = "web:" + commit}}; });
  });
  return pod;
}

TEST(ApplyPolicy, ASecondTimeChangesNothing) {
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    test::RandomObjects random(seed, 4);
    const PolicyCache cache = book_like(random.pod("model"));
    const Result<PolicyResult> once = apply_policy(built_from_main(random.pod("web")), cache);
    ASSERT_TRUE(once) << once.error().message;
    ASSERT_EQ(once->pod.meta.labels->value_or("env-type", ""), "prod");
    const Result<PolicyResult> twice = apply_policy(once->pod, cache);
    ASSERT_TRUE(twice && twice->pod == once->pod && twice->warnings.empty()) << "seed " << seed;
  }
}

TEST(ApplyPolicy, AnyRepositoryGivesAValidLabel) {
  for (const std::string& repository : {std::string("acme/.github_"), "acme/" + std::string(100, 'x')}) {
    const Result<PolicyResult> policy_result = apply_policy(built_from_main({}), book_like({}, repository));
    ASSERT_TRUE(policy_result);
    const std::string label = policy_result->pod.meta.labels->value_or("git-repo", "");
    EXPECT_TRUE(label.starts_with("acme.") && api::is_label_value(label)) << label;
  }
}

}  // namespace
}  // namespace berth
