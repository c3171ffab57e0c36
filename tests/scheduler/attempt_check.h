#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "scheduler/explanation.h"
#include "scheduler/scheduler.h"
#include "support/reference_preemption.h"

namespace berth::test {

/// How often each situation has come up, by a name of the test's own.
using Situations = std::map<std::string, std::size_t>;

/// What one scheduling attempt writes, by names and keys.
struct AttemptWrites {
  std::string node;
  std::set<std::string> victims;
  std::map<std::string, std::string> nominations;  ///< The node is empty for a nomination that ends.
  reference::ClaimPlan claims;
};

/// Has the scheduler schedule one pending pod, and holds all that it says and writes to the reference.
class AttemptCheck {
 public:
  /// `model` and `state` must agree, and both have `pod`.
  AttemptCheck(const Model& model, const api::Pod& pod, ClusterState& state, Scheduler& scheduler, Situations& reached)
      : pod_(pod), filters_(model, pod), state_(state), scheduler_(scheduler), reached_(reached) {}

  /// The state then assumes the writes, except for the evictions. The model is left to the caller.
  AttemptWrites run();

 private:
  [[nodiscard]] std::string key_of(PodId pod) const { return state_.pod(pod).object.meta.key(); }
  [[nodiscard]] AttemptWrites writes_of(const Decision& decision) const;
  void check_verdicts(const Explanation& explanation, const Verdicts& expected);
  void count_refusals(const Verdicts& expected);
  AttemptWrites expect_placement(const Verdicts& expected, const std::string& chosen);
  AttemptWrites expect_preemption(const std::vector<std::string>& node_order, const Decision& decision);
  const reference::Candidate* check_choice(const reference::DryRun& dry_run, const std::set<std::string>& choices,
                                           const Decision& decision);
  void check_other_starts(const reference::DryRun& dry_run, const std::set<std::string>& choices);
  void count_choice(const reference::DryRun& dry_run, const reference::Candidate& chosen);

  const api::Pod& pod_;
  reference::Filters filters_;
  ClusterState& state_;
  Scheduler& scheduler_;
  Situations& reached_;
};

}  // namespace berth::test
