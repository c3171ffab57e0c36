#include "state/node_counts.h"

#include "state/domain_levels.h"

namespace berth {

void NodeCounts::add(const NodeCount& change) {
  if (!followers_.empty()) {
    std::erase_if(followers_, [](const auto& one) { return !one->is_current(); });
    std::ranges::for_each(followers_, [&](const auto& one) { one->add(change); });
  }
  const auto entry = std::ranges::lower_bound(entries_, change.node, {}, &NodeCount::node);
  if (entry == entries_.end() || entry->node != change.node) {
    entries_.insert(entry, change);
    return;
  }
  entry->live += change.live;
  entry->terminating += change.terminating;
  if (entry->all() == 0) {
    entries_.erase(entry);
  }
}

}  // namespace berth
