#include "advice/cost/cost.h"

#include <algorithm>

#include "advice/cost/headroom.h"
#include "advice/fixes/workload_fixes.h"
#include "scheduler/explainer.h"
#include "sim/autoscalers/scale_down.h"

namespace berth::cost {
namespace {

/// Plays actions from the cluster as it stands, and lets the autoscalers answer.
class Referee {
 public:
  explicit Referee(const Prospects& prospects)
      : cluster_(prospects.cluster),
        wanted_(prospects.wanted),
        has_prices_(cluster_.autoscaling().fleet().has_prices()),
        headroom_(prospects.headroom) {
    const Transaction undone(cluster_.state().journal());
    baseline_ = come_to_rest();
  }

  [[nodiscard]] const Amount& at_rest() const { return baseline_.total; }
  [[nodiscard]] double worth(const Amount& amount) const { return has_prices_ ? amount.price : amount.size; }

  /// The order in which pods come changes the outcome. So a small cluster plays an action several times, and the least
  /// saving counts.
  std::optional<Action> best_of(const Rivals& rivals) {
    constexpr std::size_t few_pods = 3000;
    const int replays = cluster_.state().pod_count() <= few_pods ? 2 : 0;
    std::optional<Action> best;
    for (const Play& play : rivals) {
      const auto is_ahead = [&](const std::optional<Action>& one) {
        return one && (!best || worth(one->saving) > worth(best->saving));
      };
      std::optional<Action> action = judge(play);
      for (int replay = 0; replay < replays && is_ahead(action); ++replay) {
        std::optional<Action> again = judge(play);
        if (!again || worth(again->saving) < worth(action->saving)) {
          action = std::move(again);
        }
      }
      if (is_ahead(action)) {
        best = std::move(action);
      }
    }
    return best;
  }

 private:
  struct Outcome {
    Amount total;
    double unpriced = 0;  ///< The size of the nodes that have no price.
    std::size_t stranded = 0;
    std::size_t wanted_nodes = 0;
  };

  Outcome come_to_rest() {
    scaling::consolidate(cluster_, scaling::tries_to_come_to_rest);
    Outcome outcome{.total = total_of(cluster_)};
    for (const NodeId node : cluster_.state().nodes().present()) {
      outcome.wanted_nodes += wanted_.count(node);
      outcome.unpriced +=
          has_prices_ && !cluster_.autoscaling().fleet().price_of(node) ? amount_of(cluster_, node).size : 0;
    }
    outcome.stranded = count_stranded(cluster_, headroom_);
    return outcome;
  }

  /// Nothing if it saves next to nothing, or only by moving pods to nodes with no price, or by giving up headroom
  /// or a node that a Pending pod could have.
  std::optional<Action> judge(const Play& play) {
    constexpr double least_share = 0.005;
    const Transaction undone(cluster_.state().journal());
    std::optional<Action> action = play();
    if (!action) {
      return std::nullopt;
    }
    const Outcome outcome = come_to_rest();
    action->saving = baseline_.total - outcome.total - action->saved_anyway;
    if (outcome.stranded > 0) {
      action->notes.emplace_back("Afterwards, as now, an outage leaves some pods with no node.");
    }
    const bool is_sound = outcome.unpriced <= baseline_.unpriced * (1 + 1e-9) &&
                          outcome.stranded <= baseline_.stranded && outcome.wanted_nodes >= baseline_.wanted_nodes;
    return is_sound && worth(action->saving) > least_share * worth(baseline_.total) ? std::move(action) : std::nullopt;
  }

  SimulatedCluster& cluster_;
  const std::set<NodeId>& wanted_;
  bool has_prices_;
  Headroom headroom_;
  Outcome baseline_;
};

std::set<NodeId> nodes_wanted_by(SimulatedCluster& cluster, const std::vector<PodId>& pending) {
  constexpr std::size_t most_shapes = 100;
  std::set<const PodShape*> shapes;
  std::set<NodeId> wanted;
  for (const PodId pod : pending) {
    if (shapes.size() < most_shapes && shapes.insert(cluster.state().pod(pod).shape).second) {
      const std::vector<NodeId> nodes =
          nodes_to_make_room_on(cluster.state(), pod, Explainer(cluster.scheduler()).explain(pod));
      wanted.insert(nodes.begin(), nodes.end());
    }
  }
  return wanted;
}

}  // namespace

CostReport review_cost(SimulatedCluster& cluster, Bill bill, const CostOptions& options) {
  const ClusterState& state = cluster.state();
  CostReport report{.has_prices = cluster.autoscaling().fleet().has_prices(),
                    .is_in_dollars = cluster.autoscaling().fleet().catalog().has_prices(),
                    .headroom = options.headroom,
                    .bill = std::move(bill),
                    .planned = total_of(cluster),
                    .cheapest = find_cheapest(cluster, options.headroom),
                    .gpus = take_gpu_stock(state, state.all_pods())};
  std::vector<PodId> pending;
  for (const PodId pod : state.all_pods()) {
    if (!state.pod(pod).node && !state.pod(pod).shape->owner->ties_to_node()) {
      pending.push_back(pod);
      report.pending.push_back(state.pod(pod).object.meta.key());
    }
  }
  const Prospects prospects{.cluster = cluster,
                            .cheapest = report.cheapest,
                            .wanted = nodes_wanted_by(cluster, pending),
                            .headroom = options.headroom,
                            .requests = options.requests,
                            .packing_scheduler = options.packing_scheduler,
                            .packing_configuration = options.packing_configuration};
  std::vector<Rivals> plays;
  add_general_plays(prospects, plays);
  add_karpenter_plays(prospects, plays);
  Referee referee(prospects);
  report.at_rest = referee.at_rest();
  for (std::size_t done = 0; done < plays.size(); ++done) {
    if (options.progress) {
      options.progress(done, plays.size());
    }
    if (std::optional<Action> action = referee.best_of(plays[done])) {
      (action->kind == "arm64" || action->kind == "spot" ? report.choices : report.actions)
          .push_back(std::move(*action));
    }
  }
  for (std::vector<Action>* list : {&report.actions, &report.choices}) {
    std::ranges::stable_sort(*list, std::greater{}, [&](const Action& one) { return referee.worth(one.saving); });
  }
  return report;
}

}  // namespace berth::cost
