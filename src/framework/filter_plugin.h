#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/plugin.h"

/// The contracts of a filter, one for each of its jobs. Only FilterPlugin is required. After its filter(), and until
/// the next cycle, the functions that take a tag speak of the same pod and its tests.
namespace berth {

/// One condition that a filter puts to every node.
struct Test {
  std::size_t tag = 0;         ///< The filter's own name for it.
  bool reads_pods = false;     ///< Its outcome can change with the pods on the node.
  bool resolvable = false;     ///< Evicting pods may help a node that fails it.
  bool with_previous = false;  ///< It is reported together with the test before it, rather than only if that passed.
  std::optional<ReasonCode> code;  ///< In place of the one in the plugin's Registration.
};

/// A pod that is imagined on the node in focus, or off it.
struct PodAdjustment {
  PodId id;
  const PodShape& pod;
  int sign;                       ///< 1 to add it, -1 to remove it.
  bool is_nominated_pod = false;  ///< Nominated pods are always taken off again before anything else changes.
};

/// Pods on other nodes, on which a filter's verdict on one node depends. Peers need to know: see
/// serve/peers/rule_scope.h.
struct CrossNodeRule {
  std::shared_ptr<const SelectorCounts> pods;
  std::string topology_key;  ///< Where only those count that share the node's value of this label.
  bool only_repels = false;  ///< A node that passes would also pass with fewer of them.
};

/// A change to one node, or to one of the pods on it.
struct NodeChange {
  NodeId node;
  const PodShape* pod = nullptr;  ///< The one that was placed or has left. Null for a change to the node itself.
  bool has_left = false;

  [[nodiscard]] ClusterEvent event() const {
    if (pod == nullptr) {
      return cluster_event::node;
    }
    return has_left ? cluster_event::pod_left : cluster_event::pod_placed;
  }
};

class FilterPlugin : public virtual Plugin {
 public:
  /// Adds the filter's tests, each with the nodes that pass it.
  virtual void filter(const CycleState& cycle, FilterResults& results) = 0;
  /// kube-scheduler's words for a failed test.
  [[nodiscard]] virtual std::string reason(const CycleState& cycle, std::size_t tag) const = 0;
  /// The names and numbers that decided it on one node.
  [[nodiscard]] virtual std::string detail(const CycleState& cycle, std::size_t tag, NodeId node) const = 0;
};

/// For a filter whose words differ from node to node.
class NodeReasons : public virtual Plugin {
 public:
  [[nodiscard]] virtual std::string reason_on(const CycleState& cycle, NodeId node) const = 0;
};

/// Says when a pod that the filter refused is worth another try. Without it, that is whenever a node changes.
class EnqueueExtensions : public virtual Plugin {
 public:
  /// Beside a change to a node.
  [[nodiscard]] virtual EventSet events_to_register() const { return {}; }
  /// Whether this very change could help a pod that was refused in some earlier cycle. When in doubt it could.
  [[nodiscard]] virtual bool queueing_hint(const ClusterState& /*cluster*/, const PodShape& /*refused*/,
                                           const NodeChange& change) const {
    return change.pod == nullptr || events_to_register().matches(change.event());
  }
};

/// Judges one node with some pods added or removed, for preemption and for nominated pods. A filter needs it if one of
/// its tests reads pods.
class PreFilterExtensions : public virtual Plugin {
 public:
  /// Starts over on `node` as it is.
  virtual void focus(const CycleState& /*cycle*/, NodeId /*node*/) {}
  virtual void adjust(const CycleState& /*cycle*/, const PodAdjustment& /*change*/) {}
  [[nodiscard]] virtual bool passes(std::size_t tag) const = 0;
  /// Removes from `nodes` those that would fail a resolvable test even if they were empty.
  virtual void drop_unresolvable(const CycleState& /*cycle*/, std::size_t /*tag*/, NodeSet& /*nodes*/) const {}
};

/// Protects pods from preemption, in the cycles in which the filter asks to with FilterResults::add_shield().
class VictimShield : public virtual Plugin {
 public:
  /// Removes from one node's `candidates`, or one gang's, those that may not be evicted for this pod. They are in order
  /// of importance.
  virtual void shield(const CycleState& cycle, std::vector<const PodInfo*>& candidates) = 0;
};

/// The facts of a refusal, from which reports and fixes are made.
class RefusalFacts : public virtual Plugin {
 public:
  /// How far the node is from passing, in any unit. Reports show the nearest misses first.
  [[nodiscard]] virtual std::int64_t miss(const CycleState& /*cycle*/, std::size_t /*tag*/, NodeId /*node*/) const {
    return 0;
  }
  /// The resource that the test is about.
  [[nodiscard]] virtual std::optional<ResourceId> resource_of(std::size_t /*tag*/) const { return std::nullopt; }
  /// One of the pods that stand in the way on this node, where the test is about particular pods.
  [[nodiscard]] virtual std::optional<PodId> blocker(const CycleState& /*cycle*/, std::size_t /*tag*/,
                                                     NodeId /*node*/) const {
    return std::nullopt;
  }
  /// Where the test is about a node's labels: terms of which a node would have to match one.
  [[nodiscard]] virtual std::vector<api::NodeTerm> wanted(const CycleState& /*cycle*/, std::size_t /*tag*/) const {
    return {};
  }
};

/// For a filter whose verdict on one node depends on the pods on others.
class CrossNodeRules : public virtual Plugin {
 public:
  /// Appends those of the pod's own rules. It needs no filter() before it.
  virtual void depends_on(const CycleState& cycle, std::vector<CrossNodeRule>& cross_node_rules) = 0;
};

/// A filter in a profile, with those of the other contracts that it implements. The rest are null.
struct EnabledFilter {
  EnabledFilter(std::string_view plugin_name, FilterPlugin* filter, ReasonCode usual_code = ReasonCode::other)
      : name(plugin_name),
        code(usual_code),
        plugin(filter),
        node_reasons(dynamic_cast<NodeReasons*>(filter)),
        enqueue(dynamic_cast<EnqueueExtensions*>(filter)),
        extensions(dynamic_cast<PreFilterExtensions*>(filter)),
        shield(dynamic_cast<VictimShield*>(filter)),
        facts(dynamic_cast<RefusalFacts*>(filter)),
        cross_node(dynamic_cast<CrossNodeRules*>(filter)) {}

  std::string_view name;
  ReasonCode code;
  FilterPlugin* plugin;
  NodeReasons* node_reasons;
  EnqueueExtensions* enqueue;
  PreFilterExtensions* extensions;
  VictimShield* shield;
  RefusalFacts* facts;
  CrossNodeRules* cross_node;
};

}  // namespace berth
