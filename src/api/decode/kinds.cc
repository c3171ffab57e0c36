#include "api/decode/kinds.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "api/decode/admission.h"
#include "api/decode/annotations.h"
#include "api/decode/gangs_and_shares.h"
#include "api/decode/pod.h"
#include "api/decode/storage.h"
#include "api/decode/values.h"
#include "api/decode/workload.h"
#include "api/resources.h"
#include "base/text.h"

namespace berth::api {
namespace {

Owner decode_owner(const Field& references) {
  for (const Field reference : references.items()) {
    if (!reference["controller"].boolean()) {
      continue;
    }
    Owner owner{.kind_name = reference["kind"].string(), .name = reference["name"].string()};
    if (core_kinds().find(owner.kind_name, reference["apiVersion"].text()) != nullptr) {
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
  std::string version = object["metadata"]["resourceVersion"].string();
  Pool::PodParts parts = pool.pod_parts(object, [&pool](const Field& pod) {
    return Pool::PodParts{.spec = pool.specs(decode_pod_spec(pod, pool)),
                          .eviction_blockers = decode_eviction_blockers(pod),
                          .deletion_cost = decode_deletion_cost(pod["metadata"]["annotations"]),
                          .held_gpus = Shared(decode_held_gpus(pod["metadata"]["annotations"]))};
  });
  return Pod{.meta = std::move(meta),
             .version = std::move(version),
             .spec = std::move(parts.spec),
             .node_name = object["spec"]["nodeName"].string(),
             .status = decode_pod_status(object["status"]),
             .eviction_blockers = parts.eviction_blockers,
             .deletion_cost = parts.deletion_cost,
             .held_gpus = std::move(parts.held_gpus)};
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
  Labels annotations;
  for (const std::string_view key : node_annotations) {
    if (const std::string_view value = object["metadata"]["annotations"][key].text(); !value.empty()) {
      annotations[key] = value;
    }
  }
  return Node{.meta = std::move(meta),
              .unschedulable = spec["unschedulable"].boolean(),
              .taints = spec["taints"].list(decode_taint),
              .allocatable = decode_resource_list(status["allocatable"] ? status["allocatable"] : status["capacity"]),
              .images = status["images"].list(decode_image),
              .cpu_capacity = decode_quantity(status["capacity"]["cpu"]),
              .memory_capacity = decode_quantity(status["capacity"]["memory"]),
              .annotations = std::move(annotations),
              .is_ready = ready.type() == Document::Type::string ? std::optional(ready.text() == "True") : std::nullopt,
              .scale_down_disabled = is_true("cluster-autoscaler.kubernetes.io/scale-down-disabled"),
              .do_not_disrupt = is_true(do_not_disrupt_annotation),
              .kubelet_version = KubeVersion::parse(status["nodeInfo"]["kubeletVersion"].scalar()),
              .declared_features = status["declaredFeatures"].strings()};
}

void make_pod_safe(Object& object, const FieldError& problem) {
  add_unsupported_need(std::get<Pod>(object).spec, fmt::format("{} ({})", problem.field, problem.cause));
  revise(std::get<Pod>(object).spec, [&](PodSpec& spec) {
    if (problem.field.contains("esources") || problem.field.contains("overhead")) {
      // What it holds is unknown, so it is taken to hold all of its node.
      revise(spec.containers, [](Containers& containers) {
        for (const std::string_view name : {cpu, memory, ephemeral_storage}) {
          containers.overhead[name] = Quantity::from_units(std::numeric_limits<std::int64_t>::max());
        }
      });
    }
  });
}

void make_node_safe(Object& object, const FieldError& /*problem*/) { std::get<Node>(object).allocatable = {}; }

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

Object decode_budget(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field spec = object["spec"];
  const Field status = object["status"];
  DisruptionBudget budget{.meta = std::move(meta),
                          .selector = decode_selector(spec["selector"]),
                          .min_available = decode_int_or_percent(spec["minAvailable"]),
                          .max_unavailable = decode_int_or_percent(spec["maxUnavailable"]),
                          .disruptions_allowed = status["disruptionsAllowed"].int32(),
                          .shortfall = std::max(0, status["desiredHealthy"].int32(0).value_or(0) -
                                                       status["currentHealthy"].int32(0).value_or(0)),
                          .always_evicts_unready = spec["unhealthyPodEvictionPolicy"].text() == "AlwaysAllow"};
  // kubectl create --dry-run prints a status of zeros, which no controller has written.
  if (budget.meta.uid.empty() && status["expectedPods"].int32(0) == 0 && status["desiredHealthy"].int32(0) == 0 &&
      budget.disruptions_allowed == 0 && !status["observedGeneration"]) {
    budget.disruptions_allowed.reset();
  }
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

KindRegistry::KindRegistry() {
  using enum WorkloadKind;
  using enum Kind::Provider;
  static constexpr auto all = std::to_array<Kind>({
      {"Pod", "v1", "pods", true, decode_pod, kubernetes, make_pod_safe},
      {"Node", "v1", "nodes", false, decode_node, kubernetes, make_node_safe},
      {"Namespace", "v1", "namespaces", false, decode_namespace},
      {"Service", "v1", "services", true, decode_service},
      {"LimitRange", "v1", "limitranges", true, decode_limit_range},
      {"ResourceQuota", "v1", "resourcequotas", true, decode_resource_quota},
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
  });
  add(all);
}

void KindRegistry::add(std::span<const Kind> kinds) {
  for (const Kind& kind : kinds) {
    if (find(kind.name, kind.api_version) == nullptr) {
      kinds_.push_back(&kind);
    }
  }
}

const Kind* KindRegistry::find(std::string_view name, std::string_view api_version) const {
  const auto found = std::ranges::find_if(kinds_, [&](const Kind* kind) {
    return kind->name == name && (api_version.empty() || group_of(api_version) == group_of(kind->api_version));
  });
  return found == kinds_.end() ? nullptr : *found;
}

const KindRegistry& core_kinds() {
  static const KindRegistry kinds;
  return kinds;
}

std::string_view group_of(std::string_view api_version) {
  const std::size_t slash = api_version.find('/');
  return slash == std::string_view::npos ? std::string_view() : api_version.substr(0, slash);
}

std::string qualified_kind(std::string_view kind, std::string_view api_version) {
  const std::string_view group = group_of(api_version);
  return fmt::format("{}{}{}", kind, group.empty() ? "" : ".", group);
}

std::optional<NotJudged> set_aside(Object& object, const Kind& kind, const FieldError& problem) {
  if (!problem.is_unknown || kind.make_safe == nullptr) {
    return std::nullopt;
  }
  kind.make_safe(object, problem);
  const Meta& meta = meta_of(object);
  return NotJudged{.object = fmt::format("{}{}{}/{}", meta.namespace_name, kind.namespaced ? "/" : "",
                                         lower_case(kind.name), meta.name),
                   .kind = qualified_kind(kind.name, kind.api_version),
                   .reason = "berth does not know " + problem.to_string()};
}

Meta decode_meta(const Field& object, const Kind& kind, std::string_view default_namespace, Pool& pool) {
  const Field metadata = object["metadata"].required();
  metadata.allow({"name", "generateName", "namespace", "labels", "annotations", "uid", "resourceVersion", "generation",
                  "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences",
                  "finalizers", "managedFields", "selfLink"});
  const bool is_generated = metadata["name"].text().empty() && !metadata["generateName"].text().empty();
  const std::string_view namespace_name =
      metadata["namespace"].text().empty() ? default_namespace : metadata["namespace"].text();
  Meta meta{.name = is_generated ? "" : metadata["name"].required().string(),
            .namespace_name = std::string(kind.namespaced ? namespace_name : ""),
            .uid = metadata["uid"].string()};
  const auto labels_and_owner = [&pool](const Field& field) {
    Shared<Labels> labels = pool.labels(decode_labels(field["labels"]));
    return std::pair(std::move(labels), pool.owners(decode_owner(field["ownerReferences"])));
  };
  std::tie(meta.labels, meta.owner) =
      kind.name == "Pod" ? pool.pod_labels_and_owners(metadata, labels_and_owner) : labels_and_owner(metadata);
  meta.created = decode_time(metadata["creationTimestamp"]);
  meta.terminating = decode_time(metadata["deletionTimestamp"]) != not_yet;
  meta.hook = object.is_applied() || !metadata["uid"] ? decode_hook(metadata["annotations"]) : Hook::none;
  return meta;
}

Object decode(const Field& object, const Kind& kind, std::string_view default_namespace, Pool& pool) {
  return kind.decode(object, decode_meta(object, kind, default_namespace, pool), pool);
}

}  // namespace berth::api
