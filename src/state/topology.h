#pragma once

#include <absl/container/inlined_vector.h>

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

/// One label key across all nodes: the domain of each node, and the nodes of each domain. No domain is empty. Where
/// there are few, they are in the order of their first nodes, so that ties among zones do not depend on history.
class Topology {
 public:
  /// `values` has an entry for each node slot, null where the label is missing.
  explicit Topology(std::span<const std::string* const> values);

  /// `value` is null for a node that has lost the label. Any domain may get another number.
  void relabel(NodeId node, const std::string* value);

  [[nodiscard]] std::size_t domain_count() const { return members_.size(); }
  [[nodiscard]] const std::string& value(Domain domain) const { return values_[index(domain)]; }
  [[nodiscard]] std::optional<Domain> find(std::string_view value) const;

  [[nodiscard]] std::optional<Domain> domain_of(NodeId node) const {
    return labelled_.contains(node) ? std::optional(domains_[index(node)]) : std::nullopt;
  }
  [[nodiscard]] SparseNodes nodes_in(Domain domain) const { return members_[index(domain)]; }
  /// The nodes that have the label.
  [[nodiscard]] const NodeSet& labelled() const { return labelled_; }

  /// How many domains hold at least one of `nodes`.
  [[nodiscard]] std::size_t domains_among(const NodeSet& nodes) const;

 private:
  using Words = absl::InlinedVector<NodeWord, 1>;

  void add(NodeId node, const std::string& value);
  void remove(NodeId node);
  void swap_domains(std::size_t one, std::size_t other);

  NodeSet labelled_;
  std::vector<Domain> domains_;
  std::vector<std::string> values_;
  StringMap<Domain> by_value_;
  std::vector<Words> members_;
  std::size_t node_count_ = 0;
};

}  // namespace berth
