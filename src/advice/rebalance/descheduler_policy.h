#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sim/workload_name.h"

/// What a rebalancing is asked to do, by flags or by a DeschedulerPolicy.
namespace berth::rebalance {

/// In the order in which they are pursued.
enum class Goal : std::uint8_t { taints, node_affinity, pod_affinity, spread, fit, relieve, empty };

inline constexpr auto goal_names =
    std::to_array<std::string_view>({"taints", "node-affinity", "pod-affinity", "spread", "fit", "relieve", "empty"});

constexpr bool is_repair(Goal goal) { return goal <= Goal::spread; }

/// When a pod's replacement is started before the pod is evicted.
enum class Surge : std::uint8_t { never, when_needed, always };

/// When a node is cordoned in order to empty it.
enum class Cordons : std::uint8_t { never, unless_packed, always };

/// Which pods may be moved, among those that can be.
struct PodFilter {
  std::vector<std::string> namespaces;  ///< Empty for all.
  std::vector<std::string> excluded_namespaces;
  api::Selector labels;
  api::Selector namespace_labels;
  bool spares_local_storage = true;
  bool spares_critical = true;
  bool spares_claims = false;
  bool spares_devices = false;
  bool spares_unbudgeted = false;
  std::optional<std::int32_t> spared_priority;  ///< And above.
  std::int64_t least_replicas = 0;
  std::int64_t least_age = 0;  ///< In seconds.
};

/// Shares of a node, by resource.
using Thresholds = std::map<std::string, double>;

struct Strategy {
  Goal goal{};
  PodFilter reach;

  // For taints. Each is "key" or "key=value".
  std::vector<std::string> taints;  ///< Empty for all that do not tell of a node's condition.
  std::vector<std::string> excluded_taints;

  bool mends_hard = true;   ///< Spread that is DoNotSchedule.
  bool mends_soft = false;  ///< Spread that is ScheduleAnyway, or taints that are PreferNoSchedule.

  // For relieving and emptying.
  Thresholds low;   ///< A node is little used while all its shares are within these.
  Thresholds high;  ///< It is hot while any is above its own here.
  bool by_load = false;
  bool is_from_mean = false;            ///< The thresholds are distances from the mean of the nodes.
  std::size_t tolerated_low_nodes = 0;  ///< It acts only where more nodes than this are little used.
  std::size_t most_per_node = SIZE_MAX;

  // For emptying.
  Cordons cordons = Cordons::never;
  std::set<std::string> nodes;  ///< If there are any, these are emptied, however full they are.
};

struct DeschedulerPolicy {
  std::vector<Strategy> strategies;
  PodFilter evictor;    ///< That of a policy's first profile, for a goal that the policy does not have.
  api::Selector nodes;  ///< Those that pods may be taken from.
  std::size_t most_moves = SIZE_MAX;
  std::size_t most_per_node = SIZE_MAX;
  std::size_t most_per_namespace = SIZE_MAX;
  std::vector<std::string> unsupported;  ///< What the policy asks for and berth does not do.
  Surge surge = Surge::when_needed;

  bool spares_unbound = true;  ///< Pods that only a plan has placed cannot be evicted.
  api::Time now = 0;
  std::string to_fit;                                 ///< The pod or workload that the goal `fit` is for,
  std::string namespace_name;                         ///< and where to look for it.
  std::optional<std::multiset<std::string>> only;     ///< If set, no other pod is moved.
  std::optional<std::set<std::string>> only_cordons;  ///< If set, these nodes have been chosen for cordoning.
  std::set<WorkloadName> distrusted;                  ///< Their pods have not landed where a plan said.
};

}  // namespace berth::rebalance
