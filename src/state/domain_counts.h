#pragma once

#include <cstdint>
#include <vector>

#include "state/node_counts.h"
#include "state/topology.h"

namespace berth {

/// Scratch space for summing sparse counts per domain. Its cost follows the pods counted, not the domains there are.
/// It is valid until a node changes.
class DomainCounts {
 public:
  void reset(const Topology& topology) {
    for (const Domain domain : occupied_) {
      counts_[index(domain)] = 0;
    }
    occupied_.clear();
    counts_.resize(std::max(counts_.size(), topology.domain_count()));
    topology_ = &topology;
  }

  void add(Domain domain, std::int64_t pods) {
    if (pods > 0 && counts_[index(domain)] == 0) {
      occupied_.push_back(domain);
    }
    counts_[index(domain)] += pods;
  }

  /// Starts over with these pods, the terminating ones included. Nodes without the label are passed over.
  void count_all(const Topology& topology, const NodeCounts& pods) {
    reset(topology);
    for (const NodeCount& count : pods) {
      if (const auto domain = topology.domain_of(count.node)) {
        add(*domain, count.all());
      }
    }
  }

  [[nodiscard]] const Topology& topology() const { return *topology_; }
  /// The domains whose count is above zero.
  [[nodiscard]] const std::vector<Domain>& occupied() const { return occupied_; }
  [[nodiscard]] std::int64_t in(Domain domain) const { return counts_[index(domain)]; }
  /// The count in the node's domain, or zero if it has none.
  [[nodiscard]] std::int64_t around(NodeId node) const {
    const auto domain = topology_->domain_of(node);
    return domain ? in(*domain) : 0;
  }

 private:
  const Topology* topology_ = nullptr;
  std::vector<std::int64_t> counts_;
  std::vector<Domain> occupied_;
};

}  // namespace berth
