#include <gmock/gmock.h>

#include "support/manifests.h"

namespace berth::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <typename Entry>
std::vector<std::string> listed(const std::vector<Entry>& plugins) {
  std::vector<std::string> names;
  names.reserve(plugins.size());
  for (const Entry& plugin : plugins) {
    names.emplace_back(plugin.name);
    if constexpr (requires { plugin.weight; }) {
      names.back() += plugin.weight > 1 ? fmt::format(" {}", plugin.weight) : "";
    }
  }
  return names;
}

TEST(Configuration, MergesWithTheDefaultsAsKubeSchedulerDoes) {
  ClusterState state;
  const Configuration configuration = must(configuration_of(R"(
profiles:
- plugins:
    multiPoint:
      enabled: [{name: TaintToleration}, {name: ImageLocality, weight: 9}]
      disabled: [{name: NodePorts}, {name: InterPodAffinity}]
    filter:
      enabled: [{name: NodePorts}, {name: NodeResourcesFit}]
    score:
      enabled: [{name: NodeAffinity, weight: 5}]
      disabled: [{name: NodeResourcesBalancedAllocation}]
)"));
  EXPECT_THAT(listed(configuration.make_profiles(state)[0].filter),
              ElementsAre("NodeResourcesFit", "NodeUnschedulable", "NodeName", "TaintToleration", "NodeAffinity",
                          "VolumeRestrictions", "NodeVolumeLimits", "VolumeBinding", "VolumeZone", "PodTopologySpread",
                          "DynamicResources", "DTCL", "GPUSharing", "NodePorts", "ImageTrust"));
  EXPECT_THAT(listed(configuration.make_profiles(state)[0].score),
              ElementsAre("NodeAffinity 5", "TaintToleration", "NodeResourcesFit", "PodTopologySpread 2",
                          "ImageLocality 9", "DTCL"));
}

TEST(Configuration, TheOldAllocationPluginsMeanTheStrategy) {
  const std::string tutorial =
      "profiles: [{plugins: {score: {disabled: [{name: NodeResourcesLeastAllocated}], "
      "enabled: [{name: NodeResourcesMostAllocated, weight: 5}]}}}]";
  ClusterState state;
  const Configuration configuration = must(configuration_of(tutorial));
  EXPECT_EQ(listed(configuration.make_profiles(state)[0].score)[0], "NodeResourcesFit 5");
  EXPECT_THAT(configuration.warnings,
              testing::Contains(HasSubstr("{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}")));
  const std::string cluster = node_yaml("empty") + node_yaml("used") +
                              pod_yaml("old", "cpu: 1, memory: 2Gi", "nodeName: used") +
                              pod_yaml("new", "cpu: 1, memory: 2Gi");
  EXPECT_EQ(World(cluster).outcome("new"), "empty");
  EXPECT_EQ(World(cluster, tutorial).outcome("new"), "used");
}

TEST(Configuration, EachProfileServesItsOwnName) {
  World world(node_yaml("n1", "cpu: 1, pods: 9") + pod_yaml("a", "cpu: 2", "schedulerName: lax") +
                  pod_yaml("b", "", "schedulerName: other"),
              "profiles: [{schedulerName: default-scheduler}, {schedulerName: lax, plugins: {filter: {disabled: "
              "[{name: NodeResourcesFit}]}}}]");
  EXPECT_EQ(world.outcome("a"), "n1");
  EXPECT_EQ(world.outcome("b"), "no profile serves schedulerName \"other\"; the profiles are: default-scheduler, lax");
}

TEST(Configuration, ErrorsNameTheReplacementOrTheNearestName) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"profile: []", "config.yaml:3: KubeSchedulerConfiguration: profile: unknown field; did you mean \"profiles\"?"},
      {"apiVersion: kubescheduler.config.k8s.io/v1beta3", "use kubescheduler.config.k8s.io/v1"},
      {"kind: Policy", "write a KubeSchedulerConfiguration"},
      {"profiles: [{plugins: {score: {enabled: [{name: NodeAfinity}]}}}]",
       "enabled[0].name: unknown plugin \"NodeAfinity\"; did you mean \"NodeAffinity\"?"},
      {"profiles: [{plugins: {score: {disabled: [{name: SelectorSpread}]}}}]", "use PodTopologySpread"},
      {"profiles: [{plugins: {score: {enabled: [{name: NodePorts}]}}}]", "NodePorts does not run at score"},
      {"profiles: [{plugins: {multiPoint: {disabled: [{name: '*'}]}}}]", "needs exactly one queueSort plugin"},
      {"profiles: [{plugins: {score: {enabled: [{name: ImageLocality, weight: 2000000000}]}}}]",
       "the limit is 20000000"},
      {"profiles: [{schedulerName: a}, {schedulerName: a}]", "names an earlier profile too"},
      {"profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAlocated}}}]}]",
       "did you mean \"MostAllocated\"?"},
      {"profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: "
       "RequestedToCapacityRatio}}}]}]",
       "needs at least one point"},
      {"profiles: [{pluginConfig: [{name: InterPodAffinity, args: {hardPodAffinityWeight: 101}}]}]", "from 0 to 100"},
      {"profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultConstraints: [{}]}}]}]", "must be List"},
  };
  for (const auto& [body, expected] : cases) {
    const auto configuration = configuration_of(body);
    ASSERT_FALSE(configuration) << body;
    EXPECT_THAT(configuration.error().message, HasSubstr(expected));
  }
}

}  // namespace
}  // namespace berth::test
