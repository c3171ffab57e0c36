#pragma once

#include "advice/survive/weakness.h"
#include "advice/upgrade/node_roll.h"
#include "cli/workspace.h"

/// The commands that `berth ui` asks too, once their cluster has been assembled. Each uses the workspace up.
namespace berth::cli {

inline const Needs status_needs{.needs_budgets_after_plan = true};

Result<Outcome> answer_status(Workspace& workspace);
Result<Outcome> answer_plan(Workspace& workspace);
/// Requires the needs of needs_to_explain().
Result<Outcome> answer_explain(Workspace& workspace, const std::string& name);
Needs needs_to_explain(const std::string& name);
Result<Outcome> answer_survive(Workspace& workspace, const std::string& by);

/// Loses each node, or each domain of the label, with a progress bar. Requires a plan.
Result<Survival> play_outages(Workspace& workspace, const std::string& by);
/// Finds causes and fixes for the first few, with a progress bar.
Result<> diagnose(Workspace& workspace, const Survival& survival, std::vector<Weakness>& weaknesses, std::size_t most);
/// Replaces the nodes, with a progress bar. Requires a plan.
upgrade::Roll play_upgrade(Workspace& workspace, upgrade::Strategy strategy);
/// All that were there before the plan, and are not of the control plane.
NodeSet worker_nodes(const SimulatedCluster& cluster);

}  // namespace berth::cli
