#include "api/decode.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "api/decode_add_ons.h"
#include "api/decode_devices.h"
#include "api/decode_numa.h"
#include "api/decode_pod.h"
#include "api/decode_policy.h"
#include "api/decode_storage.h"
#include "api/decode_values.h"
#include "api/decode_workload.h"

namespace berth::api {
namespace {

Owner decode_owner(const Field& references) {
  for (const Field reference : references.items()) {
    if (!reference["controller"].boolean()) {
      continue;
    }
    Owner owner{.kind_name = reference["kind"].string(), .name = reference["name"].string()};
    if (find_kind(owner.kind_name, reference["apiVersion"].text()) != nullptr) {
      using enum WorkloadKind;
      for (const WorkloadKind kind :
           {deployment, replica_set, replication_controller, stateful_set, daemon_set, job, cron_job}) {
        owner.kind = kind_name(kind) == owner.kind_name ? kind : owner.kind;
      }
    }
    return owner;
  }
  return {};
}

Object decode_pod(const Field& object, Meta meta, Pool& pool) {
  return Pod{.meta = std::move(meta),
             .version = object["metadata"]["resourceVersion"].string(),
             .spec = pool.specs(decode_pod_spec(object, pool)),
             .node_name = object["spec"]["nodeName"].string(),
             .status = decode_pod_status(object["status"]),
             .moorings = decode_moorings(object)};
}

Object decode_node(const Field& object, Meta meta, Pool& pool) {
  const Field spec = object["spec"];
  const Field status = object["status"];
  const auto decode_image = [&](const Field& image) {
    const auto size =
        image["sizeBytes"].integer(std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max());
    return pool.images({.names = image["names"].strings(), .size = size.value_or(0)});
  };
  const Field ready = condition(status, "Ready")["status"];
  const auto is_true = [&](std::string_view key) {
    const Field value = object["metadata"]["annotations"][key];
    return value.type() == Document::Type::string && value.text() == "true";
  };
  return Node{.meta = std::move(meta),
              .unschedulable = spec["unschedulable"].boolean(),
              .taints = spec["taints"].list(decode_taint),
              .allocatable = decode_resource_list(status["allocatable"] ? status["allocatable"] : status["capacity"]),
              .images = status["images"].list(decode_image),
              .cpu_capacity = decode_quantity(status["capacity"]["cpu"]),
              .memory_capacity = decode_quantity(status["capacity"]["memory"]),
              .load = decode_load_annotation(object["metadata"]["annotations"]),
              .is_ready = ready.type() == Document::Type::string ? std::optional(ready.text() == "True") : std::nullopt,
              .is_kept = is_true("cluster-autoscaler.kubernetes.io/scale-down-disabled") ||
                         is_true("karpenter.sh/do-not-disrupt")};
}

Object decode_namespace(const Field& /*object*/, Meta meta, Pool& /*pool*/) { return Namespace{std::move(meta)}; }

Object decode_service(const Field& object, Meta meta, Pool& /*pool*/) {
  return Service{.meta = std::move(meta), .selector = decode_labels(object["spec"]["selector"])};
}

Object decode_priority_class(const Field& object, Meta meta, Pool& /*pool*/) {
  return PriorityClass{.meta = std::move(meta),
                       .value = object["value"].int32().value_or(0),
                       .global_default = object["globalDefault"].boolean(),
                       .may_preempt = decode_preemption_policy(object["preemptionPolicy"]).value_or(true)};
}

Object decode_runtime_class(const Field& object, Meta meta, Pool& /*pool*/) {
  return RuntimeClass{.meta = std::move(meta),
                      .overhead = decode_resource_list(object["overhead"]["podFixed"]),
                      .node_selector = decode_labels(object["scheduling"]["nodeSelector"]),
                      .tolerations = decode_tolerations(object["scheduling"]["tolerations"])};
}

Object decode_limit_range(const Field& object, Meta meta, Pool& /*pool*/) {
  LimitRange range{.meta = std::move(meta)};
  for (const Field item : object["spec"]["limits"].items()) {
    if (const std::string_view type = item["type"].required().text(); type == "Container" || type == "Pod") {
      range.items.push_back({.per_container = type == "Container",
                             .min = decode_resource_list(item["min"]),
                             .max = decode_resource_list(item["max"]),
                             .default_limits = decode_resource_list(item["default"]),
                             .default_requests = decode_resource_list(item["defaultRequest"]),
                             .max_ratio = decode_resource_list(item["maxLimitRequestRatio"])});
    }
  }
  return range;
}

Object decode_budget(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field spec = object["spec"];
  const Field status = object["status"];
  DisruptionBudget budget{.meta = std::move(meta),
                          .selector = decode_selector(spec["selector"]),
                          .min_available = decode_portion(spec["minAvailable"]),
                          .max_unavailable = decode_portion(spec["maxUnavailable"]),
                          .disruptions_allowed = status["disruptionsAllowed"].int32(),
                          .shortfall = std::max(0, status["desiredHealthy"].int32(0).value_or(0) -
                                                       status["currentHealthy"].int32(0).value_or(0)),
                          .always_evicts_unready = spec["unhealthyPodEvictionPolicy"].text() == "AlwaysAllow"};
  if (budget.min_available && budget.max_unavailable) {
    spec["maxUnavailable"].refuse("cannot be set together with minAvailable");
  }
  for (const Field pod : status["disruptedPods"].members()) {
    budget.disrupted_pods.emplace_back(pod.key());
  }
  return budget;
}

template <WorkloadKind kind>
Object decode_as(const Field& object, Meta meta, Pool& pool) {
  return decode_workload(object, kind, std::move(meta), pool);
}

}  // namespace

std::span<const Kind> kinds() {
  using enum WorkloadKind;
  using enum Kind::Provider;
  static constexpr auto all = std::to_array<Kind>({
      {"Pod", "v1", "pods", true, decode_pod},
      {"Node", "v1", "nodes", false, decode_node},
      {"Namespace", "v1", "namespaces", false, decode_namespace},
      {"Service", "v1", "services", true, decode_service},
      {"LimitRange", "v1", "limitranges", true, decode_limit_range},
      {"PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", false, decode_priority_class},
      {"RuntimeClass", "node.k8s.io/v1", "runtimeclasses", false, decode_runtime_class},
      {"PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", true, decode_budget},
      {"PersistentVolumeClaim", "v1", "persistentvolumeclaims", true, decode_claim},
      {"PersistentVolume", "v1", "persistentvolumes", false, decode_persistent_volume},
      {"StorageClass", "storage.k8s.io/v1", "storageclasses", false, decode_storage_class},
      {"CSINode", "storage.k8s.io/v1", "csinodes", false, decode_csi_node},
      {"CSIDriver", "storage.k8s.io/v1", "csidrivers", false, decode_csi_driver},
      {"CSIStorageCapacity", "storage.k8s.io/v1", "csistoragecapacities", true, decode_storage_capacity},
      {"VolumeAttachment", "storage.k8s.io/v1", "volumeattachments", false, decode_volume_attachment},
      {"ReplicationController", "v1", "replicationcontrollers", true, decode_as<replication_controller>},
      {"Deployment", "apps/v1", "deployments", true, decode_as<deployment>},
      {"ReplicaSet", "apps/v1", "replicasets", true, decode_as<replica_set>},
      {"StatefulSet", "apps/v1", "statefulsets", true, decode_as<stateful_set>},
      {"DaemonSet", "apps/v1", "daemonsets", true, decode_as<daemon_set>},
      {"Job", "batch/v1", "jobs", true, decode_as<job>},
      {"CronJob", "batch/v1", "cronjobs", true, decode_as<cron_job>},
      {"NodeLoad", "berth.dev/v1alpha1", "nodeloads", false, decode_node_load, definition},
      {"NodeMetrics", "metrics.k8s.io/v1beta1", "nodes", false, decode_node_metrics, extension},
      {"ElasticQuota", "scheduling.x-k8s.io/v1alpha1", "elasticquotas", true, decode_elastic_quota, definition},
      {"PodGroup", "scheduling.x-k8s.io/v1alpha1", "podgroups", true, decode_pod_group, definition},
      {"SchedulingPolicy", "berth.dev/v1alpha1", "schedulingpolicies", false, decode_scheduling_policy, definition},
      {"Repository", "berth.dev/v1alpha1", "repositories", false, decode_repository, definition},
      {"ImageTrust", "berth.dev/v1alpha1", "imagetrusts", false, decode_image_trust, definition},
      {"DeviceClass", "resource.k8s.io/v1", "deviceclasses", false, decode_device_class, definition},
      {"ResourceSlice", "resource.k8s.io/v1", "resourceslices", false, decode_resource_slice, definition},
      {"ResourceClaim", "resource.k8s.io/v1", "resourceclaims", true, decode_resource_claim, definition},
      {"ResourceClaimTemplate", "resource.k8s.io/v1", "resourceclaimtemplates", true, decode_resource_claim_template,
       definition},
      {"NodeResourceTopology", "topology.node.k8s.io/v1alpha2", "noderesourcetopologies", false, decode_node_topology,
       definition},
  });
  return all;
}

std::string_view group_of(std::string_view api_version) {
  const std::size_t slash = api_version.find('/');
  return slash == std::string_view::npos ? std::string_view() : api_version.substr(0, slash);
}

std::string qualified_kind(std::string_view kind, std::string_view api_version) {
  const std::string_view group = group_of(api_version);
  return fmt::format("{}{}{}", kind, group.empty() ? "" : ".", group);
}

const Kind* find_kind(std::string_view name, std::string_view api_version) {
  const auto found = std::ranges::find_if(kinds(), [&](const Kind& kind) {
    return kind.name == name && (api_version.empty() || group_of(api_version) == group_of(kind.api_version));
  });
  return found == kinds().end() ? nullptr : &*found;
}

Meta decode_meta(const Field& object, const Kind& kind, std::string_view default_namespace, Pool& pool) {
  const Field metadata = object["metadata"].required();
  metadata.allow({"name", "generateName", "namespace", "labels", "annotations", "uid", "resourceVersion", "generation",
                  "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences",
                  "finalizers", "managedFields", "selfLink"});
  const bool is_generated = metadata["name"].text().empty() && !metadata["generateName"].text().empty();
  const std::string_view namespace_name =
      metadata["namespace"].text().empty() ? default_namespace : metadata["namespace"].text();
  return {.name = is_generated ? "" : metadata["name"].required().string(),
          .namespace_name = std::string(kind.namespaced ? namespace_name : ""),
          .uid = metadata["uid"].string(),
          .labels = pool.labels(decode_labels(metadata["labels"])),
          .owner = pool.owners(decode_owner(metadata["ownerReferences"])),
          .created = decode_time(metadata["creationTimestamp"]),
          .terminating = decode_time(metadata["deletionTimestamp"]) != not_yet};
}

Object decode(const Field& object, const Kind& kind, std::string_view default_namespace, Pool& pool) {
  return kind.decode_body(object, decode_meta(object, kind, default_namespace, pool), pool);
}

}  // namespace berth::api
