#pragma once

#include <map>
#include <span>

#include "api/decode/kinds.h"
#include "base/ids.h"

/// Kueue's objects, with the fields that berth reads.
namespace berth::kueue {

/// One resource of one flavor.
struct FlavorResource {
  std::string flavor;
  std::string resource;

  auto operator<=>(const FlavorResource&) const = default;
};

/// In thousandths.
using Usage = std::map<FlavorResource, Wide>;

struct Quota {
  Wide nominal = 0;
  std::optional<Wide> borrowing_limit;
  std::optional<Wide> lending_limit;
};
using Quotas = std::map<FlavorResource, Quota>;

struct ResourceGroup {
  std::vector<std::string> resources;
  std::vector<std::string> flavors;
};

enum class Preempts : std::uint8_t { never, lower_priority, lower_or_newer, any };

struct ClusterQueue {
  static constexpr std::string_view kind = "ClusterQueue";

  api::Meta meta;
  std::string cohort;
  std::vector<ResourceGroup> groups;
  Quotas quotas;
  std::optional<api::Selector> namespaces;  ///< Without one it admits from none.
  bool is_strict_fifo = false;
  bool is_stopped = false;
  bool tries_next_before_borrowing = false;
  bool tries_next_before_preempting = true;
  bool prefers_preemption = false;
  Preempts within_queue = Preempts::never;
  Preempts within_cohort = Preempts::never;
  std::optional<std::int32_t> highest_victim_when_borrowing;  ///< Nothing if it then preempts none of another queue.
  std::string why_not_judged;
};

struct Cohort {
  static constexpr std::string_view kind = "Cohort";

  api::Meta meta;
  std::string parent;
  Quotas quotas;
};

struct LocalQueue {
  static constexpr std::string_view kind = "LocalQueue";

  api::Meta meta;
  std::string cluster_queue;
  bool is_stopped = false;
};

struct ResourceFlavor {
  static constexpr std::string_view kind = "ResourceFlavor";

  api::Meta meta;
  api::Labels node_labels;
  std::vector<api::Taint> node_taints;
  api::Tolerations tolerations;
  std::string topology;
};

struct TopologyLevels {
  static constexpr std::string_view kind = "Topology";

  api::Meta meta;
  std::vector<std::string> labels;  ///< The widest first.
};

struct WorkloadPriorityClass {
  static constexpr std::string_view kind = "WorkloadPriorityClass";

  api::Meta meta;
  std::int32_t value = 0;
};

/// Pods that are alike, and get the same flavors.
struct PodSet {
  Shared<api::PodSpec> spec;
  std::int64_t count = 0;
  std::vector<PodId> pods;  ///< Those that the simulation has.
};

struct Workload {
  static constexpr std::string_view kind = "Workload";

  api::Meta meta;
  std::vector<std::string> pods;  ///< The names of those that own it.
  api::Owner job;                 ///< Any other owner.
  std::string queue;
  std::int32_t priority = 0;
  bool is_active = true;
  bool is_finished = false;
  std::vector<PodSet> pod_sets;
  std::string cluster_queue;  ///< Empty unless it has reserved quota.
  Usage usage;
  api::Time reserved = api::not_yet;
};

std::span<const api::Kind> kinds();

}  // namespace berth::kueue
