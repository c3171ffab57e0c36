#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

namespace berth {

class LiveScheduler;

/// What is too dear to keep up to date with every change, and so is counted every few seconds.
struct Census {
  std::map<std::string_view, std::size_t> pending_by_reason;
  std::map<std::pair<std::string_view, std::string>, std::size_t> refused;  ///< By plugin and profile.
  std::vector<std::pair<std::string, bool>> nodes_ready;
  std::vector<std::pair<std::string, double>> tenant_weights;  ///< The heaviest, if there are many.
  std::map<std::string_view, std::size_t> duties;              ///< A peer's, by kind.
  /// Of CPU, then memory: the share of what is free that pods of the mean size could not use.
  std::array<double, 2> fragmentation{};
};

Census take_census(const LiveScheduler& live);

}  // namespace berth
