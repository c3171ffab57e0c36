#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "state/derived_topology.h"

namespace berth::plugins {

/// Some label keys, the widest first, as one path for each node. A path ends at the first label that the node lacks.
class Hierarchy {
 public:
  Hierarchy(std::vector<std::string> keys, bool needs_full_path);

  /// The domains of one level, each told apart by all the levels above it.
  const Topology& level(const NodeTable& nodes, std::size_t depth) { return levels_[depth].of(nodes); }
  /// The nodes that have a label beyond the end of their path or, if a full path is needed, a short one.
  const NodeSet& with_gaps(const NodeTable& nodes);
  /// The nodes whose path begins with these whole levels, which have dots or slashes between them.
  NodeSet under(const NodeTable& nodes, std::string_view prefix);

  /// Empty if the path is full.
  [[nodiscard]] std::string_view first_missing(const api::Node& node) const;
  [[nodiscard]] std::string describe(const api::Node& node) const;

 private:
  std::vector<std::string> keys_;
  bool needs_full_path_;
  std::vector<DerivedTopology> levels_;
  NodeSet with_gaps_;
  std::uint64_t version_ = 0;
};

}  // namespace berth::plugins
