#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/cluster_state.h"
#include "engine/changes.h"
#include "engine/decision.h"

/// The contracts of the extension points, in the order in which a pod meets them. A plugin is one object that
/// implements one or more. It serves one profile on one ClusterState, from that state's thread, and may keep caches
/// and scratch space; what it decides may depend only on the state, the pod and the seed.
namespace berth {

class Sieve;
struct Opinion;

/// One attempt to schedule one pod. The state does not change while it is being judged.
struct Cycle {
  const ClusterState& cluster;
  PodId id;
  const PodRecord& pod;
  const PodShape& shape;
  std::uint64_t seed;                ///< The pod's own, for a choice among equals.
  const Opinion* opinion = nullptr;  ///< What extenders have said, if they were asked.
  bool has_gangs = false;            ///< Some profile schedules PodGroups, so preemption must reckon with them.
};

class Plugin {
 public:
  Plugin() = default;
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;
  virtual ~Plugin() = default;
};

/// An object that a pod cannot be tried without.
struct Awaited {
  std::string reason;
  std::string key;  ///< Empty if the pod has yet to name it.
};

class PreEnqueue : public virtual Plugin {
 public:
  [[nodiscard]] virtual std::optional<Awaited> awaited(const ClusterState& /*cluster*/, const api::Pod& /*pod*/) const {
    return std::nullopt;
  }
  /// Why the pod may not be tried yet, if so.
  [[nodiscard]] virtual std::optional<std::string> hold(const api::Pod& pod) const = 0;
};

/// A place in the queue; the lowest goes first. The first part stands for the priority.
using Rank = std::array<std::int64_t, 4>;

class QueueSort : public virtual Plugin {
 public:
  [[nodiscard]] virtual Rank rank(const PodRecord& pod) const = 0;
};

enum class Lane : std::uint64_t {};

/// Shares out the turns within a priority. The QueueSort then orders each lane. See Turns.
class Arbiter : public virtual Plugin {
 public:
  [[nodiscard]] virtual Lane lane(const PodRecord& pod) const = 0;
  /// Of the lane that the tenant's pods are in. It is above zero.
  [[nodiscard]] virtual double weight(const ClusterState& cluster, const Tenant& tenant) const = 0;
  virtual void note_turn(ClusterState& cluster) = 0;
};

/// Pods that wait, of which enough must be placed at once or none.
struct Gang {
  std::string name;  ///< For messages.
  std::size_t needed = 0;
  std::vector<PodId> members;
  std::string refusal;      ///< If not empty, none is tried.
  std::string_view plugin;  ///< Filled in by the scheduler.
};

class Grouper : public virtual Plugin {
 public:
  /// Nothing for a pod that may be placed by itself.
  [[nodiscard]] virtual std::optional<Gang> gang_of(const ClusterState& cluster, const PodRecord& pod) const = 0;
};

/// A verdict that comes before any filter's, and that preemption cannot change.
struct Narrowing {
  std::optional<NodeSet> only;  ///< No other node is looked at.
  std::string refusal;          ///< If not empty, no node is.
  Changes helped_by = Changes::node;
};

class PreFilter : public virtual Plugin {
 public:
  virtual Narrowing narrow(const Cycle& cycle) = 0;
};

/// One condition that a filter puts to every node.
struct Test {
  std::size_t tag = 0;         ///< The filter's own name for it.
  bool reads_pods = false;     ///< Its outcome can change with the pods on the node.
  bool curable = false;        ///< Evicting pods may help a node that fails it.
  bool with_previous = false;  ///< It is reported together with the test before it, rather than only if that passed.
};

/// A pod that is imagined on the node in focus, or off it.
struct Adjustment {
  PodId id;
  const PodShape& pod;
  int sign;                 ///< 1 to add it, -1 to remove it.
  bool is_nominee = false;  ///< Nominees are always taken off again before anything else changes.
};

/// Pods on other nodes, on which a filter's verdict on one node depends. Peers need to know: see daemon/peers/reach.h.
struct Dependence {
  std::shared_ptr<const Tally> pods;
  std::string topology_key;  ///< Where only those count that share the node's value of this label.
  bool only_repels = false;  ///< A node that passes would also pass with fewer of them.
};

/// A change to one node, or to one of the pods on it.
struct ClusterEvent {
  Changes change;
  NodeId node;
  const PodShape* pod = nullptr;  ///< The one that was placed or has left. Null for a change to the node itself.
};

/// After filter(), and until the next cycle, the other functions speak of the same pod and its tests.
class Filter : public virtual Plugin {
 public:
  /// Adds the filter's tests to the sieve, each with the nodes that pass it.
  virtual void filter(const Cycle& cycle, Sieve& sieve) = 0;

  /// kube-scheduler's words for a failed test.
  [[nodiscard]] virtual std::string reason(const Cycle& cycle, std::size_t tag) const = 0;
  /// The names and numbers that decided it on one node.
  [[nodiscard]] virtual std::string detail(const Cycle& cycle, std::size_t tag, NodeId node) const = 0;
  /// How far the node is from passing, in any unit. Reports show the nearest misses first.
  [[nodiscard]] virtual std::int64_t miss(const Cycle& /*cycle*/, std::size_t /*tag*/, NodeId /*node*/) const {
    return 0;
  }
  /// One of the pods that stand in the way on this node, where the test is about particular pods.
  [[nodiscard]] virtual std::optional<PodId> blocker(const Cycle& /*cycle*/, std::size_t /*tag*/,
                                                     NodeId /*node*/) const {
    return std::nullopt;
  }
  /// Where the test is about a node's labels: terms of which a node would have to match one.
  [[nodiscard]] virtual std::vector<api::NodeTerm> wanted(const Cycle& /*cycle*/, std::size_t /*tag*/) const {
    return {};
  }
  /// What could turn this filter's refusal around.
  [[nodiscard]] virtual Changes helped_by() const { return Changes::node; }
  /// Whether this very event could, for a pod that the filter refused in some earlier cycle. When in doubt it could.
  [[nodiscard]] virtual bool queueing_hint(const ClusterState& /*cluster*/, const PodShape& /*refused*/,
                                           const ClusterEvent& event) const {
    return event.pod == nullptr || overlap(helped_by(), event.change);
  }
  /// Appends those of the pod's own rules. It needs no filter() before it.
  virtual void depends_on(const Cycle& /*cycle*/, std::vector<Dependence>& /*dependences*/) {}

  /// Removes from `nodes` those that would fail a curable test even if they were empty.
  virtual void drop_hopeless(const Cycle& /*cycle*/, std::size_t /*tag*/, NodeSet& /*nodes*/) const {}

  /// Removes from one node's `candidates`, or one gang's, those that may not be evicted for this pod. They are in order
  /// of importance. Called only if the filter has asked for it, with Sieve::add_shield().
  virtual void shield(const Cycle& /*cycle*/, std::vector<const Resident*>& /*candidates*/) {}

  // A filter with a test that reads pods can also judge one node with some pods added or removed.
  /// Starts over on `node` as it is.
  virtual void focus(const Cycle& /*cycle*/, NodeId /*node*/) {}
  virtual void adjust(const Cycle& /*cycle*/, const Adjustment& /*change*/) {}
  [[nodiscard]] virtual bool passes(std::size_t /*tag*/) const { return true; }
};

class PostFilter : public virtual Plugin {
 public:
  /// Called when the sieve has let no node through.
  virtual Remedy remedy(const Cycle& cycle, Sieve& sieve) = 0;
};

/// Normalised scores, from 0 to 100. With neither member set, the plugin has nothing to say about the pod.
struct Scores {
  std::span<const std::uint8_t> by_node;  ///< Meaningful for feasible nodes, and valid until the plugin's next call.
  std::optional<std::uint8_t> uniform;    ///< The same for all, which costs nothing to add up.
};

/// What a scorer does to pods that state no preference of their own.
enum class Leaning : std::uint8_t { none, packs, spreads_siblings };

class Scorer : public virtual Plugin {
 public:
  [[nodiscard]] virtual Leaning leaning() const { return Leaning::none; }
  /// `feasible` is not empty.
  virtual Scores score(const Cycle& cycle, const NodeSet& feasible) = 0;
};

class Commentator : public virtual Plugin {
 public:
  /// Appends sentences on what the verdicts on single nodes do not show; empty and repeated ones are dropped.
  /// Called after the filters, and only to explain.
  virtual void comment(const Cycle& /*cycle*/, std::vector<std::string>& /*notes*/) {}
  /// The same on what the pod would get on the node that was chosen.
  virtual void comment_on_choice(const Cycle& /*cycle*/, NodeId /*node*/, std::vector<std::string>& /*notes*/) {}
};

// The rest run once the pod is assumed on its node, in one Transaction. Where one of them gives a reason to refuse,
// all that they recorded in the journal is undone with the assumption, which takes the place of an "unreserve".

class Reserver : public virtual Plugin {
 public:
  virtual std::optional<std::string> reserve(const Cycle& cycle, NodeId node, ClusterState& cluster) = 0;
};

class Permitter : public virtual Plugin {
 public:
  virtual std::optional<std::string> permit(const Cycle& cycle, NodeId node) = 0;
};

class PreBinder : public virtual Plugin {
 public:
  /// Appends the writes that must succeed before the pod is bound.
  virtual void pre_bind(const Cycle& cycle, NodeId node, std::vector<Write>& writes) = 0;
};

class Binder : public virtual Plugin {
 public:
  /// The write that binds the pod, or nothing to leave it to the next binder.
  virtual std::optional<Write> bind(const Cycle& cycle, NodeId node) = 0;
};

}  // namespace berth
