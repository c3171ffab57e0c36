#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "state/cluster_state.h"

namespace berth {

/// How the pods that one of a pod's spread constraints selects lie over the domains that it counts.
struct SpreadCounts {
  api::SpreadConstraint constraint;
  std::map<std::string, std::int64_t> by_domain;

  /// The fullest less the emptiest.
  [[nodiscard]] std::int64_t skew() const;
};

SpreadCounts count_spread(const ClusterState& cluster, const PodShape& pod, const api::SpreadConstraint& constraint);

}  // namespace berth
