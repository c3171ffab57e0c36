#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "state/node_counts.h"
#include "state/node_table.h"

namespace berth {

/// How some pods lie over the domains of a topology: the count in each, and the nodes of all domains that have the
/// same. There are few such levels, however many pods and domains there are. It is valid until a node changes.
class DomainLevels {
 public:
  struct Basis {
    const NodeTable* nodes = nullptr;
    const Topology* topology = nullptr;
    /// If given, only the live pods on these nodes count. Otherwise all do, the terminating ones too.
    const NodeSet* live_on = nullptr;
    std::optional<Domain> unlabelled;  ///< Where the pods on nodes without the label count, if anywhere.
    bool by_node = false;              ///< Each node with the label is a domain, whatever its value.
  };

  struct Level {
    std::int64_t pods = 0;  ///< In each of its domains.
    std::size_t domains = 0;
    NodeSet nodes;
  };

  /// Starts over. `pods` is null for none.
  void count(const Basis& basis, const NodeCounts* pods);
  void add(const NodeCount& change);

  [[nodiscard]] bool is_current() const { return basis_.nodes->version() == version_; }
  [[nodiscard]] bool is_on(const Basis& basis) const;

  [[nodiscard]] const Topology& topology() const { return *basis_.topology; }
  /// The lowest first. Domains without pods are in none.
  [[nodiscard]] std::span<const Level> levels() const { return std::span(levels_).first(level_count_); }
  /// The count in the node's domain, or zero if it has none.
  [[nodiscard]] std::int64_t around(NodeId node) const {
    const std::optional<std::size_t> slot = slot_of(node);
    return slot ? counts_[*slot] : 0;
  }

 private:
  [[nodiscard]] std::optional<std::size_t> slot_of(NodeId node) const {
    const std::optional<Domain> domain = basis_.topology->domain_of(node);
    if (!domain) {
      return std::nullopt;
    }
    return basis_.by_node ? index(node) : index(*domain);
  }
  /// Where these pods count, and for how many.
  [[nodiscard]] std::pair<std::size_t, std::int32_t> entry_for(const NodeCount& pods) const;
  /// Puts a domain in the level of its count or, with a `sign` of -1, takes it out.
  void file(std::size_t slot, int sign);

  Basis basis_;  ///< Its `live_on` only says whether there is the next.
  NodeSet live_on_;
  std::uint64_t version_ = 0;
  std::vector<std::int32_t> counts_;
  std::vector<std::size_t> counted_;  ///< The slots that count() has filled.
  std::vector<Level> levels_;         ///< Those past `level_count_` are kept for their buffers.
  std::size_t level_count_ = 0;
};

/// Gives the DomainLevels of one set of pods at a time. A few pods are counted afresh. The levels of many are kept up
/// to date by their NodeCounts, so that the time does not grow with them.
class DomainCounter {
 public:
  /// The result is valid until the next call, or any change to the state.
  const DomainLevels& follow(const DomainLevels::Basis& basis, const NodeCounts* pods);
  /// This one outlasts changes to pods, and does not show them.
  const DomainLevels& count(const DomainLevels::Basis& basis, const NodeCounts* pods);

  const DomainLevels& operator*() const { return followed_ ? *followed_ : own_; }
  const DomainLevels* operator->() const { return &**this; }

 private:
  DomainLevels own_;
  std::shared_ptr<const DomainLevels> followed_;
};

}  // namespace berth
