#include "advice/rebalance/rebalance.h"

#include <algorithm>

#include "advice/rebalance/emptier.h"
#include "advice/rebalance/faults.h"
#include "advice/rebalance/make_room.h"
#include "advice/subject.h"
#include "base/text.h"

namespace berth::rebalance {
namespace {

/// Pursues each goal in turn, in rounds, until one round has moved nothing. That round says what is left.
class Rebalancer {
 public:
  Rebalancer(SimulatedCluster& simulated, Scheduler& scheduler, const DeschedulerPolicy& wishes,
             std::vector<PodId> to_fit)
      : cluster_(simulated.state()),
        mover_(simulated, scheduler, wishes),
        gauge_(mover_.gauge()),
        pressure_(mover_, wishes),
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
    proposal_.cordons = mover_.cordons();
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

  void repair(const Strategy& strategy) {
    const auto fault = [&](PodId pod) { return fault_of(cluster_, mover_.scheduler(), pod, strategy); };
    std::vector<PodId> pods = cluster_.all_pods();
    std::erase_if(pods, [&](PodId pod) { return !fault(pod); });
    for (const PodId pod : in_order_of_going(cluster_, std::move(pods))) {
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
      for (std::int64_t height = count.live; const PodId pod : in_order_of_going(cluster_, std::move(here))) {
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

  void relieve(const Strategy& strategy) {
    const NodeUtilization::Limits high = gauge_.high(strategy);
    const std::vector<NodeUtilization::Limits> all = pressure_.ceilings();
    const NodeSet receivers = pressure_.little_used(strategy);
    for (const NodeId node : pressure_.sorted(cluster_.nodes().present(), high, -1)) {
      if (!pressure_.is_hot(node, high)) {
        continue;
      }
      const ResourceId resource = pressure_.tightest(node, high);
      const auto relief = [&](PodId pod) { return gauge_.share_of(pod, node, resource, high.by_load); };
      std::vector<PodId> pods = in_order_of_going(cluster_, cluster_.pods_on(node));
      std::erase_if(pods, [&](PodId pod) { return relief(pod) <= 0 || !pressure_.minds_heat(pod, high); });
      std::ranges::stable_sort(pods, {},
                               [&](PodId pod) { return std::pair(cluster_.pod(pod).shape->priority, -relief(pod)); });
      std::string obstacle = "no pod that could move would help";
      for (const PodId pod : pods) {
        const auto suits = [&](NodeId other) {
          return receivers.contains(other) && pressure_.stays_cool(other, pod, all);
        };
        if (gauge_.overshoot(node, high) <= 0 || pressure_.tightest(node, high) != resource) {
          break;
        }
        if (const Mover::Outcome moved =
                mover_.move(pod, {.strategy = strategy,
                                  .why = pressure_.describe_use(node, high),
                                  .is_served_by = suits,
                                  .otherwise = receivers.count() > 0 ? "which is not little used, or would become hot"
                                                                     : "and too few nodes are little used"});
            !moved) {
          obstacle = stuck(pod, moved);
        }
      }
      if (pressure_.is_hot(node, high)) {
        proposal_.left.push_back({.goal = Goal::relieve,
                                  .subject = cluster_.nodes().name(node),
                                  .problem = pressure_.describe_use(node, high),
                                  .obstacle = obstacle});
      }
    }
  }

  void empty(const Strategy& strategy) {
    Emptier& emptier = emptiers_.try_emplace(&strategy, mover_, pressure_, strategy).first->second;
    std::ranges::move(emptier.run(), std::back_inserter(proposal_.left));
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
    const std::vector<NodeUtilization::Limits> all = pressure_.ceilings();
    for (const NodeId id : cluster_.nodes().present()) {
      const Balance::Node& node = now.nodes[index(id)] = {
          .pods = cluster_.pod_infos(id).size(),
          .cpu = gauge_.share(id, resource::cpu, proposal_.by_load),
          .memory = gauge_.share(id, resource::memory, proposal_.by_load),
          .is_in_use = pressure_.is_in_use(id),
          .is_hot = std::ranges::any_of(
              all, [&](const NodeUtilization::Limits& limits) { return pressure_.is_hot(id, limits); })};
      now.nodes_in_use += node.is_in_use ? 1 : 0;
      now.hot_nodes += node.is_hot ? 1 : 0;
    }
    return now;
  }

  ClusterState& cluster_;
  Mover mover_;
  const NodeUtilization& gauge_;
  NodePressure pressure_;
  std::map<const Strategy*, Emptier> emptiers_;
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
