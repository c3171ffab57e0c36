#include "advice/rebalance/rebalance.h"

#include <algorithm>
#include <cmath>

#include "advice/rebalance/faults.h"
#include "advice/rebalance/make_room.h"
#include "advice/subject.h"
#include "base/text.h"

namespace berth::rebalance {
namespace {

/// Whether the pod keeps its node in use.
bool occupies(const api::Meta& pod) { return !pod.terminating && !pod.owner->ties_to_node(); }

/// Pursues each goal in turn, in rounds, until one round has moved nothing. That round says what is left.
class Rebalancer {
 public:
  Rebalancer(SimulatedCluster& simulated, Scheduler& scheduler, const DeschedulerPolicy& wishes,
             std::vector<PodId> to_fit)
      : cluster_(simulated.state()),
        mover_(simulated, scheduler, wishes),
        gauge_(mover_.gauge()),
        to_fit_(std::move(to_fit)) {
    for (const Strategy& strategy : wishes.strategies) {
      strategies_.push_back(&strategy);
      proposal_.goals.insert(strategy.goal);
      proposal_.by_load = proposal_.by_load || strategy.by_load;
    }
    std::ranges::stable_sort(strategies_, {}, &Strategy::goal);
    proposal_.unsupported = wishes.unsupported;
  }

  Proposal run() && {
    proposal_.before = standing();
    std::size_t moves = 0;
    do {
      moves = mover_.moves().size();
      proposal_.left.clear();
      for (const Strategy* strategy : strategies_) {
        pursue(*strategy);
      }
    } while (mover_.moves().size() > moves);
    proposal_.after = standing();
    proposal_.moves = mover_.moves();
    return std::move(proposal_);
  }

 private:
  void pursue(const Strategy& strategy) {
    const std::size_t moves = mover_.moves().size();
    switch (strategy.goal) {
      case Goal::spread:
        mend_spread(strategy);
        break;
      case Goal::fit:
        fit(strategy);
        break;
      case Goal::relieve:
        relieve(strategy);
        break;
      case Goal::empty:
        empty(strategy);
        break;
      default:
        repair(strategy);
    }
    if (mover_.moves().size() > moves) {
      mover_.place_pending();
    }
  }

  [[nodiscard]] std::string key_of(PodId pod) const { return cluster_.pod(pod).object.meta.key(); }
  [[nodiscard]] std::string stuck(PodId pod, const Mover::Outcome& outcome) const {
    return fmt::format("{}: {}", key_of(pod), outcome.error());
  }

  /// The least important first, and of those the youngest.
  [[nodiscard]] std::vector<PodId> in_order_of_going(std::vector<PodId> pods) const {
    std::erase_if(pods, [&](PodId pod) { return !occupies(cluster_.pod(pod).object.meta); });
    std::ranges::sort(pods, [&](PodId a, PodId b) {
      const api::Pod& first = cluster_.pod(a).object;
      const api::Pod& second = cluster_.pod(b).object;
      return std::forward_as_tuple(first.priority(), second.meta.created, a) <
             std::forward_as_tuple(second.priority(), first.meta.created, b);
    });
    return pods;
  }

  void repair(const Strategy& strategy) {
    const auto fault = [&](PodId pod) { return fault_of(cluster_, mover_.scheduler(), pod, strategy); };
    std::vector<PodId> pods = cluster_.all_pods();
    std::erase_if(pods, [&](PodId pod) { return !fault(pod); });
    for (const PodId pod : in_order_of_going(std::move(pods))) {
      const std::optional<std::string> problem = fault(pod);  // An earlier move may have cured it.
      if (const Mover::Outcome moved =
              problem ? mover_.move(pod, {.strategy = strategy, .why = *problem}) : Mover::Outcome();
          !moved) {
        proposal_.left.push_back({.goal = strategy.goal,
                                  .subject = key_of(pod),
                                  .problem = problem.value_or(""),
                                  .obstacle = moved.error()});
      }
    }
  }

  static bool mends(const Strategy& strategy, const SpreadRule& rule) {
    return strategy.goal == Goal::spread && (rule.constraint.hard ? strategy.mends_hard : strategy.mends_soft);
  }

  /// The pods that the rule counts in domains that have too many, those of the fullest domains and nodes first.
  [[nodiscard]] std::vector<PodId> crowd_of(const SpreadRule& rule, const Skew& skew) const {
    std::vector<PodId> pods;
    std::map<PodId, std::pair<std::int64_t, std::int64_t>> depth;
    for (const NodeCount& count : rule.scope.pods->pods) {
      std::vector<PodId> here =
          skew.excess_around(count.node) > 0 ? cluster_.pods_on(count.node) : std::vector<PodId>();
      std::erase_if(here, [&](PodId pod) { return !cluster_.pod(pod).shape->is_selected_by(*rule.scope.pods); });
      for (std::int64_t height = count.live; const PodId pod : in_order_of_going(std::move(here))) {
        pods.push_back(pod);
        depth[pod] = {skew.excess_around(count.node), height--};
      }
    }
    std::ranges::stable_sort(pods, std::greater{}, [&](PodId pod) { return depth[pod]; });
    return pods;
  }

  void mend_spread(const Strategy& strategy) {
    for (const SpreadRule& rule : mover_.spread().all()) {
      Skew skew(cluster_, rule);
      if (!mends(strategy, rule) || skew.excess() == 0) {
        continue;
      }
      const std::string limit =
          fmt::format("maxSkew {} over {}", rule.constraint.max_skew, rule.constraint.topology_key);
      const MoveGoal aim{.strategy = strategy, .why = "past " + limit, .mended = &rule};
      std::string obstacle = "its pods are tied to their nodes";
      for (const PodId pod : crowd_of(rule, skew)) {
        if (skew.excess_around(cluster_.pod(pod).node.value()) == 0) {
          continue;
        }
        if (const Mover::Outcome moved = mover_.move(pod, aim)) {
          skew = Skew(cluster_, rule);
        } else {
          obstacle = stuck(pod, moved);
        }
      }
      if (skew.excess() > 0) {
        proposal_.left.push_back(
            {.goal = Goal::spread,
             .subject = rule.workload.to_string(),
             .problem = fmt::format("{} past {}", counted(static_cast<std::size_t>(skew.excess()), "pod"), limit),
             .obstacle = obstacle});
      }
    }
  }

  void fit(const Strategy& strategy) {
    std::map<std::uint64_t, std::string> unresolvable;  // By shape.
    for (const PodId pod : to_fit_) {
      if (cluster_.pod(pod).node) {
        continue;
      }
      const std::uint64_t shape = cluster_.pod(pod).shape->serial;
      const std::string* known = find_in(unresolvable, shape);
      if (const Mover::Outcome made = known != nullptr ? std::unexpected(*known) : make_room(mover_, pod, strategy);
          !made) {
        unresolvable[shape] = made.error();
        proposal_.left.push_back(
            {.goal = Goal::fit, .subject = key_of(pod), .problem = "Pending", .obstacle = made.error()});
      }
    }
  }

  [[nodiscard]] bool is_in_use(NodeId node) const {
    return std::ranges::any_of(cluster_.pod_infos(node),
                               [&](const PodInfo& one) { return occupies(cluster_.pod(one.pod).object.meta); });
  }

  [[nodiscard]] bool is_packed(PodId pod) const {
    const Profile* profile = mover_.scheduler().profile_of(cluster_.pod(pod).object);
    return profile != nullptr && profile->leans(ScoringStrategy::packs);
  }

  /// Where requests are packed on purpose, a full node is no hot one.
  [[nodiscard]] bool minds_heat(PodId pod, const NodeUtilization::Limits& limits) const {
    return limits.by_load || !is_packed(pod);
  }

  [[nodiscard]] bool is_hot(NodeId node, const NodeUtilization::Limits& limits) const {
    return gauge_.knows(node, limits.by_load) && gauge_.overshoot(node, limits) > 0 &&
           std::ranges::any_of(cluster_.pod_infos(node),
                               [&](const PodInfo& one) { return minds_heat(one.pod, limits); });
  }

  [[nodiscard]] std::vector<NodeUtilization::Limits> ceilings() const {
    std::vector<NodeUtilization::Limits> all;
    for (const Strategy* strategy : strategies_) {
      if (strategy->goal == Goal::relieve) {
        all.push_back(gauge_.high(*strategy));
      }
    }
    return all;
  }

  [[nodiscard]] bool stays_cool(NodeId node, PodId guest, const std::vector<NodeUtilization::Limits>& all) const {
    return std::ranges::all_of(all, [&](const NodeUtilization::Limits& limits) {
      return !minds_heat(guest, limits) ||
             (gauge_.knows(node, limits.by_load) && gauge_.overshoot(node, limits, guest) <= 0);
    });
  }

  /// Empty unless there are more of them than the strategy tolerates.
  [[nodiscard]] NodeSet little_used(const Strategy& strategy) const {
    const NodeUtilization::Limits low = gauge_.low(strategy);
    NodeSet nodes(cluster_.nodes().capacity());
    for (const NodeId node : cluster_.nodes().present() - cluster_.nodes().cordoned()) {
      nodes.set(node, !low.shares.empty() && gauge_.knows(node, strategy.by_load) && gauge_.overshoot(node, low) <= 0);
    }
    return nodes.count() > strategy.tolerated_low_nodes ? nodes : NodeSet(nodes.capacity());
  }

  /// The resource that is furthest past its limit, or closest to it.
  [[nodiscard]] ResourceId tightest(NodeId node, const NodeUtilization::Limits& limits) const {
    const auto found = std::ranges::max_element(limits.shares, {}, [&](const auto& limit) {
      return gauge_.share(node, limit.first, limits.by_load) - limit.second;
    });
    return found != limits.shares.end() ? found->first : resource::cpu;
  }

  [[nodiscard]] std::string describe_use(NodeId node, const NodeUtilization::Limits& limits) const {
    const ResourceId resource = tightest(node, limits);
    return fmt::format("{} is {}% {}", cluster_.resources().name(resource),
                       std::lround(100 * gauge_.share(node, resource, limits.by_load)),
                       limits.by_load ? "used" : "requested");
  }

  [[nodiscard]] std::vector<NodeId> sorted(const NodeSet& nodes, const NodeUtilization::Limits& limits,
                                           double direction) const {
    std::vector<NodeId> list;
    list.reserve(nodes.count());
    for (const NodeId node : nodes) {
      list.push_back(node);
    }
    std::ranges::stable_sort(list, {}, [&](NodeId node) { return direction * gauge_.overshoot(node, limits); });
    return list;
  }

  void relieve(const Strategy& strategy) {
    const NodeUtilization::Limits high = gauge_.high(strategy);
    const std::vector<NodeUtilization::Limits> all = ceilings();
    const NodeSet receivers = little_used(strategy);
    for (const NodeId node : sorted(cluster_.nodes().present(), high, -1)) {
      if (!is_hot(node, high)) {
        continue;
      }
      const ResourceId resource = tightest(node, high);
      const auto relief = [&](PodId pod) { return gauge_.share_of(pod, node, resource, high.by_load); };
      std::vector<PodId> pods = in_order_of_going(cluster_.pods_on(node));
      std::erase_if(pods, [&](PodId pod) { return relief(pod) <= 0 || !minds_heat(pod, high); });
      std::ranges::stable_sort(pods, {},
                               [&](PodId pod) { return std::pair(cluster_.pod(pod).shape->priority, -relief(pod)); });
      std::string obstacle = "no pod that could move would help";
      for (const PodId pod : pods) {
        const auto suits = [&](NodeId other) { return receivers.contains(other) && stays_cool(other, pod, all); };
        if (gauge_.overshoot(node, high) <= 0 || tightest(node, high) != resource) {
          break;
        }
        if (const Mover::Outcome moved =
                mover_.move(pod, {.strategy = strategy,
                                  .why = describe_use(node, high),
                                  .is_served_by = suits,
                                  .otherwise = receivers.count() > 0 ? "which is not little used, or would become hot"
                                                                     : "and too few nodes are little used"});
            !moved) {
          obstacle = stuck(pod, moved);
        }
      }
      if (is_hot(node, high)) {
        proposal_.left.push_back({.goal = Goal::relieve,
                                  .subject = cluster_.nodes().name(node),
                                  .problem = describe_use(node, high),
                                  .obstacle = obstacle});
      }
    }
  }

  /// A node is emptied wholly or not at all, into nodes that stay in use anyway.
  Mover::Outcome vacate(NodeId node, const MoveGoal& purpose, const std::vector<NodeUtilization::Limits>& all) {
    std::vector<PodId> pods = in_order_of_going(cluster_.pods_on(node));
    for (const PodId pod : pods) {
      if (const std::optional<std::string> held = mover_.restraint(pod, purpose.strategy)) {
        return std::unexpected(stuck(pod, std::unexpected(*held)));
      }
    }
    std::ranges::stable_sort(pods, std::greater{}, [&](PodId pod) { return nominal_use(*cluster_.pod(pod).shape); });
    Transaction transaction(cluster_.journal());
    for (const PodId pod : pods) {
      MoveGoal aim = purpose;
      aim.is_served_by = [&](NodeId other) { return is_in_use(other) && stays_cool(other, pod, all); };
      if (const Mover::Outcome moved = mover_.move(pod, aim); !moved) {
        return std::unexpected(stuck(pod, moved));
      }
    }
    transaction.commit();
    return {};
  }

  void empty(const Strategy& strategy) {
    const NodeUtilization::Limits low = gauge_.low(strategy);
    const std::vector<NodeUtilization::Limits> all = ceilings();
    NodeSet receivers(cluster_.nodes().capacity());  // They wait a round, so that few pods are moved twice.
    std::size_t seen = mover_.moves().size();
    std::size_t unpacked = 0;
    for (const NodeId node : sorted(little_used(strategy), low, 1)) {
      if (receivers.contains(node) || cluster_.nodes()[node].is_kept || !is_in_use(node)) {
        continue;
      }
      const MoveGoal aim{.strategy = strategy,
                         .why = describe_use(node, low),
                         .otherwise = "which is not in use, or would become hot"};
      if (const Mover::Outcome emptied = vacate(node, aim, all); emptied) {
        for (; seen < mover_.moves().size(); ++seen) {
          receivers.insert(mover_.moves()[seen].to);
        }
      } else if (std::ranges::none_of(cluster_.pods_on(node), [&](PodId pod) { return is_packed(pod); })) {
        ++unpacked;
      } else {
        proposal_.left.push_back({.goal = Goal::empty,
                                  .subject = cluster_.nodes().name(node),
                                  .problem = aim.why,
                                  .obstacle = emptied.error()});
      }
    }
    if (unpacked > 0) {
      proposal_.left.push_back({.goal = Goal::empty,
                                .subject = counted(unpacked, "node"),
                                .problem = "little used",
                                .obstacle = "emptying them takes a profile that packs"});
    }
  }

  std::size_t count_misplaced() {
    std::size_t count = 0;
    for (const PodId pod : cluster_.all_pods()) {
      const auto faults = [&](const Strategy* strategy) {
        return strategy->goal < Goal::spread && fault_of(cluster_, mover_.scheduler(), pod, *strategy);
      };
      count += std::ranges::any_of(strategies_, faults) ? 1 : 0;
    }
    for (const SpreadRule& rule : mover_.spread().all()) {
      if (std::ranges::any_of(strategies_, [&](const Strategy* strategy) { return mends(*strategy, rule); })) {
        count += static_cast<std::size_t>(Skew(cluster_, rule).excess());
      }
    }
    return count;
  }

  Balance standing() {
    Balance now{.misplaced = count_misplaced(), .pending = mover_.pending()};
    now.nodes.resize(cluster_.nodes().capacity());
    const std::vector<NodeUtilization::Limits> all = ceilings();
    for (const NodeId id : cluster_.nodes().present()) {
      const Balance::Node& node =
          now.nodes[index(id)] = {.pods = cluster_.pod_infos(id).size(),
                                  .cpu = gauge_.share(id, resource::cpu, proposal_.by_load),
                                  .memory = gauge_.share(id, resource::memory, proposal_.by_load),
                                  .is_in_use = is_in_use(id),
                                  .is_hot = std::ranges::any_of(
                                      all, [&](const NodeUtilization::Limits& limits) { return is_hot(id, limits); })};
      now.nodes_in_use += node.is_in_use ? 1 : 0;
      now.hot_nodes += node.is_hot ? 1 : 0;
    }
    return now;
  }

  ClusterState& cluster_;
  Mover mover_;
  const NodeUtilization& gauge_;
  std::vector<PodId> to_fit_;
  std::vector<const Strategy*> strategies_;
  Proposal proposal_;
};

}  // namespace

Result<Proposal> propose(SimulatedCluster& simulated, Scheduler& scheduler, const DeschedulerPolicy& wishes) {
  std::vector<PodId> to_fit;
  if (!wishes.to_fit.empty()) {
    const Result<Subject> subject = find_subject(simulated, wishes.to_fit, wishes.namespace_name);
    BERTH_TRY(subject);
    const auto* workload = std::get_if<WorkloadName>(&*subject);
    to_fit = workload != nullptr ? pods_of(simulated.state(), *workload) : std::vector{std::get<PodId>(*subject)};
  }
  if (std::ranges::any_of(wishes.strategies, &Strategy::by_load) &&
      std::ranges::none_of(simulated.state().all_pods(),
                           [&, gauge = NodeUtilization(simulated.state(), true)](PodId pod) {
                             const std::optional<NodeId> node = simulated.state().pod(pod).node;
                             return node && gauge.knows(*node, true);
                           })) {
    return fail("no node that has a pod has a fresh sample of its load; see docs/load.md for the sources");
  }
  return Rebalancer(simulated, scheduler, wishes, std::move(to_fit)).run();
}

}  // namespace berth::rebalance
