#pragma once

#include "advice/explain/explain.h"
#include "advice/rebalance/rebalance.h"
#include "advice/survive/survive.h"
#include "report/web/node_map.h"

/// What each answer has to say about single nodes. A colouring refers to its arguments, which must outlive it.
namespace berth::report {

Colouring by_verdict(const PodExplanation& answer, const ClusterState& cluster);
/// For the first few cases that have an answer.
std::vector<Colouring> by_verdicts(const std::vector<PendingCase>& cases, const ClusterState& cluster, bool is_opening);
Colouring by_outage(const Survival& survival);
/// After the moves, and before them.
std::vector<Colouring> by_moves(const rebalance::Proposal& proposal, const ClusterState& cluster);

}  // namespace berth::report
