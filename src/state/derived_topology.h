#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "state/node_table.h"

namespace berth {

/// A Topology that no single label gives, such as racks told apart by their zones.
class DerivedTopology {
 public:
  /// The domain of a node, from its name and labels alone.
  using Namer = std::function<std::optional<std::string>(const api::Node&)>;

  explicit DerivedTopology(Namer namer) : namer_(std::move(namer)) {}

  /// Built on first use; valid until a node changes.
  const Topology& of(const NodeTable& nodes) {
    if (topology_ && version_ == nodes.version()) {
      return *topology_;
    }
    std::vector<std::string> names(nodes.capacity());
    std::vector<const std::string*> values(nodes.capacity());
    for (const NodeId node : nodes.present()) {
      if (std::optional<std::string> name = namer_(nodes[node])) {
        values[index(node)] = &(names[index(node)] = std::move(*name));
      }
    }
    version_ = nodes.version();
    return topology_.emplace(values);
  }

 private:
  Namer namer_;
  std::optional<Topology> topology_;
  std::uint64_t version_ = 0;
};

}  // namespace berth
