#include "cli/rebalance_run.h"

#include "cli/rebalance_undo.h"
#include "io/kube/requests/cordons.h"
#include "io/kube/requests/surge.h"

namespace berth::cli {
namespace {

using namespace std::chrono_literals;
using report::ObjectChange;
using report::Step;

bool is_surprise(const Step& step) { return step.end == Step::End::elsewhere || step.end == Step::End::failed; }

api::Selector selector_of(const SimulatedCluster& simulated, const WorkloadName& name) {
  const api::Workload* workload = simulated.manifests().find_workload(name);
  return workload != nullptr ? workload->selector : api::Selector();
}

class RebalanceRun {
 public:
  RebalanceRun(ApiClient& client, const RebalancePlan& plan, const Patience& patience,
               std::set<WorkloadName>& distrusted, report::RunLog& log)
      : client_(client), plan_(plan), patience_(patience), distrusted_(distrusted), log_(log) {
    for (const rebalance::Move& move : plan.proposal.moves) {
      remaining_.insert(move.pod);
    }
    for (const NodeId node : plan.proposal.cordons) {
      to_cordon_.insert(plan.cluster().nodes().name(node));
    }
  }

  void run() {
    const bool has_failed = !make_moves();
    const bool is_interrupted = patience_.is_interrupted();
    std::string why_not = has_failed ? "not moved, since an earlier step did not end as planned"
                                     : "not moved, since the cluster has changed or a budget does not allow it";
    why_not = is_interrupted ? "not moved, since berth was interrupted" : why_not;
    for (const std::string& pod : remaining_) {
      log_.add(Step{.pod = pod, .end = Step::End::dropped, .detail = why_not});
    }
    if (has_failed || is_interrupted) {
      undo_cordons();
    } else if (!to_cordon_.empty()) {
      keep_cordons();
    }
  }

 private:
  /// False at a surprise.
  bool make_moves() {
    while (const std::optional<Step> step = remaining_.empty() ? std::nullopt : next_step()) {
      log_.add(*step);
      const std::size_t moves = remaining_.erase(step->pod);
      if (is_surprise(*step)) {
        return false;
      }
      const bool is_replaced = step->end == Step::End::as_planned && !step->replacement.empty();
      for (std::size_t later = 1; later < moves && is_replaced; ++later) {
        remaining_.insert(step->replacement);
      }
    }
    return true;
  }

  [[nodiscard]] Result<RebalancePlan> plan_again(rebalance::DeschedulerPolicy wishes) const {
    OfflineOptions options = plan_.workspace->command_input().options;
    options.is_quiet = true;
    wishes.only = remaining_;
    wishes.only_cordons = to_cordon_;
    return RebalancePlan::take(options, [&](Workspace&) { return wishes; });
  }

  /// Plans for the pods that are yet to move. If the first move needs cordons, it makes those and plans once more.
  Result<RebalancePlan> prepare() {
    Result<RebalancePlan> now = plan_again(plan_.wishes);
    if (!now || now->proposal.moves.empty() || now->proposal.moves.front().cordons == 0) {
      return now;
    }
    for (const NodeId node : std::span(now->proposal.cordons).first(now->proposal.moves.front().cordons)) {
      const std::string& name = now->cluster().nodes().name(node);
      if (!patience_.is_interrupted() && !cordon(name, CordonStage::emptying)) {
        return fail("not moved, since node {} could not be cordoned", name);
      }
    }
    return plan_again(plan_.wishes);
  }

  /// Nothing if none of the remaining pods should move now.
  std::optional<Step> next_step() {
    constexpr int most_tries = 10;
    std::optional<Step> step;
    for (int tries = 0; tries < most_tries && !patience_.is_interrupted(); ++tries) {
      const Result<RebalancePlan> now = prepare();
      if (!now) {
        return Step{.pod = *remaining_.begin(), .end = Step::End::failed, .detail = now.error().message};
      }
      const std::vector<rebalance::Move>& moves = now->proposal.moves;
      const bool can_move = !moves.empty() && moves.front().cordons == 0 && !patience_.is_interrupted();
      bool may_work_later = now->may_lag || !moves.empty();
      step = can_move ? std::optional(make_move(*now, may_work_later)) : std::nullopt;
      if (!may_work_later) {
        break;
      }
      sleep_unless(1s, patience_.is_interrupted);
    }
    return step;
  }

  /// Makes the first move of a plan.
  Step make_move(const RebalancePlan& now, bool& may_work_later) {
    const rebalance::Move& move = now.proposal.moves.front();
    const api::Meta& pod = now.pods.at(move.pod);
    const NodeTable& nodes = now.cluster().nodes();
    const auto is_planned = [&](const std::string& name) {
      const std::optional<NodeId> node = nodes.find(name);
      return node && (node == move.to || move.ties.contains(*node));
    };
    const SimulatedCluster& simulated = now.workspace->cluster();
    const WorkloadName workload = workload_of(pod);
    const Result<Replacement> made =
        move.is_surge
            ? surge_and_evict(client_,
                              {.pod = ObjectReference::to(pod),
                               .meta = pod,
                               .deployment = workload.owner.name,
                               .siblings = selector_of(simulated, workload),
                               .is_planned = is_planned},
                              patience_)
            : evict_and_follow(client_, pod, selector_of(simulated, {pod.namespace_name, *pod.owner}), patience_);
    may_work_later = made && !made->refusal.empty() && !made->is_refusal_final;
    Step step{.pod = move.pod, .is_surge = move.is_surge};
    if (!made) {
      step.end = Step::End::failed;
      step.detail = made.error().message;
    } else if (!made->refusal.empty()) {
      step.end = Step::End::dropped;
      step.detail = "not moved: " + made->refusal;
    } else {
      step.replacement = made->pod;
      step.node = made->node;
    }
    if (!step.node.empty() && !is_planned(step.node)) {
      step.end = Step::End::elsewhere;
      step.detail = fmt::format("its replacement went to {}, and not to {}{}; is --config what the scheduler runs?",
                                step.node, nodes.name(move.to), made->was_undone ? ", so the move was undone" : "");
    }
    if (is_surprise(step)) {
      distrusted_.insert(workload);
    }
    return step;
  }

  bool cordon(const std::string& node, CordonStage stage) {
    cordoned_.insert(node);  // A write with no clear answer may have taken effect.
    const Result<bool> changed = cordon_node(client_, node, stage);
    if (changed.value_or(true)) {
      log_.add({.name = node, .action = ObjectChange::Action::cordon, .error = changed ? "" : changed.error().message});
    }
    return changed.has_value();
  }

  void undo_cordons() {
    for (const std::string& node : cordoned_) {
      undo_cordon(client_, node, log_);
    }
  }

  /// A node stays cordoned only if it is empty now.
  void keep_cordons() {
    const Result<RebalancePlan> now = plan_again({});
    if (!now) {
      log_.add({.name = *to_cordon_.begin(), .action = ObjectChange::Action::empty, .error = now.error().message});
      undo_cordons();
      return;
    }
    const auto is_done = [](const Step& step) { return step.end == Step::End::as_planned; };
    const bool was_in_vain = !log_.steps().empty() && std::ranges::none_of(log_.steps(), is_done);
    to_cordon_.insert(cordoned_.begin(), cordoned_.end());
    for (const std::string& name : to_cordon_) {
      const std::optional<NodeId> node = now->cluster().nodes().find(name);
      const bool is_in_use = node && now->proposal.before.nodes[index(*node)].is_in_use;
      if (is_in_use) {
        log_.add({.name = name, .action = ObjectChange::Action::empty, .error = "it still has pods"});
      }
      if (!is_in_use && !was_in_vain) {
        cordon(name, CordonStage::emptied);
      } else if (cordoned_.contains(name)) {
        undo_cordon(client_, name, log_);
      }
    }
  }

  ApiClient& client_;
  const RebalancePlan& plan_;
  const Patience& patience_;
  std::set<WorkloadName>& distrusted_;
  report::RunLog& log_;
  std::multiset<std::string> remaining_;
  std::set<std::string> to_cordon_;
  std::set<std::string> cordoned_;
};

}  // namespace

void carry_out(ApiClient& client, const RebalancePlan& plan, const Patience& patience,
               std::set<WorkloadName>& distrusted, report::RunLog& log) {
  RebalanceRun(client, plan, patience, distrusted, log).run();
}

}  // namespace berth::cli
