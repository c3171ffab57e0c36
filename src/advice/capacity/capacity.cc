#include "advice/capacity/capacity.h"

#include <algorithm>

#include "base/text.h"
#include "scheduler/explainer.h"
#include "sim/controllers/claims.h"
#include "sim/controllers/displacement.h"
#include "sim/simulation.h"

namespace berth {
namespace {

std::string what_runs_out(const Capacity& capacity) {
  const auto filled = [&](const Cause& cause) {
    std::ptrdiff_t count = 0;
    for (const Cause::Variant& variant : cause.variants) {
      count += std::ranges::count_if(variant.nodes, [&](NodeId node) { return capacity.by_node[index(node)] > 0; });
    }
    // Spread only passes on to the other domains what one of them has run out of.
    return std::pair(count > 0 && cause.code != ReasonCode::topology_spread, count);
  };
  const auto found = std::ranges::max_element(capacity.causes, {}, filled);
  return found != capacity.causes.end() ? found->reason : capacity.message;
}

/// Gives a copy what its workload, if that is known, gives each pod. Fails if a quota refuses the copy or its claims.
Result<> prepare(SimulatedCluster& simulated, const api::Workload* workload, api::Pod& copy) {
  BERTH_TRY(simulated.quotas().check_creation(copy));
  if (workload != nullptr) {
    BERTH_TRY(simulated.quotas().check(missing_claims(simulated.state(), *workload, copy.meta)));
    apply_claim_templates(simulated.state(), *workload, copy);
    copy.node_name = workload->pod.node_name;
  }
  apply_ephemeral_claims(simulated.state(), copy);
  return {};
}

}  // namespace

PodId youngest_of(const ClusterState& cluster, const std::vector<PodId>& pods) {
  return std::ranges::max(
      pods, {}, [&](PodId pod) { return std::pair(cluster.pod(pod).object.meta.created, !cluster.pod(pod).node); });
}

Result<api::Pod> sample_of(const SimulatedCluster& simulated, const WorkloadName& name) {
  if (const std::vector<PodId> pods = pods_of(simulated.state(), name); !pods.empty()) {
    return simulated.state().pod(youngest_of(simulated.state(), pods)).object;
  }
  const api::Manifest* manifest = find_in(simulated.manifests().workloads(), name);
  if (manifest == nullptr) {
    return fail("{} has no pod to copy, and its manifest is not in the input", name.to_string());
  }
  return simulated.pod_from_template(*manifest);
}

Result<Capacity> find_capacity(SimulatedCluster& simulated, Scheduler& scheduler, const Subject& subject,
                               std::size_t most) {
  ClusterState& cluster = simulated.state();
  const auto* name = std::get_if<WorkloadName>(&subject);
  const Result<api::Pod> sample =
      name != nullptr ? sample_of(simulated, *name) : cluster.pod(std::get<PodId>(subject)).object;
  BERTH_TRY(sample);
  if (eviction_outcome_of({.owner = sample->meta.owner}) == EvictionOutcome::tied) {
    return fail("{} runs once on each node, so there are no more copies to count",
                workload_of(sample->meta).to_string());
  }
  const api::Workload* workload = simulated.manifests().find_workload(workload_of(sample->meta));
  Capacity capacity{.subject = name != nullptr ? name->to_string() : sample->meta.key(),
                    .by_node = std::vector<std::size_t>(cluster.nodes().capacity())};

  const std::optional<PodId> existing = cluster.find_pod(sample->meta.key());
  const Result<api::Pod> sibling = existing ? simulated.sibling_of(*existing) : sample;
  if (!sibling) {
    capacity.message = capacity.limit = sibling.error().message;
    return capacity;
  }

  const Transaction undone(cluster.journal());
  std::optional<Gang> gang;
  for (std::size_t number = 1; capacity.fits < most; ++number) {
    api::Pod copy = fresh_copy(*sibling, fmt::format("{}-copy-{}", sample->meta.name, number));
    if (cluster.find_pod(copy.meta.key())) {
      continue;
    }
    if (const Result<> allowed = prepare(simulated, workload, copy); !allowed) {
      capacity.message = capacity.limit = allowed.error().message;
      break;
    }
    const PodId id = cluster.add_pod(std::move(copy), 0);
    if (capacity.fits == 0) {
      gang = scheduler.gang_of(id);
    }
    schedule_only(simulated, std::array{id}, false);
    const std::optional<NodeId> node = cluster.pod(id).node;
    if (!node) {
      const Explanation explanation = Explainer(scheduler).explain(id);
      capacity.message = explanation.decision.message;
      capacity.causes = explanation.was_tried ? first_causes(explanation, cluster) : std::vector<Cause>();
      capacity.limit = what_runs_out(capacity);
      break;
    }
    if (const std::optional<StartFailure> failure = start_failure(cluster, id)) {
      capacity.limit = failure->reason;
      capacity.message =
          fmt::format("the next goes to {} and does not run: {}", cluster.nodes().name(*node), failure->message);
      break;
    }
    ++capacity.fits;
    ++capacity.by_node[index(*node)];
  }
  capacity.is_cut_short = capacity.fits == most;
  if (gang && !capacity.is_cut_short && capacity.fits < gang->needed) {
    capacity.message = capacity.limit = fmt::format("{} needs {} at once, and there is room for {}", gang->name,
                                                    counted(gang->needed, "pod"), capacity.fits);
    capacity.fits = 0;
    std::ranges::fill(capacity.by_node, 0);
  }
  return capacity;
}

}  // namespace berth
