#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/extender.h"
#include "engine/plugin.h"
#include "engine/profile.h"

namespace berth {

/// A Test with its outcome on every node.
struct Check {
  Enabled<Filter> filter;
  Test test;
  NodeSet passing;
  NodeSet refused;  ///< The nodes for which this is the first refusal. Filled in by Sieve::diagnose().
};

/// How many nodes were refused for each reason.
using ReasonCounts = std::map<std::string, std::size_t>;

/// "0/3 nodes are available: 1 Insufficient cpu, 2 Too many pods."
std::string unavailable_message(std::size_t nodes, const ReasonCounts& reasons);

/// The filtering half of a cycle. Every test is put to every node, so the feasible set, the message, the nodes that
/// preemption may help and the explanation all come from the same bits. All of it is valid until the next run().
class Sieve {
 public:
  enum class Extent : std::uint8_t {
    all,
    decision,  ///< If the pod's nominated node passes, feasible() is that node alone.
  };

  void run(const Cycle& cycle, const Profile& profile, Extent extent = Extent::all);

  /// For filters: adds a test that all nodes pass, and returns them for the filter to narrow.
  NodeSet& add(Test test);
  /// For filters: has Filter::shield() called in this cycle.
  void add_shield() { shields_.push_back(running_.plugin); }

  /// For filters: the nodes that every test so far has let through, which are those that kube-scheduler would ask
  /// about.
  [[nodiscard]] NodeSet survivors() const;
  /// For filters: ends the cycle with an error, which refuses every node.
  void abort(std::string_view error);

  [[nodiscard]] bool is_aborted() const { return is_aborted_; }
  [[nodiscard]] const NodeSet& feasible() const { return feasible_; }
  [[nodiscard]] std::span<Check* const> checks() const { return active_; }
  /// The pre-filter that refused the pod outright, and its reason. Both are empty if none did.
  [[nodiscard]] std::string_view veto_plugin() const { return veto_plugin_; }
  [[nodiscard]] const std::string& veto() const { return veto_; }
  /// The nodes that pre-filters left in, and the words for the others.
  [[nodiscard]] const NodeSet& considered() const { return considered_; }
  [[nodiscard]] std::string narrowing_reason() const;
  [[nodiscard]] std::span<const std::string_view> narrowed_by() const { return narrowed_by_; }
  /// The nodes that were refused only once the pods nominated to them were counted.
  [[nodiscard]] const NodeSet& held_for_nominees() const { return held_for_nominees_; }

  /// Works out each node's first refusal, which the next four need.
  void diagnose();
  [[nodiscard]] std::string message() const;
  [[nodiscard]] Changes helped_by() const;
  /// See Decision::refused_by.
  [[nodiscard]] std::vector<std::string_view> refused_by() const;
  /// The nodes whose first refusal evicting pods might cure.
  [[nodiscard]] NodeSet curable() const;

  /// Leaves, of one node's pods, those that no filter protects from this pod.
  void shield(std::vector<const Resident*>& candidates) const {
    for (Filter* filter : shields_) {
      filter->shield(*cycle_, candidates);
    }
  }

  // Judging one node with some of its pods gone. The state is not touched.
  void focus(NodeId node);
  void adjust(const Adjustment& change) {
    for (Filter* filter : reading_pods_) {
      filter->adjust(*cycle_, change);
    }
  }
  [[nodiscard]] bool fits();
  /// For a node that does not fit: adds one to `counts`, which is indexed as checks() is, for its first refusal.
  void count_refusal(std::vector<std::size_t>& counts);

 private:
  void pre_filter(const Profile& profile);
  void account_for_nominees(Extent extent);
  void account_for(NodeId node, std::span<const Nominee> nominees);
  void focus(NodeId node, std::span<const Nominee> nominees);
  [[nodiscard]] bool must_yield_to(const Nominee& nominee) const;
  void adjust_nominees(int sign);
  [[nodiscard]] bool passes(const Check& check) const;
  [[nodiscard]] bool passes_all() const;

  const Cycle* cycle_ = nullptr;
  Enabled<Filter> running_;
  OpinionFilter opinion_filter_;
  std::deque<Check> storage_;  ///< Kept between cycles for its buffers.
  std::vector<Check*> active_;
  std::vector<Filter*> reading_pods_;
  std::vector<std::pair<const Filter*, std::size_t>> tests_on_pods_;  ///< Each with its tag.
  NodeSet passing_the_rest_;
  std::vector<Filter*> shields_;
  NodeSet considered_;
  NodeSet feasible_;
  NodeSet held_for_nominees_;
  std::vector<std::string_view> narrowed_by_;
  std::string_view veto_plugin_;
  std::string veto_;
  bool is_aborted_ = false;
  Changes narrowing_helped_by_ = Changes::none;

  NodeId focus_{};
  std::span<const Nominee> nominees_;  ///< Those on the node in focus. Empty if the pod yields to none of them.
};

}  // namespace berth
