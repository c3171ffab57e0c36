#include "advice/explain/explain.h"

#include <algorithm>
#include <map>
#include <set>

#include "advice/patches/fix_commands.h"
#include "scheduler/explainer.h"
#include "sim/kueue/queues.h"
#include "sim/pod_template.h"

namespace berth {
namespace {

/// A fix is tried on no more pods than this at once.
constexpr std::size_t largest_cast = 1000;

bool share_a_template(const PodRecord& a, const PodRecord& b) {
  const auto parts = [](const PodShape& shape) {
    return std::tie(shape.namespace_name, shape.owner, shape.spec->containers, shape.spec->pod_terms,
                    shape.spec->spread);
  };
  const api::Meta& meta = a.object.meta;
  return meta.part_of ? workload_of(meta) == workload_of(b.object.meta) : parts(*a.shape) == parts(*b.shape);
}

/// kube-scheduler's words for the taint that keeps the pod off the nodes which come nearest.
std::string cause_of_taints(const PodExplanation& answer, const std::string& otherwise) {
  for (const NodeGroup& group : answer.groups) {
    if (const Cause& cause = group.causes.front();
        group.causes.size() == 1 && cause.code == ReasonCode::untolerated_taint) {
      return std::string(predicate_of(cause.reason));
    }
  }
  return otherwise;
}

bool needs_a_fix(const PodExplanation& answer) { return !answer.explanation.decision.node && answer.bound_to.empty(); }

/// `unbound` is in queue order.
FixSubjects cast_around(const SimulatedCluster& simulated, PodId pod, const std::vector<PodId>& unbound) {
  const ClusterState& cluster = simulated.state();
  const std::size_t largest_family = edit_target(simulated, pod).is_pod() ? 0 : largest_cast;
  FixSubjects cast{.pod = pod};
  for (const PodId other : unbound) {
    const bool is_kin =
        other == pod || (cast.family.size() < largest_family && share_a_template(cluster.pod(pod), cluster.pod(other)));
    if (is_kin) {
      cast.family.push_back(other);
    }
    if (is_kin || unbound.size() <= largest_cast) {
      cast.cohort.push_back(other);
    }
  }
  return cast;
}

/// To each case that has an answer.
Result<> add_fixes(SimulatedCluster& simulated, Scheduler& scheduler, const Plan& plan, std::vector<PendingCase>& cases,
                   const Thoroughness& thoroughness) {
  using nlohmann::ordered_json;
  std::vector<PodId> unbound;
  std::ranges::transform(plan.placed, std::back_inserter(unbound), &Placement::pod);
  std::ranges::transform(plan.pending, std::back_inserter(unbound), &Pending::pod);
  std::ranges::sort(unbound, {}, [&](PodId pod) { return scheduler.rank(pod); });
  std::set<std::string> displaced;
  std::ranges::transform(plan.scenario_result.displaced, std::inserter(displaced, displaced.end()),
                         &ScenarioResult::Displaced::pod);
  std::vector<PodExplanation*> answers;
  for (PendingCase& one : cases) {
    one.answer ? answers.push_back(&*one.answer) : void();
  }

  const auto search = [&](std::size_t position) {
    FixSubjects cast = cast_around(simulated, answers[position]->pod, unbound);
    cast.closed_nodes = plan.scenario_result.drained_nodes;
    cast.displaced = static_cast<std::size_t>(std::ranges::count_if(
        cast.family, [&](PodId pod) { return displaced.contains(simulated.state().pod(pod).object.meta.key()); }));
    cast.is_what_if = plan.scenario_result.was_asked || cast.displaced > 0;
    return advise(simulated, scheduler, cast, *answers[position], thoroughness.kubectl_flags)
        .dump(-1, ' ', false, ordered_json::error_handler_t::replace);
  };
  return run_trials(
      simulated.state(), answers.size(), thoroughness.sharing, search,
      [&](std::size_t position, std::string_view fixes) { answers[position]->fixes = ordered_json::parse(fixes); });
}

}  // namespace

std::vector<const NodeVerdict*> PodExplanation::ranking() const {
  std::vector<const NodeVerdict*> ranked;
  for (const NodeVerdict& verdict : explanation.nodes) {
    if (verdict.refusals.empty()) {
      ranked.push_back(&verdict);
    }
  }
  std::ranges::stable_sort(ranked, std::greater{}, [&](const NodeVerdict* verdict) {
    return std::pair(verdict->node == explanation.decision.node, verdict->total);
  });
  return ranked;
}

PodExplanation examine_pod(SimulatedCluster& simulated, Scheduler& scheduler, PodId pod) {
  ClusterState& cluster = simulated.state();
  const Transaction undone(cluster.journal());
  api::Pod unbound = cluster.pod(pod).object;
  PodExplanation answer{.pod = pod, .bound_to = std::exchange(unbound.node_name, "")};
  const std::optional<NodeId> planned = cluster.pod(pod).node;
  answer.new_node = planned ? simulated.autoscaling().new_node(*planned) : std::nullopt;
  cluster.update_pod(pod, std::move(unbound));
  cluster.unplace(pod);
  answer.explanation = Explainer(scheduler).explain(pod);
  if (std::string admission = simulated.queues().admission_of(pod); !admission.empty()) {
    answer.explanation.notes.push_back(std::move(admission));
  }
  if (answer.new_node && answer.explanation.decision.node) {
    answer.explanation.decision.node = planned;
  }
  if (answer.explanation.was_tried) {
    answer.groups = group_nodes(answer.explanation, cluster);
  }
  if (!answer.explanation.decision.node && answer.explanation.was_tried) {
    answer.diagnosis = diagnose(cluster, scheduler, pod, answer.explanation);
  }
  if (!answer.explanation.decision.node) {
    answer.cause = find_plain_cause(cluster, pod, answer.explanation, answer.diagnosis);
  }
  if (needs_a_fix(answer)) {
    if (asks_for_gpus(cluster, *cluster.pod(pod).shape)) {
      answer.gpus = take_gpu_stock(cluster, std::array{pod});
    }
    answer.unprovided = simulated.autoscaling().why_unprovided(pod);
  }
  return answer;
}

nlohmann::ordered_json advise(SimulatedCluster& simulated, Scheduler& scheduler, const FixSubjects& cast,
                              const PodExplanation& answer, const std::vector<std::string>& kubectl_flags) {
  std::vector<Fix> fixes;
  if (needs_a_fix(answer)) {
    const Transaction undone(simulated.state().journal());
    simulated.state().unplace(cast.pod);
    fixes = find_fixes(simulated, scheduler, cast, answer.explanation);
  }
  return patches::describe_fixes(simulated, cast.pod, fixes, kubectl_flags);
}

PodExplanation explain_pod(SimulatedCluster& simulated, Scheduler& scheduler, PodId pod,
                           const std::vector<std::string>& kubectl_flags) {
  PodExplanation answer = examine_pod(simulated, scheduler, pod);
  answer.fixes = advise(simulated, scheduler, {.pod = pod, .family = {pod}, .cohort = {pod}}, answer, kubectl_flags);
  const Transaction undone(simulated.state().journal());
  if (!simulated.state().pod(pod).node && answer.explanation.decision.node) {
    scheduler.place_alone(pod);
  }
  if (std::optional<FailedPod> failed = simulated.failure_of(pod)) {
    answer.shortfalls.not_running.push_back(std::move(*failed));
  }
  return answer;
}

std::vector<PendingCase> gather_cases(const Plan& plan, const ClusterState& cluster) {
  std::map<std::tuple<WorkloadName, std::uint64_t, std::string_view>, std::size_t> positions;
  std::vector<PendingCase> cases;
  for (const Pending& pending : plan.pending) {
    const PodRecord& pod = cluster.pod(pending.pod);
    const bool is_bare = !pod.object.meta.owner;
    const auto [entry, is_new] = positions.try_emplace(
        {is_bare ? WorkloadName() : workload_of(pod.object.meta), is_bare ? pod.shape->serial : 0, pending.message},
        cases.size());
    (is_new ? cases.emplace_back(PendingCase{.message = pending.message}) : cases[entry->second])
        .pods.push_back(pending.pod);
  }
  std::ranges::stable_sort(cases, std::greater{}, [](const PendingCase& one) { return one.pods.size(); });
  return cases;
}

void keep_pods(std::vector<PendingCase>& cases, const std::function<bool(PodId)>& is_kept) {
  for (PendingCase& one : cases) {
    std::erase_if(one.pods, std::not_fn(is_kept));
  }
  std::erase_if(cases, [](const PendingCase& one) { return one.pods.empty(); });
}

Result<> examine_cases(SimulatedCluster& simulated, Scheduler& scheduler, const Plan& plan,
                       std::vector<PendingCase>& cases, const Thoroughness& thoroughness) {
  std::map<std::string, std::size_t> first_with;
  for (std::size_t position = 0; position < cases.size(); ++position) {
    PendingCase& one = cases[position];
    // A fix edits the current template, so a pod of that one tells the cause.
    const auto current = std::ranges::find_if(
        one.pods, [&](PodId pod) { return drift_of(simulated, simulated.state().pod(pod).object) != Drift::outdated; });
    if (current != one.pods.end()) {
      std::rotate(one.pods.begin(), current, current + 1);
    }
    const bool fits_alone = scheduler.fits(one.pods.front());
    const std::string cause = fits_alone ? "" : nearest_cause(Explainer(scheduler).obstacles(one.pods.front()));
    one.cause = cause.empty() ? one.message : cause;
    if (position < thoroughness.most) {
      one.answer = examine_pod(simulated, scheduler, one.pods.front());
      one.cause = one.answer->cause.blames_taints ? cause_of_taints(*one.answer, one.cause) : one.cause;
    }
    first_with.try_emplace(one.cause, position);
  }
  BERTH_TRY(thoroughness.with_fixes ? add_fixes(simulated, scheduler, plan, cases, thoroughness) : Result<>());
  std::ranges::stable_sort(cases, {}, [&](const PendingCase& one) { return first_with[one.cause]; });
  return {};
}

}  // namespace berth
