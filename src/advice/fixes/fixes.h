#pragma once

#include <string>
#include <vector>

#include "advice/fixes/trial.h"
#include "scheduler/explanation.h"

namespace berth {

/// Moves that were applied together in a transaction, after which the scheduler placed the pod.
struct Fix {
  std::vector<Move> moves;
  Outcome outcome;
  std::vector<PodId> family;  ///< Of which `outcome.placed` were placed.
  /// What `outcome.spec` was edited from: the pod's spec or, if that is outdated, what its template gives now.
  Shared<api::PodSpec> original;
  std::string disruption;  ///< A sentence on the running pods or finished work that it costs. Empty for none.

  [[nodiscard]] int cost() const;
  [[nodiscard]] bool is_harmful() const { return cost() >= Move::harmful || !disruption.empty(); }
  [[nodiscard]] bool edits_pod() const { return outcome.spec != original; }
  [[nodiscard]] bool renews_pods() const { return std::holds_alternative<action::RenewPods>(moves.back().action); }
  [[nodiscard]] std::string summary() const;
};

/// A few of the smallest changes that get an unplaced pod a node without preemption, best first: the harmless before
/// the harmful, with those that delete running pods last; then those that place more of the family, then the cheapest.
/// For a pod of an earlier template, they are changes to the current one. The cluster is left as it was.
///
/// The search takes one node from each of the groups that come nearest, as it is and as the model for a new one. It
/// tries the moves against the node's first refusal, then against the next, and asks the scheduler after each.
std::vector<Fix> find_fixes(SimulatedCluster& simulated, Scheduler& scheduler, const FixSubjects& cast,
                            const Explanation& explanation);

/// The object to change for a pod to change: its workload or, if it has a manifest of its own or an owner of a kind
/// that berth does not know, the pod.
WorkloadName edit_target(const SimulatedCluster& simulated, PodId pod);

/// The same for one fix. A gate that a webhook set is in no template, and is removed from the pod.
WorkloadName edit_target(const SimulatedCluster& simulated, PodId pod, const Fix& fix);

/// What can be edited of a pod: its manifest or its workload's template or, where the input lacks that, its own spec.
Shared<api::PodSpec> written_spec(const SimulatedCluster& simulated, PodId pod);

}  // namespace berth
