#include "sim/kueue/preemption.h"

#include <algorithm>
#include <ranges>

namespace berth::kueue {
namespace {

class VictimSearch {
 public:
  VictimSearch(QuotaTree& tree, const Entry& preemptor, const Usage& wanted)
      : tree_(tree),
        preemptor_(preemptor),
        queue_(tree.cluster_queues.at(preemptor.cluster_queue)),
        own_(tree.node(preemptor.cluster_queue)),
        wanted_(wanted) {
    for (const auto& [what, amount] : wanted) {
      if (amount > own_.available(what)) {
        lacking_.push_back(what);
      }
    }
  }

  std::vector<Entry*> run(std::span<Entry* const> admitted) {
    for (Entry* entry : admitted) {
      if (const std::optional<Ground> ground = ground_against(*entry)) {
        candidates_.push_back({.entry = entry, .ground = *ground});
      }
    }
    std::ranges::sort(candidates_, {}, [](const Candidate& one) {
      return std::tuple(one.ground, one.entry->priority, -one.entry->reserved, one.entry->serial);
    });
    const auto has = [&](Ground ground) { return std::ranges::count(candidates_, ground, &Candidate::ground) > 0; };
    const bool may_borrow = queue_.highest_victim_when_borrowing.has_value();
    const bool is_at_nominal = std::ranges::any_of(
        lacking_, [&](const FlavorResource& what) { return own_.used(what) >= own_.subtree_quota(what); });
    if ((!has(Ground::reclaims) && !has(Ground::outranks)) || (!may_borrow && is_at_nominal)) {
      return evict_until_it_fits(true);
    }
    const bool borrows_first = may_borrow || has(Ground::reclaims);
    const std::vector<Entry*> victims = evict_until_it_fits(borrows_first);
    return victims.empty() ? evict_until_it_fits(!borrows_first) : victims;
  }

 private:
  /// In the order in which candidates go.
  enum class Ground : std::uint8_t {
    reclaims,  ///< It borrows what is the quota of the preemptor's side of the tree.
    outranks,  ///< It borrows, as the preemptor would.
    same_queue,
  };

  struct Candidate {
    Entry* entry;
    Ground ground;
  };

  [[nodiscard]] bool allows(Preempts policy, const Entry& other) const {
    const bool is_newer_peer = other.priority == preemptor_.priority && other.created > preemptor_.created;
    return policy == Preempts::any || (policy != Preempts::never && other.priority < preemptor_.priority) ||
           (policy == Preempts::lower_or_newer && is_newer_peer);
  }

  /// Its queue, and each cohort up to the one that it shares with the preemptor.
  [[nodiscard]] bool borrows(const Entry& other) const {
    for (const QuotaNode* node = &tree_.node(other.cluster_queue); !own_.is_within(*node); node = node->parent()) {
      if (std::ranges::none_of(
              lacking_, [&](const FlavorResource& what) { return node->used(what) > node->subtree_quota(what); })) {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] bool is_within_quota(const QuotaNode& node) const {
    return std::ranges::all_of(
        wanted_, [&](const auto& one) { return node.used(one.first) + one.second <= node.subtree_quota(one.first); });
  }

  [[nodiscard]] std::optional<Ground> ground_against(const Entry& other) const {
    const QuotaNode& theirs = tree_.node(other.cluster_queue);
    if (&theirs.root() != &own_.root() ||
        std::ranges::none_of(lacking_, [&](const FlavorResource& what) { return other.usage.contains(what); })) {
      return std::nullopt;
    }
    if (&theirs == &own_) {
      return allows(queue_.within_queue, other) ? std::optional(Ground::same_queue) : std::nullopt;
    }
    if (!allows(queue_.within_cohort, other) || !borrows(other)) {
      return std::nullopt;
    }
    for (const QuotaNode* side = &own_; !theirs.is_within(*side); side = side->parent()) {
      if (is_within_quota(*side)) {
        return Ground::reclaims;
      }
    }
    return Ground::outranks;
  }

  [[nodiscard]] bool fits(bool may_borrow) const {
    return (may_borrow || is_within_quota(own_)) &&
           std::ranges::all_of(wanted_, [&](const auto& one) { return one.second <= own_.available(one.first); });
  }

  [[nodiscard]] bool may_go(const Candidate& candidate, bool may_borrow) const {
    const Entry& other = *candidate.entry;
    const bool is_low = other.priority < preemptor_.priority && queue_.highest_victim_when_borrowing >= other.priority;
    return candidate.ground == Ground::same_queue ||
           (borrows(other) && (candidate.ground == Ground::reclaims || !may_borrow || is_low));
  }

  /// Then it spares those that need not go after all, the last first.
  std::vector<Entry*> evict_until_it_fits(bool may_borrow) {
    const auto count = [&](const Entry* entry, int sign) {
      tree_.node(entry->cluster_queue).reserve(entry->usage, sign);
    };
    std::vector<Entry*> taken;
    for (auto next = candidates_.begin(); next != candidates_.end() && !fits(may_borrow); ++next) {
      if (may_go(*next, may_borrow)) {
        count(taken.emplace_back(next->entry), -1);
      }
    }
    const bool is_enough = fits(may_borrow);
    std::vector<Entry*> victims;
    for (Entry* entry : std::views::reverse(taken)) {
      count(entry, 1);
      if (is_enough && !fits(may_borrow)) {
        count(victims.emplace_back(entry), -1);
      }
    }
    std::ranges::for_each(victims, [&](const Entry* entry) { count(entry, 1); });
    return victims;
  }

  QuotaTree& tree_;
  const Entry& preemptor_;
  const ClusterQueue& queue_;
  const QuotaNode& own_;
  const Usage& wanted_;
  std::vector<FlavorResource> lacking_;
  std::vector<Candidate> candidates_;
};

}  // namespace

std::vector<Entry*> find_victims(QuotaTree& tree, const Entry& preemptor, const Usage& wanted,
                                 std::span<Entry* const> admitted) {
  const ClusterQueue& queue = tree.cluster_queues.at(preemptor.cluster_queue);
  return queue.within_queue == Preempts::never && queue.within_cohort == Preempts::never
             ? std::vector<Entry*>()
             : VictimSearch(tree, preemptor, wanted).run(admitted);
}

}  // namespace berth::kueue
