#include <gmock/gmock.h>

#include "api/decode/kinds.h"
#include "support/manifests.h"

namespace berth::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::MatchesRegex;

/// An applied workload named web, whose pods ask for one CPU.
std::string workload(std::string_view kind, std::string_view spec, std::string_view image = "v1",
                     std::string_view pod_spec = "") {
  return fmt::format(
      "---\n{{apiVersion: {}, kind: {}, metadata: {{name: web}}, spec: {{{}"
      "template: "
      "{{metadata: {{labels: {{app: web}}}}, "
      "spec: {{containers: [{{name: c, image: {}, resources: {{requests: {{cpu: 1}}}}}}], {}}}}}, {}}}}}\n",
      api::core_kinds().find(kind)->api_version, kind,
      kind == "ReplicationController" ? "" : "selector: {matchLabels: {app: web}}, ", image, pod_spec, spec);
}

/// A pod of such a workload, as a dump of pods alone would have it.
std::string running(std::string_view name, std::string_view owner_kind, std::string_view node = "n1") {
  return fmt::format(
      "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {}, uid: u, labels: {{app: web, pod-template-hash: abc}}, "
      "ownerReferences: "
      "[{{apiVersion: apps/v1, "
      "kind: {}, name: {}, controller: true}}]}}, spec: {{nodeName: {}, containers: [{{name: c, image: v1, resources: "
      "{{requests: {{cpu: 1}}}}}}]}}}}\n",
      name, owner_kind, owner_kind == "ReplicaSet" ? "web-abc" : "web", node);
}

/// The workload as the cluster has it.
std::string stored(std::string manifest) { return manifest.insert(manifest.find("name: web"), "uid: w, "); }

std::string one_node(int cpus) { return node_yaml("n1", fmt::format("cpu: {}, pods: 99", cpus)); }

TEST(Controllers, EachKindMakesItsPods) {
  const std::string job = "template: {spec: {containers: [{name: c}]}}";
  EXPECT_EQ(World(one_node(9) + workload("Deployment", "")).plan(), "web-0 n1\n");
  EXPECT_EQ(World(one_node(9) + workload("ReplicaSet", "replicas: 2")).plan(), "web-0 n1\nweb-1 n1\n");
  EXPECT_EQ(World(one_node(9) + workload("ReplicationController", "replicas: 2")).plan(), "web-0 n1\nweb-1 n1\n");
  EXPECT_EQ(World(one_node(9) + workload("Job", "parallelism: 5, completions: 2")).plan(), "web-0 n1\nweb-1 n1\n");
  EXPECT_EQ(World(one_node(9) + workload("Job", "suspend: true")).plan(), "");
  EXPECT_EQ(World(one_node(9) +
                  "---\n{apiVersion: batch/v1, kind: CronJob, metadata: {name: web}, spec: {jobTemplate: {spec: {" +
                  job + "}}}}")
                .plan(),
            "web-0 n1\n");
  EXPECT_EQ(World(one_node(9) + workload("DaemonSet", "")).plan(), "web-n1 n1\n");
}

TEST(Controllers, OnlyAnOrderedStatefulSetStopsAtItsFirstPendingPod) {
  World ordered(one_node(1) + workload("StatefulSet", "replicas: 4, ordinals: {start: 7}"));
  EXPECT_EQ(ordered.plan(), "web-7 n1\nweb-8 Pending\n");
  EXPECT_EQ(ordered.cluster.controllers().all()[0]->unmade(), 2U);
  EXPECT_EQ(World(one_node(1) + workload("StatefulSet", "replicas: 3, podManagementPolicy: Parallel")).plan(),
            "web-0 n1\nweb-1 Pending\nweb-2 Pending\n");
}

TEST(Controllers, NamesNeverCollide) {
  EXPECT_EQ(World(one_node(9) + workload("Deployment", "replicas: 2") + workload("StatefulSet", "replicas: 2")).plan(),
            "web-0-1 n1\nweb-1-1 n1\nweb-0 n1\nweb-1 n1\n");
}

TEST(Controllers, AnUnchangedTemplateOnlyScales) {
  const std::string cluster = one_node(9) + stored(workload("Deployment", "replicas: 2")) + running("a", "ReplicaSet") +
                              running("b", "ReplicaSet");
  EXPECT_EQ(World(cluster + workload("Deployment", "replicas: 3")).plan(), "web-0 n1\n");
  World shrunk(cluster + workload("Deployment", "replicas: 1"));
  EXPECT_EQ(shrunk.plan(), "");
  EXPECT_THAT(shrunk.cluster.deleted(), ElementsAre("default/b"));
}

TEST(Controllers, AnUpdateLeavesAloneWhatItDoesNotAskFor) {
  const std::string cluster = one_node(9) + stored(workload("Deployment", "replicas: 2")) + running("a", "ReplicaSet") +
                              running("b", "ReplicaSet");
  for (const std::string& update :
       {workload("Deployment", ""), workload("Deployment", "replicas: 2, paused: true", "v2")}) {
    World world(cluster + update);
    EXPECT_EQ(world.plan(), "");
    EXPECT_THAT(world.cluster.deleted(), IsEmpty());
  }
  std::string done = stored(workload("Job", ""));
  done.insert(done.rfind('}'), ", status: {conditions: [{type: Complete, status: 'True'}]}");
  EXPECT_EQ(World(one_node(9) + done + workload("Job", "")).plan(), "");
}

TEST(Controllers, AnyChangeThatBearsOnSchedulingRolls) {
  for (const std::string change : {"schedulerName: other", "resources: {requests: {cpu: 99}}",
                                   "volumes: [{name: v, persistentVolumeClaim: {claimName: absent}}]"}) {
    EXPECT_EQ(World(one_node(9) + running("web-0", "StatefulSet") + workload("StatefulSet", "", "v1", change)).plan(),
              "web-0 Pending\n")
        << change;
  }
}

TEST(Plan, ANodeManifestWithoutAStatusIsAPatch) {
  World world(node_yaml("n1", "pods: 9", "", "taints: [{key: a, effect: NoSchedule}]") +
              "---\n{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {x: z}}}\n" + pod_yaml("plain") +
              pod_yaml("picky", "", "nodeSelector: {x: z}, tolerations: [{operator: Exists}]"));
  EXPECT_EQ(world.plan(), "picky n1\nplain Pending\n");
}

TEST(Controllers, ARolloutNeedsRoomToSurgeUnlessItMayGoBelowItsReplicas) {
  const std::string full = one_node(2) + running("a", "ReplicaSet") + running("b", "ReplicaSet");
  World stuck(full + workload("Deployment", "replicas: 2", "v2"));
  EXPECT_EQ(stuck.plan(), "web-0 Pending\n");
  EXPECT_THAT(stuck.cluster.deleted(), IsEmpty());
  for (const std::string strategy : {"{rollingUpdate: {maxUnavailable: 1}}", "{type: Recreate}"}) {
    const std::string update = workload("Deployment", "replicas: 2, strategy: " + strategy, "v2");
    World world(full + update);
    EXPECT_EQ(world.plan(), "web-0 n1\nweb-1 n1\n");
    EXPECT_EQ(world.cluster.deleted().size(), 2U);
  }
}

TEST(Controllers, AStatefulSetRollsDownToItsPartition) {
  World world(one_node(3) + running("web-0", "StatefulSet") + running("web-1", "StatefulSet") +
              running("web-2", "StatefulSet") +
              workload("StatefulSet", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 1}}", "v2"));
  EXPECT_EQ(world.plan(), "web-2 n1\nweb-1 n1\n");
}

TEST(Controllers, ADaemonSetFillsGapsAndReplacesOldPods) {
  const std::string cluster =
      one_node(1) + node_yaml("n2") + stored(workload("DaemonSet", "")) + running("old", "DaemonSet");
  EXPECT_EQ(World(cluster + workload("DaemonSet", "")).plan(), "web-n2 n2\n");
  EXPECT_EQ(World(cluster + workload("DaemonSet", "", "v2")).plan(), "web-n2 n2\nweb-n1 n1\n");
  EXPECT_EQ(World(cluster + workload("DaemonSet", "updateStrategy: {rollingUpdate: {maxSurge: 1}}", "v2")).plan(),
            "web-n2 n2\nweb-n1 Pending\n");
}

TEST(Plan, APodThatItPlacedItselfIsRequeuedRatherThanEvicted) {
  const std::string beside_db =
      "priority: 9, affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
      "[{topologyKey: zone, labelSelector: {matchLabels: {app: db}}}]}}";
  World world(node_yaml("n1", "cpu: 2, pods: 9", "zone: a") + node_yaml("n2", "cpu: 1, pods: 9", "zone: a, db: here") +
              pod_yaml("urgent", "cpu: 2", beside_db) +
              pod_yaml("db", "cpu: 1", "nodeSelector: {db: here}", "app: db") + pod_yaml("filler", "cpu: 2"));
  EXPECT_EQ(world.plan(), "db n2\nurgent n1\nfiller Pending\n");
}

TEST(Plan, BudgetsWithoutAStatusAreWorkedOut) {
  std::string cluster = node_yaml("n3") + pod_yaml("dearer", "cpu: 4", "nodeName: n3, priority: 1") +
                        pod_yaml("a", "cpu: 4", "priority: 9");
  for (const std::string node : {"n1", "n2"}) {
    cluster += node_yaml(node) + pod_yaml("db-" + node, "cpu: 4", "nodeName: " + node, "app: db");
  }
  const auto budget = [](int least) {
    return fmt::format(
        "---\n{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: b}}, "
        "spec: {{minAvailable: {}, selector: {{matchLabels: {{app: db}}}}}}}}\n",
        least);
  };
  EXPECT_THAT(World(cluster + budget(1)).plan(), MatchesRegex("a n[12] < default/db-n[12]\n"));
  EXPECT_EQ(World(cluster + budget(2)).plan(), "a n3 < default/dearer\n");
}

}  // namespace
}  // namespace berth::test
