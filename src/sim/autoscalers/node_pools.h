#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/decode/document.h"
#include "api/objects.h"
#include "base/error.h"

namespace berth::sizing {

inline constexpr std::string_view pool_label = "berth.dev/node-pool";

/// Nodes of one kind that can be had.
struct NodePool {
  std::string name;
  std::vector<std::string> zones;  ///< A pool without any has one, with an empty name.
  api::Labels labels;
  std::vector<api::Taint> taints;
  api::ResourceList allocatable;
  std::size_t least = 0;
  std::size_t most = 0;
  std::optional<double> price;  ///< Of one node for an hour.
  std::int64_t delay = 0;       ///< Seconds from asking for a node until it is Ready.

  /// Whether an existing node is one of its own.
  [[nodiscard]] bool claims(const api::Node& node) const;
};

struct NodePools {
  std::vector<NodePool> pools;
  bool chooses_by_price = false;  ///< Otherwise by least waste.
  double little_used = 0.5;       ///< A node may go while less than this share of it is requested,
  std::int64_t cool_down = 600;   ///< once it has been so, and no node has been asked for, for this many seconds.

  [[nodiscard]] bool has_prices() const;
};

/// `source` names the file in errors.
Result<NodePools> read_node_pools(const api::Document& document, std::string_view source);

}  // namespace berth::sizing
