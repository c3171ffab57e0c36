#pragma once

#include "sim/kueue/entry.h"
#include "sim/kueue/quota_tree.h"

namespace berth::kueue {

/// Kueue's classic preemption: those of `admitted` that must go for the preemptor to get `wanted`. Empty if no choice
/// that its ClusterQueue allows would do. The tree is left as it was.
std::vector<Entry*> find_victims(QuotaTree& tree, const Entry& preemptor, const Usage& wanted,
                                 std::span<Entry* const> admitted);

}  // namespace berth::kueue
