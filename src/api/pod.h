#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "api/placement.h"
#include "api/quantity.h"
#include "api/storage.h"
#include "api/taint.h"
#include "base/hash.h"
#include "base/shared.h"
#include "base/stable_hash.h"

namespace berth::api {

inline constexpr std::string_view default_scheduler = "default-scheduler";

/// An entry of a pod's resourceClaims. It has one of the last two.
struct PodClaim {
  std::string name;
  std::string claim;
  std::string template_name;

  bool operator==(const PodClaim&) const = default;
};

enum class Protocol : std::uint8_t { tcp, udp, sctp };

struct Port {
  Protocol protocol = Protocol::tcp;
  std::int32_t host_port = 0;
  std::int32_t container_port = 0;
  std::uint32_t position = 0;  ///< Among all the ports of its container.
  std::string host_ip;         ///< Empty for every address.

  bool operator==(const Port&) const = default;
};

enum class ContainerRole : std::uint8_t { init, sidecar, main };

struct Container {
  ContainerRole role = ContainerRole::main;
  std::string name;
  std::string image;
  ResourceList requests;
  ResourceList limits;
  std::optional<ResourceList> granted;  ///< What the kubelet reports, which differs while a resize is under way.
  std::vector<Port> ports;              ///< Only those that can take a port of the host.

  bool operator==(const Container&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Container& c) {
    return H::combine(std::move(state), c.role, c.name, c.image, c.requests, c.limits, hashable(c.granted),
                      c.ports.size());
  }
};

inline constexpr std::string_view restart_all_containers_feature = "RestartAllContainersOnContainerExits";

/// All that decides what a pod takes from its node.
struct Containers {
  std::vector<Container> list;  ///< Init containers and sidecars in their order, then the main ones.
  ResourceList pod_requests;
  ResourceList pod_limits;
  std::optional<ResourceList> pod_granted;  ///< As a container's `granted`, for `pod_requests`.
  ResourceList overhead;
  bool host_network = false;
  bool resize_infeasible = false;
  bool has_deadline = false;                ///< It has activeDeadlineSeconds, by which a quota's scope goes.
  std::string os;                           ///< The kubelet goes by it, and the scheduler does not.
  std::string declined_mesh;                ///< It asks for no sidecars whose names begin with this.
  std::vector<std::string> mounted_images;  ///< Those of its image volumes.
  std::vector<std::string> node_features;   ///< Those that its node must declare.

  bool operator==(const Containers&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Containers& c) {
    return H::combine(std::move(state), c.list, c.pod_requests, c.pod_limits, c.overhead);
  }
};

/// Asks that all of a gang's nodes have one value of a label.
struct GangDomain {
  std::string key;  ///< Empty if nothing is asked.
  bool is_required = false;

  bool operator==(const GangDomain&) const = default;
};

/// What a pod says of its gang, other than by scheduler-plugins' label.
struct GangSpec {
  enum class Spelling : std::uint8_t { none, own, kueue, leader_worker_set };

  /// The qualified_group() of a PodGroup of Volcano's or of Kubernetes' own, or "kind/name" for a job that is a gang.
  std::string group;
  bool is_native = false;  ///< It is Kubernetes' own.
  std::int64_t size = 0;   ///< How many must start together, where no PodGroup says so.
  GangDomain domain;
  Spelling spelling = Spelling::none;  ///< Of the annotation that asks for the domain.
  // The rest is for Kueue.
  std::string pod_set_group;
  std::int64_t queued_together = 0;  ///< How many pods its pod group must have before that is admitted.
  std::string pinned_label;          ///< Kueue has put it in the node selector of this pod, and not of a successor.
  bool is_unconstrained = false;
  bool has_slices = false;

  bool operator==(const GangSpec&) const = default;
};

/// Several projects have a PodGroup, and each may have one of this name.
inline std::string qualified_group(std::string_view name, bool is_native) {
  return name.empty() ? "" : std::string(name) + (is_native ? " (scheduling.k8s.io)" : " (scheduling.volcano.sh)");
}

/// A part of each of some GPUs, as KAI's annotations ask for it. It has one of the first two, or neither.
struct GpuShare {
  std::int64_t thousandths = 0;
  std::int64_t mebibytes = 0;
  std::int64_t devices = 1;
  bool chooses_devices = false;  ///< By one of HAMi's annotations.

  explicit operator bool() const { return thousandths > 0 || mebibytes > 0; }
  bool operator==(const GpuShare&) const = default;
};

/// Who schedules a pod, when, and ahead of whom.
struct SchedulingSpec {
  std::string scheduler_name{default_scheduler};
  std::string priority_class;
  std::string runtime_class;
  std::optional<std::int32_t> priority;
  std::optional<bool> may_preempt;
  std::vector<std::string> gates;
  std::vector<PodClaim> claims;
  /// Needs that berth cannot judge, in words. They keep the pod Pending.
  std::vector<std::string> unsupported_needs;
  GangSpec gang;
  GpuShare gpu_share;
  std::string queue_hold;  ///< Why a simulated queue has not admitted the pod. Empty if none holds it.

  bool operator==(const SchedulingSpec&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const SchedulingSpec& h) {
    return H::combine(std::move(state), h.scheduler_name, h.priority_class, h.priority, h.gates, h.unsupported_needs,
                      h.gang.group, h.gpu_share.thousandths, h.gpu_share.mebibytes, h.queue_hold);
  }
};

namespace annotation {
inline constexpr std::string_view require = "berth.dev/require";
inline constexpr std::string_view prefer = "berth.dev/prefer";
inline constexpr std::string_view topology = "berth.dev/topology";
inline constexpr std::string_view near = "berth.dev/near";
inline constexpr std::string_view required_topology = "berth.dev/required-topology";
inline constexpr std::string_view preferred_topology = "berth.dev/preferred-topology";
inline constexpr std::string_view exclusive_topology = "leaderworkerset.sigs.k8s.io/exclusive-topology";
}  // namespace annotation

/// The annotations that a SchedulingPolicy may let a pod use in place of fields.
enum class Hint : std::uint8_t { affinity, taints, priority, topology };
inline constexpr auto hint_annotations =
    std::to_array<std::string_view>({"io.kubernetes.cri-o.scheduler/affinity", "io.kubernetes.cri-o.scheduler/taints",
                                     "io.containerd.scheduler/priority", "io.containerd.scheduler/topology"});

/// What a pod asks for in those annotations, as it was written. The plugins make sense of it.
struct PodAnnotations {
  std::string require;
  std::string prefer;
  std::string topology;
  std::string near;
  std::array<std::string, hint_annotations.size()> hints;  ///< These are for admission alone.

  bool operator==(const PodAnnotations&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const PodAnnotations& d) {
    return H::combine(std::move(state), d.require, d.prefer, d.topology, d.near, d.hints);
  }
};

/// Its parts are shared separately: pods that differ in one mostly agree in the others, and so share their caches.
struct PodSpec {
  Shared<Containers> containers;
  Shared<NodeRules> node_rules;
  Shared<Tolerations> tolerations;
  Shared<PodTerms> pod_terms;
  Shared<SpreadConstraints> spread;
  Shared<PodVolumes> volumes;
  Shared<SchedulingSpec> handling;
  Shared<PodAnnotations> directives;

  bool operator==(const PodSpec&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const PodSpec& s) {
    return H::combine(std::move(state), s.containers, s.node_rules, s.tolerations, s.pod_terms, s.spread, s.volumes,
                      s.handling, s.directives);
  }
};

inline void add_unsupported_need(Shared<PodSpec>& spec, const std::string& need) {
  revise(spec, [&](PodSpec& revised) {
    revise(revised.handling, [&](SchedulingSpec& handling) { handling.unsupported_needs.push_back(need); });
  });
}

/// Enough to tell whether a condition would change, without keeping its text for every pod.
constexpr std::uint64_t verdict_digest(std::string_view reason, std::string_view message) {
  return stable_hash(stable_hash(0, reason), message) | 1U;
}

struct PodStatus {
  std::string nominated_node;
  Shared<Labels> claim_names;  ///< Of the claims that were made from templates. Empty for one that is not needed.
  /// The containers whose present or last run ended with OOMKilled.
  Shared<std::vector<std::string>> oom_killed;
  /// Those that may have run out of memory too: they ended by SIGKILL, or the kubelet evicted the pod for memory.
  Shared<std::vector<std::string>> killed;
  Time started = not_yet;
  /// When its last container began to run. It is not_yet while the pod is Pending, and long ago if nothing is said.
  Time running_since = -last_time;
  Time ready_since = not_yet;
  std::int32_t restarts = 0;  ///< Of the container that has had most.
  std::uint64_t verdict = 0;  ///< verdict_digest() of a PodScheduled condition that is False; otherwise zero.
  bool was_admitted = false;  ///< By its kubelet.
  bool finished = false;      ///< Succeeded or Failed: it holds nothing any more.
  bool was_rejected = false;  ///< It has Failed because its kubelet would not admit it.
  bool unready = false;       ///< Its Ready condition is there and not True.
  bool preempted = false;     ///< A scheduler has marked it as a victim.

  bool operator==(const PodStatus&) const = default;
};

/// What speaks against evicting a pod. It bears on no placement, so it is no part of the spec.
struct EvictionBlockers {
  bool has_local_storage = false;  ///< An emptyDir or a hostPath, which no annotation has declared safe to lose.
  bool has_empty_dir = false;      ///< Whatever its annotations say, the data in that goes with the pod.
  bool refuses_eviction = false;   ///< By an annotation of the descheduler's, the cluster autoscaler's or Karpenter's.
  bool do_not_disrupt = false;     ///< By Karpenter's, which holds up the replacement of its node too.
  bool has_local_disk = false;  ///< Local storage as the cluster autoscaler counts it: an emptyDir in memory is none.
  std::optional<bool> safe_to_evict;   ///< As the cluster autoscaler's annotation says.
  std::int32_t protected_seconds = 0;  ///< Where do-not-disrupt is a duration, which counts from the pod's start.

  bool operator==(const EvictionBlockers&) const = default;
};

struct Pod {
  Meta meta;
  std::string version;  ///< metadata.resourceVersion.
  Shared<PodSpec> spec;
  std::string node_name;
  PodStatus status;
  EvictionBlockers eviction_blockers;
  std::int32_t deletion_cost = 0;
  Shared<std::vector<std::string>> held_gpus;  ///< Their ids, where an annotation has them.

  [[nodiscard]] std::int32_t priority() const { return spec->handling->priority.value_or(0); }
  /// Since when it has been part of its node's load. One that is only assumed there has yet to be.
  [[nodiscard]] Time on_node_since() const { return node_name.empty() ? not_yet : status.running_since; }
  bool operator==(const Pod&) const = default;
};

}  // namespace berth::api
