#pragma once

#include <functional>

#include "sim/kueue/quota_tree.h"

namespace berth::kueue {

/// The flavors that a ClusterQueue would give some pod sets.
struct Assignment {
  enum class Mode : std::uint8_t { no_fit, preempt, fit };

  Mode mode = Mode::fit;
  int borrowing_level = 0;
  Usage usage;
  std::vector<std::vector<const ResourceFlavor*>> flavors;  ///< By pod set.
  std::string refusal;                                      ///< Where it does not fit.
};

/// What one pod counts for. Requires containers that have their defaults.
api::ResourceList quota_requests_of(const api::PodSpec& pod);

/// Requires an active queue. `can_preempt` says whether victims can be found for some usage.
Assignment assign_flavors(const QuotaTree& tree, const ClusterQueue& queue, std::span<const PodSet> pod_sets,
                          const std::function<bool(const Usage&)>& can_preempt);

/// Gives a pod the node labels and the tolerations of its flavors.
void apply_flavors(std::span<const ResourceFlavor* const> flavors, api::PodSpec& pod);

}  // namespace berth::kueue
