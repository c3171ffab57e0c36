#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "state/extension.h"

namespace berth {

class LiveScheduler;

/// What is too dear to keep up to date with every change, and so is counted every few seconds.
struct ClusterMetrics {
  std::map<std::string_view, std::size_t> pending_by_reason;
  std::map<std::pair<std::string_view, std::string>, std::size_t> refused;  ///< By plugin and profile.
  std::vector<std::pair<std::string, bool>> nodes_ready;
  std::vector<MetricSample> plugin_samples;
  std::map<std::string_view, std::size_t> shard_leases;  ///< A peer's, by kind.
  /// Of CPU, then memory: the share of what is free that pods of the mean size could not use.
  std::array<double, 2> fragmentation{};
};

ClusterMetrics take_census(const LiveScheduler& live);

}  // namespace berth
