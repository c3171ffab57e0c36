// KubeRay. A RayJob and a RayService each hold the spec of a RayCluster.

#include <fmt/format.h>

#include "api/decode/values.h"
#include "base/text.h"
#include "operators/blueprint.h"

namespace berth::operators {
namespace {

constexpr std::string_view ray_controller = "ray.io/kuberay-operator";
constexpr const char* ray_cluster_label = "ray.io/cluster";

/// How a kind runs its RayCluster.
struct RayUse {
  api::WorkloadKind like = api::WorkloadKind::replica_set;
  api::UpdateStrategy strategy = api::UpdateStrategy::on_delete;
  bool has_own_name = false;  ///< Otherwise the cluster's has a random suffix.
};

api::Container ray_submitter() {
  return added_container("ray-job-submitter", api::ContainerRole::main, {.cpu = "500m", .memory = "200Mi"},
                         {.cpu = "1", .memory = "1Gi"});
}

Draft& draw_ray_group(Blueprint& blueprint, const api::Field& group, const RayUse& use, bool is_head) {
  const std::string& cluster = blueprint.meta().name;
  const std::string name = is_head ? "head" : group["groupName"].required().string();
  const std::string type = is_head ? "head" : "worker";
  Draft& draft = blueprint.add(name, use.like, group["template"]);
  draft.workload.strategy = use.strategy;
  for (const auto& [key, value] : api::decode_labels(group["labels"])) {
    draft.labels[key] = value;
  }
  draft.labels.fill_from({{"app.kubernetes.io/name", "kuberay"}, {"app.kubernetes.io/created-by", "kuberay-operator"}});
  draft.labels["ray.io/is-ray-node"] = "yes";
  draft.labels["ray.io/identifier"] = cluster + "-" + type;
  draft.labels[ray_cluster_label] = cluster;
  draft.select_by({{"ray.io/node-type", type}, {"ray.io/group", is_head ? "headgroup" : name}});
  if (use.has_own_name) {
    draft.select_by({{ray_cluster_label, cluster}});
  } else {
    draft.part.generated_label = ray_cluster_label;
  }
  draft.part.members.name =
      lower_case(is_head ? cluster + "-head" : fmt::format("{}-{}-worker-{{replica}}", cluster, name));
  draft.part.follows_scale = !is_head;
  draft.part.survives_moves = false;
  draft.part.admission_unit = api::AdmissionUnit::whole;
  return draft;
}

void draw_ray_workers(Blueprint& blueprint, const api::Field& group, const RayUse& use) {
  blueprint.expect(group,
                   {"groupName", "idleTimeoutSeconds", "labels", "maxReplicas", "minReplicas", "numOfHosts", "priority",
                    "rayStartParams", "replicas", "resources", "scaleStrategy", "suspend", "template"});
  Draft& draft = draw_ray_group(blueprint, group, use, false);
  const std::int32_t least = group["minReplicas"].int32(0).value_or(0);
  const std::int32_t most = group["maxReplicas"].int32(0).value_or(INT32_MAX);
  if (least > most) {
    group["minReplicas"].refuse("is above maxReplicas");
  }
  const std::int32_t replicas = std::min(std::max(group["replicas"].int32(0).value_or(0), least), most);
  const std::int32_t hosts = group["numOfHosts"].int32(0).value_or(1);
  draft.set_replicas(group["suspend"].boolean() ? 0 : replicas, hosts);
  draft.part.members.name += hosts > 1 ? "-{index}" : "";
  constexpr Amounts waiting{.cpu = "200m", .memory = "256Mi"};
  draft.add_container(added_container("wait-gcs-ready", api::ContainerRole::init, waiting, waiting));
}

/// Returns the head.
Draft& draw_ray_cluster(Blueprint& blueprint, const api::Field& spec, const RayUse& use) {
  blueprint.expect(
      spec, {"authOptions", "autoscalerOptions", "enableInTreeAutoscaling", "gcsFaultToleranceOptions", "headGroupSpec",
             "headServiceAnnotations", "historyServerOptions", "managedBy", "networkPolicy", "rayVersion", "suspend",
             "tlsOptions", "upgradeStrategy", "workerGroupSpecs"});
  blueprint.read_run_policy(spec, ray_controller);
  const api::Field group = spec["headGroupSpec"].required();
  blueprint.expect(group, {"enableIngress", "headService", "ingressOptions", "labels", "rayStartParams", "resources",
                           "serviceType", "template"});
  Draft& head = draw_ray_group(blueprint, group, use, true);
  if (spec["enableInTreeAutoscaling"].boolean()) {
    constexpr Amounts usual{.cpu = "500m", .memory = "512Mi"};
    api::Container autoscaler = added_container("autoscaler", api::ContainerRole::main, usual, usual);
    if (const api::Field resources = spec["autoscalerOptions"]["resources"]) {
      autoscaler.requests = autoscaler.limits = {};
      take_resources(resources, autoscaler);
    }
    head.add_container(std::move(autoscaler));
  }
  for (const api::Field workers : spec["workerGroupSpecs"].items()) {
    draw_ray_workers(blueprint, workers, use);
  }
  return head;
}

void draw_plain_ray_cluster(Blueprint& blueprint) {
  const api::Field spec = blueprint.object()["spec"].required();
  const bool recreates = spec["upgradeStrategy"]["type"].text() == "Recreate";
  draw_ray_cluster(
      blueprint, spec,
      {.strategy = recreates ? api::UpdateStrategy::recreate : api::UpdateStrategy::on_delete, .has_own_name = true});
}

void draw_ray_submitter(Blueprint& blueprint, const api::Field& pod_template) {
  Draft& draft = pod_template ? blueprint.add("submitter", api::WorkloadKind::job, pod_template)
                              : blueprint.add("submitter", api::WorkloadKind::job);
  if (!pod_template) {
    draft.add_container(ray_submitter());
  }
  draft.select_by({{"job-name", blueprint.meta().name}});
  draft.part.members = {.name = blueprint.meta().name + "-{replica}", .owner = api::WorkloadKind::job};
  draft.part.follows_scale = false;
}

void draw_ray_job(Blueprint& blueprint) {
  const api::Field spec = blueprint.object()["spec"].required();
  blueprint.expect(spec, {"activeDeadlineSeconds",
                          "backoffLimit",
                          "clusterSelector",
                          "deletionStrategy",
                          "entrypoint",
                          "entrypointNumCpus",
                          "entrypointNumGpus",
                          "entrypointResources",
                          "jobId",
                          "managedBy",
                          "metadata",
                          "preRunningDeadlineSeconds",
                          "rayClusterSpec",
                          "runtimeEnvYAML",
                          "shutdownAfterJobFinishes",
                          "submissionMode",
                          "submitterConfig",
                          "submitterPodTemplate",
                          "suspend",
                          "ttlSecondsAfterFinished"});
  blueprint.read_run_policy(spec, ray_controller);
  if (const std::string_view phase = blueprint.object()["status"]["jobDeploymentStatus"].text();
      phase == "Complete" || phase == "Failed" || phase == "ValidationFailed") {
    blueprint.finish();
  }
  enum class Submitter : std::uint8_t { job, sidecar, none };
  const Submitter submitter = spec["submissionMode"]
                                  .choice<Submitter>({{"K8sJobMode", Submitter::job},
                                                      {"SidecarMode", Submitter::sidecar},
                                                      {"HTTPMode", Submitter::none},
                                                      {"InteractiveMode", Submitter::none}})
                                  .value_or(Submitter::job);
  if (api::decode_labels(spec["clusterSelector"]).empty()) {
    Draft& head = draw_ray_cluster(blueprint, spec["rayClusterSpec"].required(), {.like = api::WorkloadKind::job});
    if (submitter == Submitter::sidecar) {
      head.add_container(ray_submitter());
    }
  }
  if (submitter == Submitter::job) {
    draw_ray_submitter(blueprint, spec["submitterPodTemplate"]);
  }
}

// An incremental upgrade is played as a whole second cluster too, which is the most that it can take.
void draw_ray_service(Blueprint& blueprint) {
  const api::Field spec = blueprint.object()["spec"].required();
  blueprint.expect(spec, {"deploymentUnhealthySecondThreshold", "excludeHeadPodFromServeSvc", "managedBy",
                          "rayClusterConfig", "rayClusterDeletionDelaySeconds", "serveConfigV2", "serveService",
                          "serviceUnhealthySecondThreshold", "suspend", "upgradeStrategy"});
  blueprint.read_run_policy(spec, ray_controller);
  const bool keeps_cluster = spec["upgradeStrategy"]["type"].text() == "None";
  draw_ray_cluster(blueprint, spec["rayClusterConfig"].required(),
                   {.strategy = keeps_cluster ? api::UpdateStrategy::on_delete : api::UpdateStrategy::blue_green});
}

}  // namespace

std::vector<KindDefinition> ray_kinds() {
  const auto kind = [](const std::string& name, void (*draw)(Blueprint&)) {
    return KindDefinition{.api_version = "ray.io/v1",
                          .kind = name,
                          .resource = lower_case(name) + "s",
                          .older_versions = {"ray.io/v1alpha1"},
                          .draw = draw};
  };
  return {kind("RayCluster", draw_plain_ray_cluster), kind("RayJob", draw_ray_job),
          kind("RayService", draw_ray_service)};
}

}  // namespace berth::operators
