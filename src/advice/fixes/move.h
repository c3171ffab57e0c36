#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "scheduler/explanation.h"
#include "scheduler/scheduler.h"
#include "sim/node_changes.h"
#include "sim/simulated_cluster.h"

namespace berth {

namespace action {

struct EditPod {
  std::function<void(api::PodSpec&)> edit;
};

struct LabelNode {
  std::string node;
  std::string key;
  std::optional<std::string> value;  ///< Missing to remove the label.
};

struct Uncordon {
  std::string node;
};

struct AddNode {
  std::string model;
  std::string name;
};

/// A way in which the node that is added differs from its model.
struct ShapeNode {
  std::string node;
  NodeEdit edit;
};

struct DeletePod {
  std::string namespace_name;
  std::string name;
};

/// A rollout gives up an old pod before it makes a new one.
struct GiveWay {
  std::string old_pod;
  std::size_t max_unavailable = 1;
  std::optional<EditPod> edit;  ///< What starts the rollout, if none is under way.
};

/// The pods are of an earlier template, and their controller makes them again from the one that it has now.
struct RenewPods {
  WorkloadName controller;
};

struct CreateClaim {
  api::PersistentVolumeClaim claim;
};

/// A local volume that suits a claim, on the node with this hostname label.
struct CreateVolume {
  api::PersistentVolumeClaim claim;
  std::string host;

  [[nodiscard]] std::string name() const { return claim.meta.namespace_name + "-" + claim.meta.name; }
};

/// A claim whose volume is out of reach is deleted, and this one is made in its place.
struct RenewClaim {
  api::PersistentVolumeClaim claim;
};

// These two are whole fixes. See workload_fixes.h.

struct ScaleDown {
  WorkloadName workload;
  std::int64_t replicas = 0;
};

/// Each node in turn is cordoned, drained of some pods, and uncordoned.
struct MovePods {
  struct Moved {
    std::string pod;
    std::string from;
    std::string to;
  };

  std::vector<std::string> nodes;
  std::vector<Moved> moves;
};

}  // namespace action

using Action = std::variant<action::EditPod, action::LabelNode, action::Uncordon, action::AddNode, action::ShapeNode,
                            action::DeletePod, action::GiveWay, action::RenewPods, action::CreateClaim,
                            action::CreateVolume, action::RenewClaim, action::ScaleDown, action::MovePods>;

/// One small change that may help a pod.
struct Move {
  /// A move of this cost or more is one that can hurt other pods or the cluster itself.
  static constexpr int harmful = 100;

  std::string_view kind;  ///< Of fixes that are made of the same kinds of move, only the cheapest is shown.
  int cost;               ///< From 1, for mending a slip, to about 10.
  std::string words;
  Action action;
  std::string_view caveat;

  // For a move that lowers a request:
  std::int64_t room = 0;                                          ///< What it is lowered to fit.
  std::function<std::optional<Move>(std::int64_t room)> resized;  ///< The same move for another figure.
};

/// A pod that one node refuses.
struct RefusedPod {
  const ClusterState& cluster;
  const PodRecord& pod;
  const api::PodSpec& written;  ///< What is only in the pod, and not here, came from admission and cannot be edited.
  NodeId node;
  bool is_node_new;
  const Refusal& refusal;
};

inline constexpr std::int32_t strongest_preference = 100;

inline const api::Node& node_of(const RefusedPod& refused) { return refused.cluster.nodes()[refused.node]; }
/// Whether it is the taint of a control-plane node, or of one in trouble.
bool guards_the_cluster(const api::Taint& taint);

/// The moves that may lift this one refusal. None is known to help until it has been tried.
std::vector<Move> moves_against(const RefusedPod& refused);
std::vector<Move> moves_against_cordon(const RefusedPod& refused);
std::vector<Move> moves_against_taint(const RefusedPod& refused);
std::vector<Move> moves_against_node_rules(const RefusedPod& refused);
std::vector<Move> moves_against_spread(const RefusedPod& refused);
std::vector<Move> moves_against_pod_terms(const RefusedPod& refused);
std::vector<Move> moves_against_ports(const RefusedPod& refused);
std::vector<Move> moves_against_volume_users(const RefusedPod& refused);
std::vector<Move> moves_against_shortfall(const RefusedPod& refused);
std::vector<Move> moves_against_volumes(const RefusedPod& refused);
std::vector<Move> moves_against_expression(const RefusedPod& refused);
std::vector<Move> moves_against_pin(const RefusedPod& refused);

/// Appends the move that gives the node this label or, with no value, takes it off, where that can be done.
void add_label_move(const RefusedPod& refused, const std::string& key, const std::optional<std::string>& value,
                    std::vector<Move>& moves);
/// Appends, for each term that the refusal would take, a label that brings the node a step nearer to it.
void add_wanted_labels(const RefusedPod& refused, std::vector<Move>& moves);

/// The same for a pod that is held before any node is looked at.
std::vector<Move> moves_against_hold(const Scheduler& scheduler, const api::Pod& pod);

/// For the new pod of a Deployment or a DaemonSet: nothing unless an old one could leave for it.
std::optional<Move> move_to_give_way(const SimulatedCluster& simulated, PodId pod);

/// For a Deployment's pod that its running siblings keep away. They do so until they too have been replaced.
std::optional<Move> move_to_share_domains(const SimulatedCluster& simulated, PodId pod, const api::PodSpec& written);

/// Nothing unless the pod is of an earlier template than its controller has now.
std::optional<Move> move_to_renew(const SimulatedCluster& simulated, PodId pod);

Move move_to_add_node(const ClusterState& cluster, NodeId model);

/// An action that edits one part of the pod's spec.
template <typename Part, typename Edit>
action::EditPod editing(Shared<Part> api::PodSpec::* part, const Edit& edit) {
  return {[part, edit](api::PodSpec& spec) { revise(spec.*part, edit); }};
}

}  // namespace berth
