#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "plugins/all_on.h"
#include "plugins/dynamic_weight/tenants.h"
#include "support/manifests.h"

namespace berth::test {
namespace {

class Tenancy {
 public:
  explicit Tenancy(std::uint64_t seed) : has_mins_(seed % 2 == 0), random_(seed), world_(manifests(), all_on) {}

  void plan_and_check() {
    for (const Pending& pending : make_plan(world_.cluster).pending) {
      EXPECT_NE(pending.message, "it is preempted again each time that it is placed");
    }
    std::map<std::string, std::int64_t> held;
    std::map<std::string, std::int64_t> members;
    for (const PodId id : world_.state.all_pods()) {
      const PodRecord& pod = world_.state.pod(id);
      held[pod.shape->namespace_name] += pod.node ? demand_for(pod.shape->demands, resource::cpu).held : 0;
      members[pod.shape->group] += pod.node ? 1 : 0;
    }
    for (const auto& [name, cpu] : held) {
      const plugins::Tenant& tenant = plugins::tenants_of(world_.state).all().at(name);
      EXPECT_TRUE(tenant.account(resource::cpu).held == cpu) << name;
      EXPECT_TRUE(name == "t3" || cpu <= tenant.limits.front().max) << name;
    }
    for (const auto& [group, count] : members) {
      EXPECT_TRUE(group.empty() || count % 3 == 0) << group << " has " << count;
      gangs_placed += !group.empty() && count == 3 ? 1U : 0U;
    }
  }

  std::size_t gangs_placed = 0;

 private:
  std::string manifests() {
    std::string text;
    for (int i = 0; i < 3; ++i) {
      text += node_yaml(fmt::format("n{}", i), "cpu: 8, memory: 16Gi, pods: 110");
      const std::size_t least = has_mins_ ? random_() % 10 : 0;
      text += fmt::format(
          "---\n{{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: ElasticQuota, metadata: {{name: q, namespace: t{}}}, "
          "spec: {{min: {{cpu: {}, memory: {}Gi}}, "
          "max: {{cpu: {}}}}}}}\n",
          i, least, 2 * least, least + (random_() % 16));
      text += fmt::format(
          "---\n{{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {{name: g, namespace: t{}}}, "
          "spec: {{minMember: 3}}}}\n",
          i);
    }
    for (std::size_t i = 0; i < 30; ++i) {
      const std::size_t cpu = 1 + (random_() % 3);
      const std::size_t memory = 1 + (random_() % 6);
      text += fmt::format(
          "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: p{}, namespace: t{}, labels: {{{}}}}}, spec: "
          "{{priority: {}, "
          "containers: [{{name: c, resources: {{requests: {{cpu: {}, memory: {}Gi}}}}}}]}}}}\n",
          i, i % (i < 9 ? 3 : 4), i < 9 ? "scheduling.x-k8s.io/pod-group: g" : "", i < 9 ? 3 : random_() % 3, cpu,
          memory);
    }
    return text;
  }

  bool has_mins_;
  std::mt19937_64 random_;
  World world_;
};

TEST(Tenants, APlanEndsWithinEveryMaxAndWithNoGangInPart) {
  std::size_t gangs_placed = 0;
  for (std::uint64_t seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Tenancy tenancy(seed);
    tenancy.plan_and_check();
    gangs_placed += tenancy.gangs_placed;
  }
  EXPECT_GT(gangs_placed, 50U);
}

}  // namespace
}  // namespace berth::test
