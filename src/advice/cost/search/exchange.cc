#include "advice/cost/search/exchange.h"

#include <map>
#include <numeric>
#include <optional>

#include "advice/cost/search/repacker.h"

namespace berth::cost {
namespace {

class Exchanger {
 public:
  Exchanger(const Problem& problem, const Relaxation& guide, Packing fleet, std::uint64_t seed)
      : problem_(problem),
        guide_(guide),
        dice_(seed),
        repacker_(problem, dice_),
        inventory_(problem),
        families_(problem.families_by_cost()),
        fleet_(std::move(fleet)),
        best_(fleet_),
        cost_(cost_of(fleet_)),
        least_cost_(cost_) {
    std::ranges::for_each(fleet_, [&](const PackedNode& node) { inventory_.add(node.node_class()); });
  }

  Packing run(std::size_t steps) {
    constexpr std::size_t steps_for_a_proposal = 30;
    constexpr double near_enough = 1.0005;
    for (std::size_t proposals = 1; least_cost_ > near_enough * guide_.bound && !fleet_.empty(); ++proposals) {
      const double progress =
          static_cast<double>(repacker_.steps() + (steps_for_a_proposal * proposals)) / static_cast<double>(steps);
      if (progress >= 1) {
        break;
      }
      try_exchange(1 - progress);
    }
    return std::move(best_);
  }

 private:
  static constexpr std::size_t neighbourhood = 24;

  /// Brings some nodes to the front: first those to give up, which tend to be wasteful, and then those that may take
  /// their pods. Returns how many there are of both.
  std::size_t choose_nodes(std::size_t leaving) {
    const std::size_t count = std::min(fleet_.size(), neighbourhood);
    const auto waste = [&](const PackedNode& node) { return node.kind().cost - value_on(node); };
    for (std::size_t position = 0; position < (count < fleet_.size() ? count : leaving); ++position) {
      std::size_t chosen = position + dice_.below(fleet_.size() - position);
      if (const std::size_t rival = position + dice_.below(fleet_.size() - position);
          count < fleet_.size() && position < leaving && waste(fleet_[rival]) > waste(fleet_[chosen])) {
        chosen = rival;
      }
      std::swap(fleet_[position], fleet_[chosen]);
    }
    return count;
  }

  const std::vector<std::size_t>& choose_family(std::size_t turn, std::size_t leaving) {
    constexpr double strangers = 0.15;
    if (dice_.share() < strangers) {
      return families_[problem_.nodes[dice_.below(problem_.nodes.size())].family];
    }
    return families_[fleet_[turn < leaving ? turn : dice_.below(leaving)].kind().family];
  }

  /// The most efficient of a few that cost less than `budget`.
  std::optional<std::size_t> draw(const std::vector<std::size_t>& family, double budget) {
    constexpr int draws = 3;
    const auto affordable = static_cast<std::size_t>(
        std::ranges::lower_bound(family, budget, {}, [&](std::size_t node) { return problem_.nodes[node].cost; }) -
        family.begin());
    std::optional<std::size_t> best;
    for (int turn = 0; turn < draws && affordable > 0; ++turn) {
      const std::size_t node = family[dice_.below(affordable)];
      best = inventory_.can_add(node) && (!best || guide_.efficiency[node] > guide_.efficiency[*best]) ? node : best;
    }
    return best;
  }

  /// Buys up to three nodes that make up for `missing` in sum, for less than `budget`. Returns whether it could.
  bool buy(std::size_t leaving, Amounts missing, double budget, std::vector<std::size_t>& bought) {
    const Amounts nothing(problem_.resources);
    const std::size_t count = dice_.below(4);
    for (std::size_t turn = 0; turn < count; ++turn) {
      const std::vector<std::size_t>& family = choose_family(count - 1 - turn, leaving);
      std::optional<std::size_t> node;
      if (turn + 1 < count) {
        node = draw(family, budget);
      } else {
        const auto last = std::ranges::find_if(family, [&](std::size_t one) {
          return problem_.nodes[one].cost >= budget ||
                 (fits_in(missing, problem_.nodes[one].room) && inventory_.can_add(one));
        });
        node = last != family.end() && problem_.nodes[*last].cost < budget ? std::optional(*last) : std::nullopt;
      }
      if (!node) {
        return false;
      }
      inventory_.add(*node);
      bought.push_back(*node);
      budget -= problem_.nodes[*node].cost;
      add_to(missing, problem_.nodes[*node].room, -1);
    }
    return budget > 0 && fits_in(missing, nothing);
  }

  /// Early on, an exchange may cost a little more, so that the search does not stay with its first idea.
  void try_exchange(double time_left) {
    constexpr double slack = 0.01;
    const std::size_t leaving = 1 + dice_.below(std::min<std::size_t>(3, fleet_.size()));
    const std::size_t count = choose_nodes(leaving);
    const std::span<const PackedNode> gone = std::span(fleet_).first(leaving);
    Amounts missing(problem_.resources);
    std::ranges::for_each(std::span(fleet_).first(count),
                          [&](const PackedNode& node) { add_to(missing, node.free(), -1); });
    for (const PackedNode& node : gone) {
      add_to(missing, node.kind().room);
      inventory_.remove(node.node_class());
    }
    const double tolerance =
        count == fleet_.size() ? (least_cost_ * (1 + (slack * time_left * dice_.share()))) - cost_ : 0;
    std::vector<std::size_t> bought;
    if (buy(leaving, missing, (cost_of(gone) * (1 - 1e-9)) + std::max(0.0, tolerance), bought) &&
        std::ranges::none_of(gone, [&](const PackedNode& node) { return is_missed(node); }) &&
        !std::ranges::is_permutation(gone, bought, {}, &PackedNode::node_class) && may_hold(leaving, count, bought) &&
        repack(leaving, count, bought)) {
      return;
    }
    std::ranges::for_each(bought, [&](std::size_t node) { inventory_.remove(node); });
    std::ranges::for_each(gone, [&](const PackedNode& node) { inventory_.add(node.node_class()); });
  }

  [[nodiscard]] bool is_missed(const PackedNode& gone) const {
    return inventory_.lacks(gone.node_class()) || inventory_.is_short(gone.kind().pool);
  }

  /// Takes it out of the inventory, unless the fleet must have it.
  bool give_up(const PackedNode& node) {
    inventory_.remove(node.node_class());
    const bool is_needed = is_missed(node);
    if (is_needed) {
      inventory_.add(node.node_class());
    }
    return !is_needed;
  }

  [[nodiscard]] double value_on(const PackedNode& node) const {
    double value = 0;
    std::ranges::for_each(node.pods(), [&](std::uint32_t pod) { value += guide_.pod_values[pod]; });
    return value;
  }

  /// No node holds pods that are worth more than it earns, which rules out most hopeless exchanges quickly.
  [[nodiscard]] bool may_hold(std::size_t leaving, std::size_t count, std::span<const std::size_t> bought) const {
    const auto earnings = [&](std::size_t node) {
      return problem_.nodes[node].most == unlimited ? guide_.efficiency[node] * problem_.nodes[node].cost
                                                    : std::numeric_limits<double>::infinity();
    };
    double spare = 1e-9;
    for (std::size_t position = 0; position < count; ++position) {
      spare += (position < leaving ? 0 : earnings(fleet_[position].node_class())) - value_on(fleet_[position]);
    }
    std::ranges::for_each(bought, [&](std::size_t node) { spare += earnings(node); });
    return spare >= 0;
  }

  bool repack(std::size_t leaving, std::size_t count, std::span<const std::size_t> bought) {
    const auto at = [&](std::size_t position) { return fleet_.begin() + static_cast<std::ptrdiff_t>(position); };
    Packing nodes(at(leaving), at(count));
    std::ranges::for_each(bought, [&](std::size_t node) { nodes.emplace_back(problem_, node); });
    std::vector<std::uint32_t> pods;
    std::for_each(at(0), at(leaving),
                  [&](const PackedNode& node) { std::ranges::copy(node.pods(), std::back_inserter(pods)); });
    if (!repacker_.repack(nodes, std::move(pods))) {
      return false;
    }
    std::erase_if(nodes, [&](const PackedNode& node) { return node.pods().empty() && give_up(node); });
    fleet_.erase(at(0), at(count));
    std::ranges::move(nodes, std::back_inserter(fleet_));
    cost_ = cost_of(fleet_);
    if (cost_ < least_cost_) {
      least_cost_ = cost_;
      best_ = fleet_;
    }
    return true;
  }

  const Problem& problem_;
  const Relaxation& guide_;
  Dice dice_;
  Repacker repacker_;
  Inventory inventory_;
  std::vector<std::vector<std::size_t>> families_;
  Packing fleet_;
  Packing best_;
  double cost_;
  double least_cost_;
};

}  // namespace

Packing improve(const Problem& problem, const Relaxation& guide, Packing fleet, std::size_t steps, std::uint64_t seed) {
  return Exchanger(problem, guide, std::move(fleet), seed).run(steps);
}

}  // namespace berth::cost
