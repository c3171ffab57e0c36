#include "state/domain_levels.h"

#include <algorithm>

namespace berth {

bool DomainLevels::is_on(const Basis& basis) const {
  return is_current() && basis.topology == basis_.topology && basis.unlabelled == basis_.unlabelled &&
         basis.by_node == basis_.by_node &&
         (basis.live_on == nullptr ? basis_.live_on == nullptr
                                   : basis_.live_on != nullptr && *basis.live_on == live_on_);
}

std::pair<std::size_t, std::int32_t> DomainLevels::entry_for(const NodeCount& pods) const {
  std::optional<std::size_t> slot = slot_of(pods.node);
  slot = !slot && basis_.unlabelled ? index(*basis_.unlabelled) : slot;
  if (!slot || (basis_.live_on != nullptr && !live_on_.contains(pods.node))) {
    return {};
  }
  return {*slot, basis_.live_on != nullptr ? pods.live : pods.all()};
}

void DomainLevels::count(const Basis& basis, const NodeCounts* pods) {
  for (const std::size_t slot : counted_) {
    counts_[slot] = 0;
  }
  counted_.clear();
  level_count_ = 0;
  basis_ = basis;
  version_ = basis.nodes->version();
  counts_.resize(std::max(counts_.size(), basis.by_node ? basis.nodes->capacity() : basis.topology->domain_count()));
  if (pods == nullptr) {
    return;
  }
  if (basis.live_on != nullptr) {
    live_on_ = *basis.live_on;
  }
  for (const NodeCount& on_node : *pods) {
    if (const auto [slot, amount] = entry_for(on_node); amount > 0) {
      if (counts_[slot] == 0) {
        counted_.push_back(slot);
      }
      counts_[slot] += amount;
    }
  }
  for (const std::size_t slot : counted_) {
    file(slot, 1);
  }
}

void DomainLevels::add(const NodeCount& change) {
  if (const auto [slot, amount] = entry_for(change); amount != 0) {
    file(slot, -1);
    counts_[slot] += amount;
    file(slot, 1);
  }
}

void DomainLevels::file(std::size_t slot, int sign) {
  const std::int64_t pods = counts_[slot];
  if (pods == 0) {
    return;
  }
  const auto position = std::ranges::lower_bound(levels(), pods, {}, &Level::pods) - levels().begin();
  const auto end = [&] { return levels_.begin() + static_cast<std::ptrdiff_t>(level_count_); };
  if (std::cmp_equal(position, level_count_) || levels_[static_cast<std::size_t>(position)].pods != pods) {
    levels_.resize(std::max(levels_.size(), level_count_ + 1));
    end()->pods = pods;
    end()->domains = 0;
    end()->nodes.reset(basis_.nodes->capacity());
    std::rotate(levels_.begin() + position, end(), end() + 1);
    ++level_count_;
  }
  const auto level = levels_.begin() + position;
  if (basis_.by_node) {
    level->nodes.set(static_cast<NodeId>(slot), sign > 0);
  } else if (const SparseNodes members = basis_.topology->nodes_in(static_cast<Domain>(slot)); sign > 0) {
    level->nodes |= members;
  } else {
    level->nodes -= members;
  }
  level->domains = sign > 0 ? level->domains + 1 : level->domains - 1;
  if (level->domains == 0) {
    std::rotate(level, level + 1, end());
    --level_count_;
  }
}

const DomainLevels& DomainCounter::count(const DomainLevels::Basis& basis, const NodeCounts* pods) {
  followed_.reset();
  own_.count(basis, pods);
  return own_;
}

const DomainLevels& DomainCounter::follow(const DomainLevels::Basis& basis, const NodeCounts* pods) {
  constexpr std::size_t most_followers = 4;
  // What follows the pods takes some bytes for each node, and is to take less than the pods themselves.
  if (pods == nullptr || pods->size() < std::max<std::size_t>(64, basis.nodes->capacity() / 32)) {
    return count(basis, pods);
  }
  std::vector<std::shared_ptr<DomainLevels>>& followers = pods->followers();
  auto found = std::ranges::find_if(followers, [&](const auto& one) { return one->is_on(basis); });
  if (found == followers.end()) {
    followers.resize(std::min(followers.size(), most_followers - 1));
    found = followers.insert(followers.end(), std::make_shared<DomainLevels>());
    (*found)->count(basis, pods);
  }
  std::rotate(followers.begin(), found, found + 1);
  followed_ = followers.front();
  return *followed_;
}

}  // namespace berth
