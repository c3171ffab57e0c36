#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "framework/confinement_filter.h"
#include "framework/extender.h"
#include "framework/plugin.h"
#include "framework/profile.h"

namespace berth {

/// A Test with its outcome on every node.
struct Check {
  const EnabledFilter* filter = nullptr;
  Test test;
  NodeSet passing;
  NodeSet refused;  ///< The nodes for which this is the first refusal. Filled in by FilterResults::diagnose().

  [[nodiscard]] ReasonCode code() const { return test.code.value_or(filter->code); }
  [[nodiscard]] std::string reason_on(const CycleState& cycle, NodeId node) const {
    return filter->node_reasons != nullptr ? filter->node_reasons->reason_on(cycle, node)
                                           : filter->plugin->reason(cycle, test.tag);
  }
};

/// How many nodes were refused for each reason.
using ReasonCounts = std::map<std::string, std::size_t>;

/// "0/3 nodes are available: 1 Insufficient cpu, 2 Too many pods."
std::string unavailable_message(std::size_t nodes, const ReasonCounts& reasons);

/// The filtering half of a cycle. Every test is put to every node, so the feasible set, the message, the nodes that
/// preemption may help and the explanation all come from the same bits. All of it is valid until the next run().
class FilterResults {
 public:
  enum class Extent : std::uint8_t {
    all,
    decision,  ///< If the pod's nominated node passes, feasible() is that node alone.
  };

  void run(const CycleState& cycle, const Profile& profile, Extent extent = Extent::all);

  /// For filters: adds a test that all nodes pass, and returns them for the filter to narrow.
  NodeSet& add(Test test);
  /// For filters: has the filter's VictimShield asked in this cycle.
  void add_shield() { shields_.push_back(running_); }

  /// For filters: those of these nodes that every test so far has let through, with their nominated pods. They are the
  /// ones that kube-scheduler would ask about.
  [[nodiscard]] NodeSet survivors(NodeSet nodes);
  /// For filters: see PreFilterResult::provides.
  [[nodiscard]] bool is_provided(ResourceId resource) const { return std::ranges::count(provided_, resource) > 0; }
  /// For filters: ends the cycle with an error, which refuses every node.
  void abort(std::string_view error);

  [[nodiscard]] bool is_aborted() const { return is_aborted_; }
  [[nodiscard]] const NodeSet& feasible() const { return feasible_; }
  /// The nodes that would be feasible but for rules on other pods: spread, affinity and anti-affinity.
  [[nodiscard]] NodeSet suitable() const;
  [[nodiscard]] std::span<Check* const> checks() const { return active_; }
  /// The pre-filter that refused the pod outright, and its reason. Both are empty if none did.
  [[nodiscard]] std::string_view veto_plugin() const { return veto_plugin_; }
  [[nodiscard]] ReasonCode veto_code() const { return veto_code_; }
  [[nodiscard]] const std::string& veto() const { return veto_; }
  /// The nodes that pre-filters left in, and the words for the others.
  [[nodiscard]] const NodeSet& considered() const { return considered_; }
  [[nodiscard]] std::string narrowing_reason() const;
  /// By name.
  [[nodiscard]] std::span<const Enabled<PreFilterPlugin>* const> narrowed_by() const { return narrowed_by_; }
  /// The nodes that were refused only once the pods nominated to them were counted.
  [[nodiscard]] const NodeSet& held_for_nominated_pods() const { return held_for_nominated_pods_; }

  /// Works out each node's first refusal, which the next four need.
  void diagnose();
  [[nodiscard]] std::string message() const;
  [[nodiscard]] EventSet requeue_on() const;
  /// See Decision::refused_by.
  [[nodiscard]] std::vector<std::string_view> refused_by() const;
  /// The nodes whose first refusal evicting pods might cure.
  [[nodiscard]] NodeSet resolvable() const;

  /// Leaves, of one node's pods, those that no filter protects from this pod.
  void shield(std::vector<const PodInfo*>& candidates) const {
    for (const EnabledFilter* filter : shields_) {
      filter->shield->shield(*cycle_, candidates);
    }
  }

  // Judging one node with some of its pods gone. The state is not touched.
  void focus(NodeId node);
  void adjust(const PodAdjustment& change) {
    for (PreFilterExtensions* filter : reading_pods_) {
      filter->adjust(*cycle_, change);
    }
  }
  [[nodiscard]] bool fits();
  /// For a node that does not fit: adds one to `counts`, which is indexed as checks() is, for its first refusal.
  void count_refusal(std::vector<std::size_t>& counts);

 private:
  void run_pre_filters(const Profile& profile);
  void account_for_nominated_pods(Extent extent);
  void account_for(NodeId node, std::span<const NominatedPod> nominated_pods);
  void focus(NodeId node, std::span<const NominatedPod> nominated_pods);
  [[nodiscard]] bool must_yield_to(const NominatedPod& nominated_pod) const;
  void adjust_nominated_pods(int sign);
  [[nodiscard]] bool passes(const Check& check) const;
  [[nodiscard]] bool passes_all() const;

  const CycleState* cycle_ = nullptr;
  const EnabledFilter* running_ = nullptr;
  ExtenderFilter extender_result_filter_;
  EnabledFilter extenders_{"Extender", &extender_result_filter_};
  ConfinementFilter confinement_filter_;
  EnabledFilter confinement_{"Coscheduling", &confinement_filter_};
  std::deque<Check> storage_;  ///< Kept between cycles for its buffers.
  std::vector<Check*> active_;
  std::vector<PreFilterExtensions*> reading_pods_;
  std::vector<std::pair<const PreFilterExtensions*, std::size_t>> tests_on_pods_;  ///< Each with its tag.
  NodeSet passing_the_rest_;
  std::vector<const EnabledFilter*> shields_;
  NodeSet considered_;
  NodeSet feasible_;
  NodeSet held_for_nominated_pods_;
  std::vector<const Enabled<PreFilterPlugin>*> narrowed_by_;
  std::vector<ResourceId> provided_;
  ReasonCode veto_code_ = ReasonCode::other;
  std::string_view veto_plugin_;
  std::string veto_;
  bool is_aborted_ = false;
  EventSet pre_filter_events_;

  NodeId focus_{};
  std::span<const NominatedPod>
      nominated_pods_;  ///< Those on the node in focus. Empty if the pod yields to none of them.
};

}  // namespace berth
