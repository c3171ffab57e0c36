#include "advice/capacity/capacity.h"

#include <algorithm>

#include "advice/capacity/replica_source.h"
#include "base/text.h"
#include "scheduler/explainer.h"
#include "sim/autoscalers/node_autoscaling.h"
#include "sim/controllers/claims.h"
#include "sim/controllers/displacement.h"
#include "sim/kueue/queues.h"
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

/// Has the autoscalers add nodes for copies, for twice as many each time.
class Growth {
 public:
  Growth(SimulatedCluster& simulated, std::size_t most) : simulated_(simulated), most_(most) {}

  [[nodiscard]] const std::vector<NodeId>& nodes() const { return nodes_; }
  [[nodiscard]] bool has_gone_far() const {
    constexpr std::size_t most_nodes = 1000;
    constexpr std::size_t usual_most_copies = 10'000;
    return nodes_.size() >= most_nodes || (most_ == most_copies && asked_ >= usual_most_copies);
  }

  /// For `copy`, which has no node, and for up to `more` like it. Returns whether the copy then has one.
  bool provide(PodId copy, const api::Workload* workload, std::size_t more) {
    ClusterState& cluster = simulated_.state();
    std::vector<scaling::Launch> launches;
    if (simulated_.autoscaling().adds_nodes()) {
      const Transaction undone(cluster.journal());
      std::vector<PodId> pods{copy};
      for (const api::Pod model = cluster.pod(copy).object;
           pods.size() <= std::min(more, std::max<std::size_t>(31, asked_));) {
        api::Pod next = fresh_copy(model, fmt::format("{}-next-{}", model.meta.name, pods.size()));
        if (cluster.find_pod(next.meta.key()) || !prepare(simulated_, workload, next)) {
          break;
        }
        pods.push_back(cluster.add_pod(std::move(next), 0));
      }
      launches = simulated_.autoscaling().scale_up(std::move(pods));
    }
    for (scaling::Launch& launch : launches) {
      asked_ += launch.pods.size();
      nodes_.push_back(simulated_.autoscaling().fleet().add(std::move(launch)));
    }
    if (!launches.empty()) {
      schedule_only(simulated_, std::array{copy}, false);
    }
    return cluster.pod(copy).node.has_value();
  }

 private:
  SimulatedCluster& simulated_;
  std::size_t most_;
  std::size_t asked_ = 0;
  std::vector<NodeId> nodes_;
};

void explain_refusal(Scheduler& scheduler, PodId copy, Capacity& capacity) {
  const Explanation explanation = Explainer(scheduler).explain(copy);
  capacity.message = explanation.decision.message;
  capacity.causes = explanation.was_tried ? first_causes(explanation, scheduler.cluster()) : std::vector<Cause>();
  capacity.limit = what_runs_out(capacity);
}

/// Gives a copy a node, or notes why it gets none.
bool place_copy(SimulatedCluster& simulated, PodId copy, const api::Workload* workload, std::size_t more,
                Growth& growth, Capacity& capacity) {
  schedule_only(simulated, std::array{copy}, false);
  if (simulated.state().pod(copy).node) {
    return true;
  }
  if (growth.nodes().empty()) {
    explain_refusal(simulated.scheduler(), copy, capacity);
  }
  capacity.is_cut_short = growth.has_gone_far();
  if (!capacity.is_cut_short && growth.provide(copy, workload, more)) {
    return true;
  }
  capacity.unprovided =
      capacity.is_cut_short ? std::vector<scaling::NoScaleUp>() : simulated.autoscaling().why_unprovided(copy);
  if (const auto passing = std::ranges::find(capacity.unprovided, false, &scaling::NoScaleUp::is_lasting);
      passing != capacity.unprovided.end()) {
    capacity.limit = fmt::format("the pool {}: {}", passing->pool, passing->reason);
  }
  return false;
}

/// Its pods have no node yet. There are none if one of them is refused.
std::vector<PodId> add_replica(SimulatedCluster& simulated, ReplicaSource& source, Capacity& capacity) {
  Result<std::vector<ReplicaSource::Copy>> copies = source.next();
  std::vector<PodId> pods;
  Result<> allowed = copies ? Result<>() : std::unexpected(copies.error());
  for (std::size_t position = 0; allowed && position < copies->size(); ++position) {
    auto& [pod, workload] = (*copies)[position];
    allowed = prepare(simulated, workload, pod);
    pods.push_back(simulated.state().add_pod(std::move(pod), position));
  }
  if (!allowed) {
    capacity.message = capacity.limit = allowed.error().message;
    pods.clear();
  }
  return pods;
}

/// Only a whole replica counts.
bool place_replica(SimulatedCluster& simulated, std::span<const PodId> pods, std::size_t more, Growth& growth,
                   Capacity& capacity) {
  const ClusterState& cluster = simulated.state();
  if (pods.size() > 1) {
    schedule_only(simulated, pods);
  }
  for (const PodId pod : pods) {
    const api::Workload* workload = simulated.manifests().find_workload(workload_of(cluster.pod(pod).object.meta));
    if (!place_copy(simulated, pod, workload, more, growth, capacity)) {
      return false;
    }
    if (const std::optional<StartFailure> failure = start_failure(cluster, pod)) {
      capacity.limit = failure->reason;
      capacity.message = fmt::format("the next goes to {} and does not run: {}",
                                     cluster.nodes().name(cluster.pod(pod).node.value()), failure->message);
      return false;
    }
  }
  for (const PodId pod : pods) {
    if (const NodeId node = cluster.pod(pod).node.value(); std::ranges::count(growth.nodes(), node) <= 0) {
      ++capacity.by_node[index(node)];
    }
  }
  return true;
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
  Result<ReplicaSource> source = ReplicaSource::of(simulated, subject);
  BERTH_TRY(source);
  const auto* name = std::get_if<WorkloadName>(&subject);
  Capacity capacity{
      .subject = name != nullptr ? name->to_string() : cluster.pod(std::get<PodId>(subject)).object.meta.key(),
      .by_node = std::vector<std::size_t>(cluster.nodes().capacity()),
      .message = source->refusal(),
      .limit = source->refusal()};
  if (!source->refusal().empty()) {
    return capacity;
  }

  const Transaction undone(cluster.journal());
  const std::optional<kueue::Queues::Headroom> quota =
      simulated.queues().headroom(source->workload(), source->examples());
  std::optional<Gang> gang;
  Growth growth(simulated, most);
  for (; capacity.fits < most; ++capacity.fits) {
    if (quota && capacity.fits == quota->copies) {
      capacity.message = capacity.limit = quota->limit;
      break;
    }
    const std::vector<PodId> pods = add_replica(simulated, *source, capacity);
    if (capacity.fits == 0 && pods.size() == 1) {
      gang = scheduler.gang_of(pods.front());
    }
    if (pods.empty() || !place_replica(simulated, pods, most - capacity.fits - 1, growth, capacity)) {
      break;
    }
  }
  std::ranges::transform(growth.nodes(), std::back_inserter(capacity.new_nodes),
                         [&](NodeId node) { return simulated.autoscaling().summary_of(node); });
  std::erase_if(capacity.new_nodes, [](const scaling::NodeSummary& node) { return node.pods == 0; });
  capacity.is_cut_short = capacity.is_cut_short || capacity.fits == most;
  if (gang && !capacity.is_cut_short && capacity.fits < gang->needed) {
    capacity.message = capacity.limit = fmt::format("{} needs {} at once, and there is room for {}", gang->name,
                                                    counted(gang->needed, "pod"), capacity.fits);
    capacity.fits = 0;
    std::ranges::fill(capacity.by_node, 0);
    capacity.new_nodes.clear();
  }
  return capacity;
}

}  // namespace berth
