#include "state/topology.h"

#include <algorithm>
#include <bit>

namespace berth {

namespace {

std::uint32_t word_of(NodeId node) { return static_cast<std::uint32_t>(index(node) / NodeSet::word_size); }

std::size_t first_in(std::uint32_t position, std::uint64_t bits) {
  return (std::size_t{position} * NodeSet::word_size) + static_cast<std::size_t>(std::countr_zero(bits));
}

}  // namespace

Topology::Topology(std::span<const std::string* const> values) : labelled_(values.size()), domains_(values.size()) {
  for (std::size_t slot = 0; slot < values.size(); ++slot) {
    if (values[slot] != nullptr) {
      add(static_cast<NodeId>(slot), *values[slot]);
    }
  }
}

void Topology::relabel(NodeId node, const std::string* value) {
  constexpr std::size_t most_in_order = 64;
  if (labelled_.contains(node)) {
    remove(node);
  }
  if (value != nullptr) {
    add(node, *value);
  }
  const auto first_of = [&](std::size_t domain) {
    return first_in(members_[domain].front().position, members_[domain].front().bits);
  };
  for (std::size_t next = 1; domain_count() <= most_in_order && next < domain_count(); ++next) {
    for (std::size_t domain = next; domain > 0 && first_of(domain) < first_of(domain - 1); --domain) {
      swap_domains(domain, domain - 1);
    }
  }
}

void Topology::add(NodeId node, const std::string& value) {
  const auto [entry, is_new] = by_value_.try_emplace(value, static_cast<Domain>(domain_count()));
  if (is_new) {
    values_.push_back(value);
    members_.emplace_back();
  }
  labelled_.insert(node);
  ++node_count_;
  domains_[index(node)] = entry->second;
  Words& own = members_[index(entry->second)];
  auto* word = std::ranges::lower_bound(own, word_of(node), {}, &NodeWord::position);
  if (word == own.end() || word->position != word_of(node)) {
    word = own.insert(word, {.position = word_of(node), .bits = 0});
  }
  word->bits |= NodeSet::bit(node);
}

void Topology::remove(NodeId node) {
  labelled_.erase(node);
  --node_count_;
  const std::size_t domain = index(domains_[index(node)]);
  Words& own = members_[domain];
  auto* word = std::ranges::lower_bound(own, word_of(node), {}, &NodeWord::position);
  word->bits &= ~NodeSet::bit(node);
  if (word->bits == 0) {
    own.erase(word);
  }
  if (own.empty()) {
    swap_domains(domain, domain_count() - 1);
    by_value_.erase(values_.back());
    values_.pop_back();
    members_.pop_back();
  }
}

void Topology::swap_domains(std::size_t one, std::size_t other) {
  if (one == other) {
    return;
  }
  std::swap(values_[one], values_[other]);
  std::swap(members_[one], members_[other]);
  for (const std::size_t domain : {one, other}) {
    by_value_[values_[domain]] = static_cast<Domain>(domain);
    for (const NodeWord& word : members_[domain]) {
      for (std::uint64_t bits = word.bits; bits != 0; bits &= bits - 1) {
        domains_[first_in(word.position, bits)] = static_cast<Domain>(domain);
      }
    }
  }
}

std::optional<Domain> Topology::find(std::string_view value) const {
  const Domain* domain = find_in(by_value_, value);
  return domain != nullptr ? std::optional(*domain) : std::nullopt;
}

std::size_t Topology::domains_among(const NodeSet& nodes) const {
  if (node_count_ == domain_count()) {
    return nodes.is_subset_of(labelled_) ? nodes.count() : (nodes & labelled_).count();
  }
  std::size_t count = 0;
  for (std::size_t domain = 0; domain < domain_count(); ++domain) {
    count += nodes.intersects(nodes_in(static_cast<Domain>(domain))) ? 1U : 0U;
  }
  return count;
}

}  // namespace berth
