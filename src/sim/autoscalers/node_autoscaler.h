#pragma once

#include <expected>
#include <functional>
#include <span>

#include "api/manifest.h"
#include "base/interface.h"
#include "sim/autoscalers/fleet/fleet.h"

namespace berth::scaling {

/// Why a pool has no node for a Pending pod.
struct NoScaleUp {
  std::string pod;
  std::string pool;
  std::string reason;
  bool is_lasting = true;  ///< Otherwise it may pass, or berth does not know all that the pool can launch.
};

/// One run of kubectl.
struct Command {
  std::vector<std::string> arguments;
  std::string input;
};

struct Remedy {
  std::string summary;  ///< It begins with a verb. Two remedies with one summary are the same.
  std::vector<Command> commands;
  std::function<void()> apply;  ///< Does the same to the simulated cluster. A Transaction can undo it.
};

/// Why a node stays.
struct Obstacle {
  std::string message;
  std::optional<Remedy> remedy;
};

/// What a report says of a node that comes or goes.
struct NodeSummary {
  std::string name;
  std::string pool;
  std::string zone;
  std::string instance_type;
  std::string capacity_type;
  std::optional<double> price;
  std::size_t pods = 0;  ///< Not counting those of DaemonSets.
};

/// Nodes that have gone together.
struct Removal {
  std::vector<NodeSummary> nodes;
  std::vector<NodeSummary> replacements;
  std::vector<PodId> moved;
};

/// Adds and removes the nodes of its pools, by its own rules. A Transaction can undo all that it does.
class NodeAutoscaler : public Interface {
 public:
  /// For the start of a sentence.
  [[nodiscard]] virtual std::string_view name() const = 0;

  /// The nodes that the real one has asked for, and that have yet to join.
  virtual std::vector<Launch> under_way() = 0;
  /// The nodes that it would ask for on seeing these pods, which have none. It changes nothing.
  virtual std::vector<Launch> scale_up(std::span<const PodId> pending) = 0;
  /// For a pod that scale_up() has left out. Nothing if the pool is not to blame.
  virtual std::optional<NoScaleUp> why_not(PodId pod, std::size_t pool) = 0;

  /// The nodes that it would think of removing, in the order in which it tries them.
  virtual std::vector<NodeId> candidates() = 0;
  /// All that keeps it from even trying to remove one of its nodes.
  virtual std::vector<Obstacle> obstacles(NodeId node) = 0;
  /// Requires a node with no obstacles. It changes nothing if it fails.
  virtual std::expected<Removal, Obstacle> remove(NodeId node, bool may_replace) = 0;
  /// Replaces several of these candidates with one node or none, if it does such a thing and finds some.
  virtual std::optional<Removal> merge(std::span<const NodeId> /*candidates*/) { return std::nullopt; }
  /// What else delays the removal of a node, in sentences.
  virtual std::vector<std::string> delays(NodeId node) = 0;
};

/// One line of registry.def.
struct AutoscalerRegistration {
  std::span<const api::Kind> kinds;
  /// Adds its pools to the fleet. Null if the input has none.
  std::unique_ptr<NodeAutoscaler> (*make)(SimulatedCluster& cluster, api::Input& input) = nullptr;
};

}  // namespace berth::scaling
