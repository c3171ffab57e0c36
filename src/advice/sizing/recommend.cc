#include "advice/sizing/recommend.h"

#include <algorithm>

#include "advice/capacity/capacity.h"
#include "api/resources.h"
#include "sim/autoscalers/drain_rules.h"
#include "sim/autoscalers/scale_down.h"
#include "sim/controllers/displacement.h"

namespace berth::sizing {
namespace {

bool is_changed(const ContainerAdvice& advice) { return advice.before != advice.after; }

api::Containers amended(api::Containers containers, const WorkloadAdvice& advice) {
  for (api::Container& container : containers.list) {
    const auto found =
        std::ranges::find(advice.containers, container.name, [](const ContainerAdvice& one) { return one.after.name; });
    if (found != advice.containers.end() && is_changed(*found)) {
      container = found->after;
    }
  }
  return containers;
}

std::size_t nodes_needed(SimulatedCluster& simulated) {
  const Transaction undone(simulated.state().journal());
  std::vector<NodeId> nodes = scaling::dearest_first(simulated);
  std::erase_if(nodes,
                [&](NodeId node) { return !scaling::drain_obstacles(simulated, node, scaling::by_hand).empty(); });
  scaling::thin_out(simulated, std::move(nodes));
  return simulated.state().nodes().present().count();
}

std::array<Wide, 2> requested_in(const ClusterState& cluster) {
  std::array<Wide, 2> sums{};
  for (const PodId pod : cluster.all_pods()) {
    sums[0] += demand_for(cluster.pod(pod).shape->demands, resource::cpu).held;
    sums[1] += demand_for(cluster.pod(pod).shape->demands, resource::memory).held;
  }
  return sums;
}

/// Gives a pod its new requests. Returns whether that has taken it off its node, as a rollout would.
bool resize(ClusterState& cluster, PodId id, const WorkloadAdvice& advice) {
  const bool leaves =
      cluster.pod(id).node && eviction_outcome_of(cluster.pod(id).object.meta) == EvictionOutcome::replaced;
  if (leaves) {
    replace_pod(cluster, id);
  }
  api::Pod pod = cluster.pod(id).object;
  revise(pod.spec, [&](api::PodSpec& spec) { spec.containers = Shared(amended(*spec.containers, advice)); });
  cluster.update_pod(id, std::move(pod));
  return leaves;
}

/// Rolls out all the advice, and fills in the totals. Returns the pods that find no node. The cluster is left as it
/// was.
std::set<PodId> try_out(SimulatedCluster& simulated, Recommendation& result) {
  ClusterState& cluster = simulated.state();
  const Transaction undone(cluster.journal());
  std::vector<PodId> displaced = roll_out(cluster, result);
  simulated.autoscaling().fleet().reread_daemon_sets();
  std::ranges::stable_sort(displaced, std::greater{}, [&](PodId pod) { return nominal_use(*cluster.pod(pod).shape); });
  std::erase_if(displaced, [&](PodId pod) { return simulated.scheduler().place_alone(pod).has_value(); });
  displaced = scaling::place_or_provide(simulated, std::move(displaced));
  std::set<PodId> unplaced(displaced.begin(), displaced.end());
  result.requested_after = requested_in(cluster);
  result.nodes_needed_after = unplaced.empty() ? nodes_needed(simulated) : result.nodes;
  return unplaced;
}

void withhold_for_lack_of_room(WorkloadAdvice& advice) {
  for (ContainerAdvice& container : advice.containers) {
    for (std::size_t slot = 0; slot < estimated_resources.size(); ++slot) {
      const std::string_view resource = estimated_resources[slot];
      if (const api::Quantity wanted = container.after.requests.value_or(resource, {});
          wanted != container.before.requests.value_or(resource, {})) {
        container.reasons[slot].push_back(fmt::format("It is not set to {}, since some new pods would find no node.",
                                                      api::format_quantity(resource, wanted)));
      }
    }
    container.after = container.before;
  }
}

/// Takes back the advice for each workload that it would leave with a Pending pod, until all the rest fits.
void keep_what_fits(SimulatedCluster& simulated, Recommendation& result) {
  std::set<PodId> unplaced = try_out(simulated, result);
  while (!unplaced.empty()) {
    for (const PodId pod : unplaced) {
      result.unplaced.push_back(simulated.state().pod(pod).object.meta.key());
    }
    for (WorkloadAdvice& advice : result.workloads) {
      if (std::ranges::any_of(advice.pods, [&](PodId pod) { return unplaced.contains(pod); })) {
        withhold_for_lack_of_room(advice);
      }
    }
    unplaced = try_out(simulated, result);
  }
}

}  // namespace

std::vector<PodId> roll_out(ClusterState& cluster, const Recommendation& advice) {
  std::vector<PodId> displaced;
  for (const WorkloadAdvice& workload : advice.workloads) {
    if (workload.has_changes()) {
      std::ranges::copy_if(workload.pods, std::back_inserter(displaced),
                           [&](PodId pod) { return resize(cluster, pod, workload); });
    }
  }
  return displaced;
}

Recommendation recommend(SimulatedCluster& simulated, const History& history,
                         std::span<const api::Autoscaler> autoscalers) {
  const ClusterState& cluster = simulated.state();
  Recommendation result{.requested_before = requested_in(cluster),
                        .nodes = cluster.nodes().size(),
                        .nodes_needed_before = nodes_needed(simulated)};
  std::map<WorkloadName, std::vector<PodId>> pods_by_workload;
  for (const PodId id : cluster.all_pods()) {
    const api::Meta& pod = cluster.pod(id).object.meta;
    if (const auto owner = pod.terminating ? std::nullopt : history.owner_of(pod.namespace_name, pod.name)) {
      pods_by_workload[*owner].push_back(id);
    }
  }
  for (const auto& [name, models] : history.models()) {
    const std::vector<PodId>& pods = pods_by_workload[name];
    // A patch is for the template, which lacks the containers that webhooks add.
    const api::Workload* workload = simulated.manifests().find_workload(name);
    if (workload == nullptr && pods.empty()) {
      continue;
    }
    const api::PodSpec& spec =
        workload != nullptr ? *workload->pod.spec : *cluster.pod(youngest_of(cluster, pods)).object.spec;
    WorkloadAdvice advice{
        .workload = name,
        .containers = advise_requests(name, *spec.containers,
                                      {.simulated = simulated, .history = history, .autoscalers = autoscalers}),
        .pods = pods,
        .part = workload != nullptr ? workload->part : nullptr};
    for (const auto& [container, model] : models) {
      const auto is_it = [&, &wanted = container](const ContainerAdvice& one) { return one.after.name == wanted; };
      if (std::ranges::none_of(advice.containers, is_it)) {
        result.unused.push_back(fmt::format("the container {} of {}", container, name.to_string()));
      }
    }
    if (!advice.containers.empty()) {
      result.workloads.push_back(std::move(advice));
    }
  }
  keep_what_fits(simulated, result);
  return result;
}

}  // namespace berth::sizing
