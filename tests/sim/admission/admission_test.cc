#include <gmock/gmock.h>

#include "support/manifests.h"

namespace berth::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::string limit_range(std::string_view item) {
  return fmt::format("---\n{{apiVersion: v1, kind: LimitRange, metadata: {{name: r}}, spec: {{limits: [{}]}}}}\n",
                     item);
}

std::int64_t asked_cpu(const std::string& manifests) {
  const World world(node_yaml("n1") + manifests);
  return demand_for(world.state.pod(world.pod("web")).shape->demands, resource::cpu).asked;
}

auto refuses(const std::string& text) { return ThrowsMessage<std::runtime_error>(HasSubstr(text)); }

TEST(Admission, RequestsComeFromLimitsBeforeTheLimitRange) {
  const std::string range = limit_range("{type: Container, max: {cpu: 3}, defaultRequest: {cpu: 200m}}");
  EXPECT_EQ(asked_cpu(pod_yaml("web") + range), 200);
  EXPECT_EQ(asked_cpu(pod_yaml("web", "", "containers: [{resources: {limits: {cpu: 2}}}]") + range), 2000);
  EXPECT_EQ(asked_cpu(pod_yaml("web") + limit_range("{type: Container, max: {cpu: 3}}")), 3000);
  EXPECT_EQ(asked_cpu(pod_yaml("web", "", "resources: {limits: {cpu: 2}}")), 2000);
  EXPECT_EQ(asked_cpu(pod_yaml("web", "cpu: 1", "resources: {limits: {cpu: 2}}")), 1000);
}

TEST(Admission, PresentStateIsTakenAsItIs) {
  EXPECT_EQ(
      asked_cpu(
          "---\n{apiVersion: v1, kind: Pod, metadata: {name: web, uid: u}, spec: {priorityClassName: gone, containers: "
          "[{resources: {limits: {cpu: 2}}}]}}"),
      0);
}

TEST(Admission, SidecarsRunBesideLaterInitContainers) {
  EXPECT_EQ(asked_cpu(pod_yaml("web", "cpu: 1",
                               "initContainers: [{resources: {requests: {cpu: 3}}}, {restartPolicy: Always, resources: "
                               "{requests: {cpu: 500m}}}, "
                               "{resources: {requests: {cpu: 2750m}}}]")),
            3250);
}

TEST(Admission, ARuntimeClassAddsOverheadAndASelector) {
  const std::string boxed =
      "---\n{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: boxed}, overhead: {podFixed: {cpu: "
      "250m}}, scheduling: "
      "{nodeSelector: {vm: 'yes'}}}\n";
  const std::string pod = pod_yaml("web", "cpu: 1", "runtimeClassName: boxed");
  EXPECT_EQ(asked_cpu(pod + boxed), 1250);
  EXPECT_EQ(World(node_yaml("n1") + node_yaml("n2", "cpu: 2, pods: 1", "vm: 'yes'") + pod + boxed).outcome("web"),
            "n2");
}

TEST(Admission, PriorityComesFromTheClassUnlessABoundPodStatesIt) {
  const World world(node_yaml("n1") + pod_yaml("plain") +
                    pod_yaml("system", "", "priorityClassName: system-node-critical") +
                    pod_yaml("bound", "", "nodeName: n1, priority: 3, priorityClassName: gone") +
                    "---\n{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 50, "
                    "globalDefault: true}");
  EXPECT_EQ(world.state.pod(world.pod("plain")).object.priority(), 50);
  EXPECT_EQ(world.state.pod(world.pod("system")).object.priority(), 2'000'001'000);
  EXPECT_EQ(world.state.pod(world.pod("bound")).object.priority(), 3);
}

TEST(Admission, PodsTolerateANodeThatIsNotReadyAndTakeHostNetworkPorts) {
  const std::string spec = "hostNetwork: true, containers: [{ports: [{containerPort: 80}]}]";
  World world(node_yaml("n1", "pods: 9", "", "taints: [{key: node.kubernetes.io/not-ready, effect: NoExecute}]") +
              pod_yaml("a", "", spec) + pod_yaml("b", "", spec));
  EXPECT_EQ(world.plan(), "a n1\nb Pending\n");
}

TEST(Admission, RefusesWhatTheApiServerWould) {
  EXPECT_THAT([] { asked_cpu(pod_yaml("web", "", "priorityClassName: system-node-critcal")); },
              refuses("in.yaml:4: Pod web: spec.priorityClassName: no PriorityClass \"system-node-critcal\" is in the "
                      "input; did you mean \"system-node-critical\"?"));
  EXPECT_THAT([] { asked_cpu(pod_yaml("web", "", "runtimeClassName: boxed")); }, refuses("no RuntimeClass \"boxed\""));
  EXPECT_THAT([] { asked_cpu(pod_yaml("web", "cpu: 2") + limit_range("{type: Container, default: {cpu: 1}}")); },
              refuses("spec.containers[0].resources.requests.cpu: 2 is above the limit of 1"));
  EXPECT_THAT([] { asked_cpu(pod_yaml("web", "cpu: 10m") + limit_range("{type: Pod, min: {cpu: 1}}")); },
              refuses("LimitRange r asks for at least 1"));
}

}  // namespace
}  // namespace berth::test
