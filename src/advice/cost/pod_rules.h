#pragma once

#include <map>
#include <set>

#include "advice/cost/search/problem.h"
#include "sim/simulated_cluster.h"

namespace berth::cost {

/// What pods ask of each other, in the terms of a Problem. Valid while no pod changes.
///
/// A rule about one node becomes counters and limits. A rule about anything wider, such as a zone, holds for as long as
/// each pod that it concerns stays in its domain.
class PodRules {
 public:
  explicit PodRules(const ClusterState& cluster);

  /// Fills in the counters and the limits.
  void describe(const PodShape& pod, PodClass& described);
  /// Adds that no node has more than `most` pods of this shape.
  void keep_apart(const PodShape& pod, std::size_t most, PodClass& described);
  /// The labels whose value the pod's node must keep.
  [[nodiscard]] std::set<std::string> keys_of(const PodShape& pod) const;
  /// Whether it must stay on its node, for a need that the search does not understand.
  [[nodiscard]] bool is_anchored(const PodRecord& pod) const;

  struct Spread {
    std::shared_ptr<const SelectorCounts> pods;
    std::string key;
    std::int32_t max_skew = 1;
    bool is_hard = true;
  };
  /// By the pods that they count.
  [[nodiscard]] const std::multimap<const SelectorCounts*, Spread>& spreads() const { return spreads_; }

 private:
  enum class Role : std::uint8_t { selected, holder, port };

  std::uint32_t counter(const void* subject, Role role, std::int64_t number = 0);
  [[nodiscard]] bool needs_neighbours(const PodRecord& pod) const;

  const ClusterState& cluster_;
  std::multimap<const SelectorCounts*, Spread> spreads_;
  std::map<std::tuple<const void*, Role, std::int64_t>, std::uint32_t> counters_;
};

}  // namespace berth::cost
