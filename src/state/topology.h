#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/node_set.h"
#include "base/string_map.h"

namespace berth {

/// One value of a node label: a zone, a rack, a host.
enum class Domain : std::uint32_t {};

/// One label key across all nodes: the domain of each node, and the nodes of each domain.
class Topology {
 public:
  /// `values` has an entry for each node slot, null where the label is missing.
  explicit Topology(std::span<const std::string* const> values);

  [[nodiscard]] std::size_t domain_count() const { return values_.size(); }
  [[nodiscard]] const std::string& value(Domain domain) const { return values_[index(domain)]; }
  [[nodiscard]] std::optional<Domain> find(std::string_view value) const;

  [[nodiscard]] std::optional<Domain> domain_of(NodeId node) const {
    return labelled_.contains(node) ? std::optional(domains_[index(node)]) : std::nullopt;
  }
  [[nodiscard]] SparseNodes nodes_in(Domain domain) const {
    return std::span(words_).subspan(starts_[index(domain)], starts_[index(domain) + 1] - starts_[index(domain)]);
  }
  /// The nodes that have the label.
  [[nodiscard]] const NodeSet& labelled() const { return labelled_; }

  /// How many domains hold at least one of `nodes`.
  [[nodiscard]] std::size_t domains_among(const NodeSet& nodes) const;

 private:
  NodeSet labelled_;
  std::vector<Domain> domains_;
  std::vector<std::string> values_;
  StringMap<Domain> by_value_;
  std::vector<NodeWord> words_;  ///< Those of all domains, one after another.
  std::vector<std::uint32_t> starts_;
  bool one_node_each_;
};

}  // namespace berth
