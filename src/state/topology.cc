#include "state/topology.h"

namespace berth {

Topology::Topology(std::span<const std::string* const> values) : labelled_(values.size()), domains_(values.size()) {
  std::vector<std::vector<NodeWord>> words;
  for (std::size_t slot = 0; slot < values.size(); ++slot) {
    if (values[slot] == nullptr) {
      continue;
    }
    const auto [entry, added] = by_value_.try_emplace(*values[slot], static_cast<Domain>(values_.size()));
    if (added) {
      values_.push_back(*values[slot]);
      words.emplace_back();
    }
    const auto node = static_cast<NodeId>(slot);
    labelled_.insert(node);
    domains_[slot] = entry->second;
    std::vector<NodeWord>& own = words[index(entry->second)];
    const auto position = static_cast<std::uint32_t>(slot / NodeSet::word_size);
    if (own.empty() || own.back().position != position) {
      own.push_back({.position = position, .bits = 0});
    }
    own.back().bits |= NodeSet::bit(node);
  }
  starts_.push_back(0);
  for (const std::vector<NodeWord>& own : words) {
    words_.insert(words_.end(), own.begin(), own.end());
    starts_.push_back(static_cast<std::uint32_t>(words_.size()));
  }
  one_node_each_ = labelled_.count() == domain_count();
}

std::optional<Domain> Topology::find(std::string_view value) const {
  const Domain* domain = find_in(by_value_, value);
  return domain != nullptr ? std::optional(*domain) : std::nullopt;
}

std::size_t Topology::domains_among(const NodeSet& nodes) const {
  if (one_node_each_) {
    return nodes.is_subset_of(labelled_) ? nodes.count() : (nodes & labelled_).count();
  }
  std::size_t count = 0;
  for (std::size_t domain = 0; domain < domain_count(); ++domain) {
    count += nodes.intersects(nodes_in(static_cast<Domain>(domain))) ? 1U : 0U;
  }
  return count;
}

}  // namespace berth
