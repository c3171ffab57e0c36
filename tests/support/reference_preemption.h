#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "support/reference_filters.h"

namespace berth::test::reference {

/// By which kube-scheduler picks a node for preemption. Each breaks the ties of the one before.
inline constexpr auto preemption_criteria = std::to_array<std::string_view>(
    {"budget violations", "highest priority", "sum of priorities", "number of victims", "start time"});

struct Candidate {
  std::string node;
  std::set<std::string> victims;
  std::array<std::int64_t, preemption_criteria.size()> cost{};  ///< Less is better.

  [[nodiscard]] bool violates_budget() const { return cost.front() > 0; }
};

struct DryRun {
  std::vector<Candidate> candidates;  ///< All of them, whatever the limit.
  std::size_t limit = 0;              ///< After how many the search stops.
};

/// False under preemptionPolicy Never, and while the pod's earlier victims are still terminating.
bool is_eligible_to_preempt(const Filters& filters);

/// For a pod that fits nowhere. kube-scheduler's order of nodes is arbitrary, so the caller gives one.
/// Requires that no two pods have the same start time, since kube-scheduler's order of such pods is arbitrary too.
DryRun dry_run_preemption(const Filters& filters, const std::vector<std::string>& node_order);

/// The search starts at a random node. These are the nodes that it picks from one start or another.
std::set<std::string> possible_choices(const DryRun& dry_run);

}  // namespace berth::test::reference
