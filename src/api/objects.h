#pragma once

#include <any>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "api/kube_version.h"
#include "api/meta.h"
#include "api/pod.h"

/// The Kubernetes objects that bear on scheduling, each with only the fields that berth reads.
namespace berth::api {

struct Image {
  std::vector<std::string> names;
  std::int64_t size = 0;

  bool operator==(const Image&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Image& image) {
    return H::combine(std::move(state), image.names, image.size);
  }
};

inline constexpr std::string_view hami_devices_annotation = "hami.io/node-nvidia-register";
inline constexpr auto node_annotations = std::to_array<std::string_view>({"berth.dev/load", hami_devices_annotation});

struct Node {
  Meta meta;
  bool unschedulable = false;
  std::vector<Taint> taints;
  ResourceList allocatable;
  std::vector<Shared<Image>> images;
  Quantity cpu_capacity;  ///< Zero where it states none, as is the next.
  Quantity memory_capacity;
  Labels annotations;                ///< Those of node_annotations, for plugins.
  std::optional<bool> is_ready;      ///< Missing without a Ready condition. Scheduling goes by the taints alone.
  bool scale_down_disabled = false;  ///< By the cluster autoscaler's annotation.
  bool do_not_disrupt = false;       ///< By Karpenter's, which forbids replacing it too.
  std::optional<KubeVersion> kubelet_version;
  std::vector<std::string> declared_features;

  /// Whether an annotation forbids scaling it down.
  [[nodiscard]] bool is_kept() const { return scale_down_disabled || do_not_disrupt; }
  bool operator==(const Node&) const = default;
};

/// The optional members are its annotations for PodNodeSelector and PodTolerationRestriction.
struct Namespace {
  Meta meta;
  std::optional<Labels> node_selector;
  std::optional<Tolerations> default_tolerations;
  std::optional<Tolerations> allowed_tolerations;
};

struct Service {
  Meta meta;
  Labels selector;
};

struct PriorityClass {
  Meta meta;
  std::int32_t value = 0;
  bool global_default = false;
  bool may_preempt = true;
};

struct RuntimeClass {
  Meta meta;
  ResourceList overhead;
  Labels node_selector;
  Tolerations tolerations;
};

struct LimitRange {
  struct Item {
    bool per_container = true;  ///< Otherwise it bounds the pod's total.
    ResourceList min;
    ResourceList max;
    ResourceList default_limits;
    ResourceList default_requests;
    ResourceList max_ratio;  ///< Of a limit to its request.
  };

  Meta meta;
  std::vector<Item> items;
  std::optional<Quantity> least_storage;  ///< That a claim may ask for.
  std::optional<Quantity> most_storage;
};

struct ResourceQuota {
  Meta meta;
  ResourceList hard;
  ResourceList used;  ///< As its status has it.
  Selector scopes;    ///< Over the names of scopes, of which only PriorityClass and VolumeAttributesClass have a value.
};

/// A count of pods, or a percentage of some total.
struct IntOrPercent {
  std::int64_t value = 0;
  bool percent = false;

  [[nodiscard]] std::int64_t rounded_up(std::int64_t total) const {
    return percent ? ((value * total) + 99) / 100 : value;
  }
  [[nodiscard]] std::int64_t rounded_down(std::int64_t total) const { return percent ? value * total / 100 : value; }
  bool operator==(const IntOrPercent&) const = default;
};

struct DisruptionBudget {
  Meta meta;
  std::optional<Selector> selector;
  std::optional<IntOrPercent> min_available;
  std::optional<IntOrPercent> max_unavailable;
  std::optional<std::int64_t> disruptions_allowed;  ///< Missing where it has no status.
  std::vector<std::string> disrupted_pods;
  std::int64_t shortfall = 0;          ///< How many more healthy pods it asks for than there are.
  bool always_evicts_unready = false;  ///< Otherwise such a pod may go only while there is no shortfall.
};

/// Stands for all of a template's fields but its labels, so that a change to env or args can be seen.
struct TemplateDigest {
  std::uint64_t value = 0;
  std::uint64_t known_bits = 0;  ///< A snapshot keeps only a few.

  /// As far as both are known.
  bool operator==(const TemplateDigest& other) const {
    return ((value ^ other.value) & known_bits & other.known_bits) == 0;
  }
};

struct PodTemplate {
  Shared<Labels> labels;
  Shared<PodSpec> spec;
  std::string node_name;
  EvictionBlockers eviction_blockers;
  TemplateDigest digest;
  std::string restarted_at;  ///< The annotation of kubectl rollout restart, which applying a manifest leaves alone.

  bool operator==(const PodTemplate&) const = default;
};

/// What a Job's status says.
struct JobRun {
  Time started = not_yet;
  Time ended = not_yet;  ///< Whether it completed or failed.
  std::int32_t failed_pods = 0;
  std::int32_t succeeded_pods = 0;
};

enum class UpdateStrategy : std::uint8_t {
  rolling,
  recreate,
  on_delete,
  blue_green,  ///< All the old pods stay until all the new ones are ready.
  in_steps,    ///< Rolling, but no old pod goes while a new one is not ready.
};

struct Part;

/// Any of the kinds that make pods from a template. A CronJob stands for one run of its Job.
struct Workload {
  Meta meta;
  WorkloadKind kind = WorkloadKind::other;
  Selector selector;
  PodTemplate pod;
  std::int64_t replicas = 1;                ///< For a Job, the pods that run at once. A DaemonSet does not use it.
  std::optional<std::int32_t> completions;  ///< Of a Job.
  bool states_replicas = true;
  bool paused = false;     ///< A Deployment that scales but does not roll.
  bool restarted = false;  ///< It is to roll whether or not its template has changed.
  bool finished = false;   ///< A Job that has completed or failed.
  /// The pods that its status shows, if its controller has written one and all of them are ready.
  std::optional<std::int64_t> settled_replicas;
  bool has_status = false;
  bool is_rolled_out = false;   ///< Its status shows that all its pods are of its template.
  bool is_short = false;        ///< Its status shows that its controller has made fewer pods than it wants.
  std::string replica_failure;  ///< The message of that condition: why the API server refuses its pods.
  UpdateStrategy strategy = UpdateStrategy::rolling;
  IntOrPercent max_surge;
  IntOrPercent max_unavailable;
  bool ordered = false;             ///< A StatefulSet that waits for each pod before it makes the next.
  bool indexed = false;             ///< A Job whose pods carry their index.
  bool has_failure_policy = false;  ///< A Job with a podFailurePolicy.
  std::int64_t first_ordinal = 0;   ///< Of a StatefulSet.
  std::int64_t partition = 0;       ///< A StatefulSet's update spares this many of its first pods.
  std::vector<std::pair<std::string, ClaimSpec>> claim_templates;  ///< Of a StatefulSet, by name.
  std::string update_revision;  ///< Of a StatefulSet: the controller-revision-hash of its template's pods.
  JobRun run;
  Labels autoscaler_flags;  ///< Of a Deployment that runs the cluster autoscaler.
  Shared<Labels> queue_labels;
  bool awaits_queue = false;         ///< It is suspended until Kueue admits it, and `replicas` are those it then has.
  std::shared_ptr<const Part> part;  ///< Null unless it is a part of a custom resource.

  /// Whether a rollout gives up no old pod before a new one is ready.
  [[nodiscard]] bool must_surge() const {
    return kind == WorkloadKind::deployment && strategy == UpdateStrategy::rolling && max_surge.value > 0 &&
           max_unavailable.rounded_down(replicas) == 0;
  }
};

/// An object of a kind that a plugin brings. Its type has a `meta`, and a static `kind` with the kind's name.
struct CustomObject {
  template <typename T>
    requires std::same_as<decltype(T::kind), const std::string_view>
  CustomObject(T object)  // NOLINT(google-explicit-constructor): it converts to an Object as the core types do.
      : meta(object.meta), kind(T::kind), value(std::move(object)) {}

  /// Null if it is of another type.
  template <typename T>
  [[nodiscard]] const T* as() const {
    return std::any_cast<T>(&value);
  }

  Meta meta;
  std::string_view kind;
  std::any value;
};

using Object = std::variant<Pod, Node, Namespace, Service, PriorityClass, RuntimeClass, LimitRange, ResourceQuota,
                            DisruptionBudget, PersistentVolumeClaim, PersistentVolume, StorageClass, CsiNode, CsiDriver,
                            StorageCapacity, VolumeAttachment, Workload, CustomObject>;

/// As std::get_if, for the types in a CustomObject.
template <typename T>
const T* get_custom(const Object& object) {
  const auto* custom = std::get_if<CustomObject>(&object);
  return custom != nullptr ? custom->as<T>() : nullptr;
}

const Meta& meta_of(const Object& object);
std::string_view kind_name(WorkloadKind kind);
std::string_view kind_name(const Object& object);
Owner owner_reference(WorkloadKind kind, std::string name);

}  // namespace berth::api
