#include "advice/rebalance/mover.h"

#include <algorithm>

#include "advice/rebalance/faults.h"
#include "sim/controllers/displacement.h"
#include "sim/node_changes.h"
#include "sim/simulation.h"

namespace berth::rebalance {
namespace {

/// No goal undoes the work of one before it, so plans come to rest. This bounds how long they may take to.
constexpr std::size_t most_moves_of_a_pod = 3;

template <typename Counts, typename Key>
std::size_t count_of(const Counts& counts, const Key& key) {
  const std::size_t* count = find_in(counts, key);
  return count != nullptr ? *count : 0;
}

}  // namespace

/// Which nodes a pod may land on. It is made with the pod in place, and asked with the pod lifted.
class Mover::DestinationCheck {
 public:
  DestinationCheck(const Mover& mover, PodId pod, const MoveGoal& aim)
      : mover_(mover),
        aim_(aim),
        origin_(mover.cluster_.pod(pod).node.value()),
        spec_(mover.cluster_.pod(pod).shape->spec),
        leash_(leash_of(mover.cluster_, mover.scheduler_, pod)),
        rules_(mover.spread_.counting(*mover.cluster_.pod(pod).shape)) {
    const bool is_mending_hard = is_repair(aim.strategy.goal) && (aim.mended == nullptr || aim.mended->constraint.hard);
    std::erase_if(rules_, [&](const SpreadRule* rule) { return is_mending_hard && !rule->constraint.hard; });
    for (const SpreadRule* rule : rules_) {
      most_excess_.push_back(Skew(mover.cluster_, *rule).excess() - (rule == aim.mended ? 1 : 0));
    }
  }

  [[nodiscard]] Outcome check(const NodeSet& nodes) const {
    const ClusterState& cluster = mover_.cluster_;
    std::vector<Skew> skews;
    skews.reserve(rules_.size());
    for (const SpreadRule* rule : rules_) {
      skews.emplace_back(cluster, *rule);
    }
    for (const NodeId node : nodes) {
      if (const std::string_view flaw = flaw_of(node, skews); !flaw.empty()) {
        return std::unexpected(fmt::format("its replacement {} go to {}, {}", nodes.count() > 1 ? "could" : "would",
                                           cluster.nodes().name(node), flaw));
      }
    }
    return {};
  }

 private:
  [[nodiscard]] std::string_view flaw_of(NodeId node, const std::vector<Skew>& skews) const {
    if (node == origin_) {
      return "the node that the pod is on now";
    }
    if (!leash_.contains(node)) {
      return "away from a pod that requires it nearby";
    }
    for (std::size_t position = 0; position < skews.size(); ++position) {
      if (skews[position].excess_with(node) > most_excess_[position]) {
        return rules_[position] == aim_.mended ? "which is no better" : "which would skew a spread";
      }
    }
    const auto objects = [&](const Strategy& strategy) {
      return strategy.goal == Goal::taints &&
             offending_taint(mover_.cluster_.nodes()[node], *spec_, strategy) != nullptr;
    };
    if (std::ranges::any_of(mover_.wishes_.strategies, objects)) {
      return "whose taint it does not tolerate";
    }
    return aim_.is_served_by && !aim_.is_served_by(node) ? aim_.otherwise : "";
  }

  const Mover& mover_;
  const MoveGoal& aim_;
  NodeId origin_;
  Shared<api::PodSpec> spec_;
  NodeSet leash_;
  std::vector<const SpreadRule*> rules_;
  std::vector<std::int64_t> most_excess_;
};

Mover::Mover(SimulatedCluster& simulated, Scheduler& scheduler, const DeschedulerPolicy& wishes)
    : simulated_(simulated),
      cluster_(simulated.state()),
      scheduler_(scheduler),
      wishes_(wishes),
      eviction_filter_(simulated, scheduler, wishes),
      replicas_(simulated, wishes.surge),
      spread_(cluster_,
              std::ranges::any_of(wishes.strategies,
                                  [](const Strategy& one) { return one.goal == Goal::spread && one.mends_soft; })),
      gauge_(cluster_, std::ranges::any_of(wishes.strategies, &Strategy::by_load)),
      waiting_(cluster_.all_pods()) {
  std::erase_if(waiting_,
                [&](PodId pod) { return cluster_.pod(pod).node || cluster_.pod(pod).object.meta.terminating; });
  std::ranges::sort(waiting_, {}, [&](PodId pod) { return scheduler_.rank(pod); });
}

std::optional<std::string> Mover::restraint(PodId pod, const Strategy& strategy) const {
  if (std::optional<std::string> spared = eviction_filter_.reason(pod, strategy.reach, replicas_.needs_surge(pod))) {
    return spared;
  }
  const PodRecord& record = cluster_.pod(pod);
  const NodeId node = record.node.value();
  if (!wishes_.nodes.matches(*cluster_.nodes()[node].meta.labels)) {
    return "its node is not selected by the policy";
  }
  if (cluster_.nodes()[node].is_ready == false) {
    return "its node is not Ready";
  }
  if (std::optional<std::string> risk = replicas_.risk_of_evicting(pod)) {
    return risk;
  }
  if (moves_.size() >= wishes_.most_moves || count_of(by_pod_, pod) >= most_moves_of_a_pod ||
      count_of(by_node_, node) >= std::min(wishes_.most_per_node, strategy.most_per_node) ||
      count_of(by_namespace_, record.object.meta.namespace_name) >= wishes_.most_per_namespace) {
    return "it would go past a cap on moves";
  }
  return std::nullopt;
}

Mover::Outcome Mover::move(PodId pod, const MoveGoal& aim) {
  if (std::optional<std::string> held = restraint(pod, aim.strategy)) {
    return std::unexpected(std::move(*held));
  }
  const api::Pod evicted = cluster_.pod(pod).object;
  Move made{.pod = evicted.meta.key(),
            .from = cluster_.pod(pod).node.value(),
            .goal = aim.strategy.goal,
            .why = aim.why,
            .is_surge = replicas_.needs_surge(pod),
            .cordons = cordons_.size()};
  const DestinationCheck judge(*this, pod, aim);
  Transaction transaction(cluster_.journal());
  gauge_.carry(pod, made.from, -1);
  replace_pod(cluster_, pod);
  BERTH_TRY(made.is_surge ? land_first(pod, evicted, judge, made) : land(pod, evicted, judge, made));
  record(pod, std::move(made));
  transaction.commit();
  return {};
}

// A controller replaces a pod as soon as it begins to terminate, so the replacement may be scheduled with the old pod
// still there, or just after it has gone. The move must be good either way. Only a StatefulSet waits.
Mover::Outcome Mover::land(PodId pod, const api::Pod& evicted, const DestinationCheck& judge, Move& move) {
  move.ties = scheduler_.prospects(pod).best;
  if (move.ties.empty()) {
    return std::unexpected("its replacement would fit nowhere: " + scheduler_.decide(pod).message);
  }
  BERTH_TRY(judge.check(move.ties));
  std::optional<NodeId> landed;
  if (evicted.meta.owner->kind != api::WorkloadKind::stateful_set) {
    const PodId old = linger(evicted, move.from);
    const NodeSet early = scheduler_.prospects(pod).best;
    if (early.empty() && scheduler_.decide(pod).post_filter.preemption) {
      return std::unexpected("its replacement would preempt another pod");
    }
    BERTH_TRY(judge.check(early));
    move.ties |= early;
    landed = early.empty() ? std::nullopt : scheduler_.place_alone(pod);
    cluster_.remove_pod(old);
  }
  landed = landed ? landed : scheduler_.place_alone(pod);
  if (!landed) {
    return std::unexpected("its replacement would fit nowhere");
  }
  move.to = *landed;
  move.ties.erase(*landed);
  return {};
}

// The replacement is scheduled while the old pod runs on, and holds its room, its ports and its place in every count
// that does not go by pod-template-hash. Whether a node serves the goal is asked with the old pod gone.
Mover::Outcome Mover::land_first(PodId pod, const api::Pod& evicted, const DestinationCheck& judge, Move& move) {
  api::Pod released = as_released(evicted);
  released.meta.name += " (released)";
  released.node_name = cluster_.nodes().name(move.from);
  {
    const Transaction undone(cluster_.journal());
    cluster_.add_pod(released, 0);
    move.ties = scheduler_.prospects(pod).best;
    if (move.ties.empty()) {
      return std::unexpected("its replacement must start first, and would fit nowhere while the pod runs: " +
                             scheduler_.decide(pod).message);
    }
  }
  BERTH_TRY(judge.check(move.ties));
  const PodId old = cluster_.add_pod(std::move(released), 0);
  const std::optional<NodeId> landed = scheduler_.place_alone(pod);
  cluster_.remove_pod(old);
  if (!landed) {
    return std::unexpected("its replacement would fit nowhere");
  }
  move.to = *landed;
  move.ties.erase(*landed);
  return {};
}

PodId Mover::linger(api::Pod evicted, NodeId node) {
  evicted.meta.name += " (terminating)";  // No real name has a space.
  evicted.meta.terminating = true;
  evicted.node_name = cluster_.nodes().name(node);
  return cluster_.add_pod(std::move(evicted), 0);
}

void Mover::record(PodId pod, Move move) {
  gauge_.carry(pod, move.to, 1);
  for (std::size_t* count :
       {&by_pod_[pod], &by_node_[move.from], &by_namespace_[cluster_.pod(pod).object.meta.namespace_name]}) {
    ++*count;
    cluster_.journal().record([count] { --*count; });
  }
  moves_.push_back(std::move(move));
  cluster_.journal().record([this] { moves_.pop_back(); });
}

void Mover::cordon(NodeId node) {
  if (!cluster_.nodes().cordoned().contains(node)) {
    edit_node(cluster_, node, berth::cordon);
    cordons_.push_back(node);
    cluster_.journal().record([this] { cordons_.pop_back(); });
  }
}

void Mover::place_pending() {
  std::vector<PodId> unbound = waiting_;
  std::erase_if(unbound, [&](PodId pod) { return cluster_.pod(pod).node.has_value(); });
  schedule_only(simulated_, unbound);
  for (const PodId pod : unbound) {
    if (const auto node = cluster_.pod(pod).node) {
      gauge_.carry(pod, *node, 1);
    }
  }
}

std::size_t Mover::pending() const {
  return static_cast<std::size_t>(std::ranges::count_if(waiting_, [&](PodId pod) { return !cluster_.pod(pod).node; }));
}

}  // namespace berth::rebalance
