#include "advice/sizing/recommend.h"

#include <algorithm>

#include "advice/capacity.h"
#include "advice/sizing/scale_down.h"
#include "api/resources.h"
#include "engine/forecast.h"
#include "workloads/displacement.h"

namespace berth::sizing {
namespace {

api::Containers amended(api::Containers containers, const WorkloadAdvice& advice) {
  for (api::Container& container : containers.list) {
    const auto found =
        std::ranges::find(advice.containers, container.name, [](const ContainerAdvice& one) { return one.after.name; });
    if (found != advice.containers.end()) {
      container = found->after;
    }
  }
  return containers;
}

void annotate(WorkloadAdvice& advice, const api::Containers& containers, const Admission& admission,
              std::span<const api::Autoscaler> autoscalers) {
  if (std::ranges::any_of(advice.containers, [](const ContainerAdvice& one) { return one.days < 1; })) {
    advice.notes.emplace_back("It has less than a day of history, so its daily peak may be missing.");
  }
  const api::Containers after = amended(containers, advice);
  if (api::qos_class(containers) == api::guaranteed && api::qos_class(after) != api::guaranteed) {
    advice.notes.emplace_back("It would no longer be Guaranteed, unless its limits are set to the same.");
  }
  if (const Admission::Outcome admitted = admission.check_limits(advice.workload.namespace_name, after); !admitted) {
    advice.notes.push_back("A LimitRange would refuse it: " + admitted.error().cause);
  }
  for (const api::Autoscaler& scaler : autoscalers) {
    if (target_of(scaler) != advice.workload) {
      continue;
    }
    if (std::ranges::any_of(scaler.metrics, &api::ScalingMetric::is_utilization)) {
      advice.notes.push_back(fmt::format(
          "The HorizontalPodAutoscaler {} aims at a share of its requests, so it would choose other replica counts.",
          scaler.meta.name));
    } else if (scaler.is_vertical && !scaler.resources.empty()) {
      advice.notes.push_back(fmt::format("The VerticalPodAutoscaler {} overrides its requests.", scaler.meta.name));
    }
  }
}

std::vector<ContainerAdvice> advise(const api::Containers& containers, const History::ByContainer& models) {
  const auto runs = [](const api::Container& container) { return container.role != api::ContainerRole::init; };
  const auto sharers = static_cast<std::size_t>(std::ranges::count_if(containers.list, runs));
  std::vector<ContainerAdvice> all;
  for (const api::Container& container : containers.list) {
    const UsageModel* model = runs(container) ? find_in(models, container.name) : nullptr;
    if (model == nullptr || !(model->estimate(sharers)[0] || model->estimate(sharers)[1])) {
      continue;
    }
    ContainerAdvice advice{
        .before = container, .after = container, .estimates = model->estimate(sharers), .days = model->days()};
    for (std::size_t slot = 0; slot < estimated_resources.size(); ++slot) {
      if (const std::optional<Estimate>& estimate = advice.estimates[slot]) {
        set_request(advice.after, estimated_resources[slot], estimate->target);
      }
    }
    all.push_back(std::move(advice));
  }
  return all;
}

std::size_t nodes_needed(OfflineCluster& offline, Scheduler& scheduler) {
  const Transaction undone(offline.state().journal());
  Drainer drainer(offline, scheduler);
  const auto stays = [&](NodeId node) { return !drainer.remove(node); };
  return static_cast<std::size_t>(std::ranges::count_if(drainer.emptiest_first(), stays));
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
  const bool leaves = cluster.pod(id).node && fate_of(cluster.pod(id).object.meta) == Fate::replaced;
  if (leaves) {
    replace_pod(cluster, id);
  }
  api::Pod pod = cluster.pod(id).object;
  revise(pod.spec, [&](api::PodSpec& spec) { spec.containers = Shared(amended(*spec.containers, advice)); });
  cluster.update_pod(id, std::move(pod));
  return leaves;
}

}  // namespace

Recommendation recommend(OfflineCluster& offline, Scheduler& scheduler, const History& history,
                         std::span<const api::Autoscaler> autoscalers) {
  ClusterState& cluster = offline.state();
  Recommendation result{.requested_before = requested_in(cluster),
                        .nodes = cluster.nodes().size(),
                        .nodes_needed_before = nodes_needed(offline, scheduler)};
  std::map<WorkloadName, std::vector<PodId>> pods_by_workload;
  for (const PodId id : cluster.all_pods()) {
    const api::Meta& pod = cluster.pod(id).object.meta;
    if (const auto owner = pod.terminating ? std::nullopt : history.owner_of(pod.namespace_name, pod.name)) {
      pods_by_workload[*owner].push_back(id);
    }
  }
  const Transaction undone(cluster.journal());
  std::vector<PodId> displaced;
  for (const auto& [name, models] : history.models()) {
    const std::vector<PodId>& pods = pods_by_workload[name];
    // A patch is for the template, which lacks the containers that webhooks add.
    const api::Manifest* manifest = find_in(offline.workloads(), name);
    if (manifest == nullptr && pods.empty()) {
      continue;
    }
    const Result<api::Pod> sample =
        manifest != nullptr ? offline.pod_from_template(*manifest) : cluster.pod(youngest_of(cluster, pods)).object;
    WorkloadAdvice advice{.workload = name, .pods = pods.size()};
    advice.containers = sample ? advise(*sample->spec->containers, models) : advice.containers;
    for (const auto& [container, model] : models) {
      const auto is_it = [&, &wanted = container](const ContainerAdvice& one) { return one.after.name == wanted; };
      if (std::ranges::none_of(advice.containers, is_it)) {
        result.unused.push_back(fmt::format("the container {} of {}", container, name.to_string()));
      }
    }
    if (!advice.containers.empty()) {
      annotate(advice, *sample->spec->containers, offline.admission(), autoscalers);
      std::ranges::copy_if(pods, std::back_inserter(displaced),
                           [&](PodId pod) { return resize(cluster, pod, advice); });
      result.workloads.push_back(std::move(advice));
    }
  }
  std::ranges::stable_sort(displaced, std::greater{}, [&](PodId pod) { return nominal_use(*cluster.pod(pod).shape); });
  for (const PodId pod : displaced) {
    if (!scheduler.place_alone(pod)) {
      result.unplaced.push_back(cluster.pod(pod).object.meta.key());
    }
  }
  result.requested_after = requested_in(cluster);
  result.nodes_needed_after = result.unplaced.empty() ? nodes_needed(offline, scheduler) : result.nodes;
  return result;
}

}  // namespace berth::sizing
