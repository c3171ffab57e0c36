#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "api/features.h"
#include "base/interface.h"
#include "framework/cluster_event.h"
#include "framework/decision.h"
#include "framework/reason_code.h"
#include "framework/scores.h"
#include "state/cluster_state.h"

/// The contracts of the extension points, in the order in which a pod meets them. A plugin is one object that
/// implements one or more. It serves one profile on one ClusterState, from that state's thread, and may keep caches
/// and scratch space; what it decides may depend only on the state, the pod and the seed.
namespace berth {

class FilterResults;
class PodGroupPlugin;
struct ExtenderResult;
struct Profile;

/// What a plugin's factory is given beside its arguments.
struct Handle {
  ClusterState& cluster;  ///< The one that the plugin will serve. It is still empty.
  const api::Features& features;
  std::span<const std::string> extender_resources;  ///< Those that extenders account for.
  bool is_enabled = true;  ///< Otherwise the plugin is in the profile only because none may be without it.
};

/// One attempt to schedule one pod. The state does not change while it is being judged.
struct CycleState {
  const ClusterState& cluster;
  PodId id;
  const PodRecord& pod;
  const PodShape& shape;
  std::uint64_t seed;                               ///< The pod's own, for a choice among equals.
  const ExtenderResult* extender_result = nullptr;  ///< What extenders have said, if they were asked.
  const PodGroupPlugin* groups = nullptr;  ///< Of any profile that schedules gangs, which preemption must reckon with.
  const NodeSet* within = nullptr;         ///< If given, no other node passes.
  const Profile* profile = nullptr;        ///< Null only for a pod that no profile serves, which no plugin sees.
};

class Plugin : public Interface {};

/// An object that a pod cannot be tried without.
struct MissingObject {
  std::string reason;
  std::string_view kind;
  std::string key;  ///< Empty if the pod has yet to name it.
};

class PreEnqueuePlugin : public virtual Plugin {
 public:
  [[nodiscard]] virtual std::optional<MissingObject> awaited(const ClusterState& /*cluster*/,
                                                             const api::Pod& /*pod*/) const {
    return std::nullopt;
  }
  /// Why the pod may not be tried yet, if so.
  [[nodiscard]] virtual std::optional<std::string> hold(const api::Pod& pod) const = 0;
};

/// A place in the queue; the lowest goes first. The first part stands for the priority.
using Rank = std::array<std::int64_t, 4>;

class QueueSortPlugin : public virtual Plugin {
 public:
  [[nodiscard]] virtual Rank rank(const PodRecord& pod) const = 0;
  /// Whether it sorts as PrioritySort does, and so can give way to a plugin that says more.
  [[nodiscard]] virtual bool sorts_by_priority() const { return false; }
};

enum class Flow : std::uint64_t {};

/// Shares out the turns within a priority. The QueueSortPlugin then orders each flow. See FairQueue.
class FairSharePolicy : public virtual Plugin {
 public:
  [[nodiscard]] virtual Flow flow(PodId pod) const = 0;
  /// Changes when pods may have changed their flows.
  [[nodiscard]] virtual std::uint64_t flow_version() const = 0;
  /// Of the pod's flow, as things stand. It is above zero.
  [[nodiscard]] virtual double weight(PodId pod) const = 0;
  /// Told of each turn, before the pod has it.
  virtual void note_turn() = 0;
};

/// The pods that name one PodGroup.
struct PodGroupStatus {
  std::int64_t min_members = 1;
  std::set<PodId> waiting;
  std::set<PodId> placed;  ///< And not terminating.

  /// How many more pods are placed than the group needs; below zero while it is short.
  [[nodiscard]] std::int64_t spare() const { return std::ssize(placed) - min_members; }
};

/// Pods that wait, of which enough must be placed at once or none.
struct Gang {
  std::string name;       ///< For messages.
  std::string_view kind;  ///< Of the object that makes it a gang. A change to one is a reason to try again.
  std::size_t needed = 0;
  std::vector<PodId> members;
  api::GangDomain domain;     ///< Asked only of a gang that has no placed member yet.
  std::size_t followers = 0;  ///< Pods like the first that are made only once it is bound, and need room in its domain.
  std::string refusal;        ///< If not empty, none is tried.
  std::string_view plugin;    ///< Filled in by the scheduler.

  /// One for each member.
  [[nodiscard]] Decisions undecided() const {
    Decisions all(members.size());
    std::ranges::transform(members, all.begin(), [](PodId pod) { return Decision{.pod = pod}; });
    return all;
  }
};

class PodGroupPlugin : public virtual Plugin {
 public:
  /// Nothing for a pod that may be placed by itself.
  [[nodiscard]] virtual std::optional<Gang> gang_of(const PodRecord& pod) const = 0;
  /// Null unless the pod names a group that exists.
  [[nodiscard]] virtual const PodGroupStatus* group_of(const PodShape& pod) const = 0;
};

/// A verdict that comes before any filter's, and that preemption cannot change.
struct PreFilterResult {
  std::optional<NodeSet> only;  ///< No other node is looked at.
  std::string refusal;          ///< If not empty, no node is.
  EventSet requeue_on;          ///< Beside a change to a node.
  /// The plugin finds these for the pod on the nodes that have none allocatable, so no other need look for them there.
  std::vector<ResourceId> provides;
};

class PreFilterPlugin : public virtual Plugin {
 public:
  virtual PreFilterResult pre_filter(const CycleState& cycle) = 0;
};

// The contracts of filters are in filter_plugin.h.

class PostFilterPlugin : public virtual Plugin {
 public:
  /// Called when the filters have let no node through.
  virtual PostFilterResult post_filter(const CycleState& cycle, FilterResults& results) = 0;
  /// Whether it may evict pods. If so, it is left out of cycles that are not to preempt.
  [[nodiscard]] virtual bool preempts() const { return false; }
  /// What could let it succeed, whichever filters refused the pod.
  [[nodiscard]] virtual EventSet events_after_failure() const { return {}; }
  /// Whether it might succeed for this pod once some pod has left the node.
  [[nodiscard]] virtual bool may_find_victims(const ClusterState& /*cluster*/, const PodRecord& /*pod*/,
                                              NodeId /*node*/) const {
    return false;
  }
};

/// What a scorer does to pods that state no preference of their own.
enum class ScoringStrategy : std::uint8_t { none, packs, spreads_siblings };

class ScorePlugin : public virtual Plugin {
 public:
  [[nodiscard]] virtual ScoringStrategy scoring_strategy() const { return ScoringStrategy::none; }
  /// `feasible` is not empty.
  virtual Scores score(const CycleState& cycle, const NodeSet& feasible) = 0;
};

class ExplainPlugin : public virtual Plugin {
 public:
  /// Appends sentences on what the verdicts on single nodes do not show; empty and repeated ones are dropped.
  /// Called after the filters, and only to explain.
  virtual void comment(const CycleState& /*cycle*/, std::vector<std::string>& /*notes*/) {}
  /// The same on what the pod would get on the node that was chosen.
  virtual void comment_on_choice(const CycleState& /*cycle*/, NodeId /*node*/, std::vector<std::string>& /*notes*/) {}
};

/// Keeps up the status of objects that users watch. Only the leader of a live cluster asks it to, every few seconds.
class StatusPlugin : public virtual Plugin {
 public:
  virtual void write_statuses(BindingHandle& handle) = 0;
};

// The rest run once the pod is assumed on its node, in one Transaction. Where one of them gives a reason to refuse,
// all that they recorded in the journal is undone with the assumption.

class ReservePlugin : public virtual Plugin {
 public:
  virtual std::optional<std::string> reserve(const CycleState& cycle, NodeId node, ClusterState& cluster) = 0;
};

class PermitPlugin : public virtual Plugin {
 public:
  virtual std::optional<std::string> permit(const CycleState& cycle, NodeId node) = 0;
};

class PreBindPlugin : public virtual Plugin {
 public:
  /// What must succeed before the pod is bound. Null if there is nothing.
  virtual std::shared_ptr<PreBindWork> pre_bind(const CycleState& cycle, NodeId node) = 0;
  /// A pod that was assumed will not be bound after all. Takes back whatever was written for it.
  virtual void unreserve(const PodRecord& /*pod*/, BindingHandle& /*handle*/) {}
};

class BindPlugin : public virtual Plugin {
 public:
  /// The write that binds the pod, or nothing to leave it to the next binder.
  virtual std::optional<Write> bind(const CycleState& cycle, NodeId node) = 0;
};

}  // namespace berth
