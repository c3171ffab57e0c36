#include "sim/autoscalers/node_autoscaling.h"

#include <algorithm>

#include "scheduler/explainer.h"
#include "sim/autoscalers/fleet/allowance.h"
#include "sim/controllers/displacement.h"
#include "sim/kueue/objects.h"
#include "sim/simulated_cluster.h"

namespace berth::scaling {

#define BERTH_AUTOSCALER(name) AutoscalerRegistration name##_registration();
#include "sim/autoscalers/registry.def"
#undef BERTH_AUTOSCALER

namespace {

std::vector<AutoscalerRegistration> registered_autoscalers() {
  return {
#define BERTH_AUTOSCALER(name) name##_registration(),
#include "sim/autoscalers/registry.def"
#undef BERTH_AUTOSCALER
  };
}

}  // namespace

const api::KindRegistry& simulated_kinds() {
  static const api::KindRegistry all = [] {
    api::KindRegistry kinds = plugins::registry().kinds();
    kinds.add(api::instance_type_kinds());
    kinds.add(kueue::kinds());
    for (const AutoscalerRegistration& autoscaler : registered_autoscalers()) {
      kinds.add(autoscaler.kinds);
    }
    return kinds;
  }();
  return all;
}

bool must_move(const PodRecord& pod) {
  const EvictionOutcome outcome = eviction_outcome_of(pod.object.meta);
  return outcome == EvictionOutcome::replaced || outcome == EvictionOutcome::lost;
}

void NodeAutoscaling::set_up(api::Input& input) {
  for (const api::Manifest& manifest : input.manifests) {
    if (const auto* type = api::get_custom<api::InstanceType>(manifest.object)) {
      fleet_.catalog().add(*type);
    }
  }
  fleet_.survey();
  for (const AutoscalerRegistration& registration : registered_autoscalers()) {
    if (std::unique_ptr<NodeAutoscaler> autoscaler = registration.make(cluster_, input)) {
      autoscalers_.push_back(std::move(autoscaler));
    }
  }
  first_price_ = fleet_.has_prices() ? fleet_.price() : Price();
}

void NodeAutoscaling::start() {
  if (!adds_nodes()) {
    return;
  }
  fleet_.reread_daemon_sets();
  for (const std::unique_ptr<NodeAutoscaler>& autoscaler : autoscalers_) {
    for (Launch& launch : autoscaler->under_way()) {
      fleet_.add(std::move(launch));
    }
  }
  for (std::size_t pool = 0; pool < fleet_.pools().size(); ++pool) {
    if (fleet_.pools()[pool].is_topped_up && fleet_.members(pool).size() < fleet_.pools()[pool].least) {
      top_up(pool);
    }
  }
}

void NodeAutoscaling::top_up(std::size_t pool) {
  const std::vector<OfferId> options = members_of(fleet_.offers().of_pool(pool) & fleet_.available());
  const std::size_t missing = fleet_.pools()[pool].least - fleet_.members(pool).size();
  const std::size_t count = std::min(missing, Allowance(cluster_.state(), fleet_, pool).nodes());
  ZoneSizes sizes(cluster_.state(), fleet_);
  for (std::size_t added = 0; !options.empty() && added < count; ++added) {
    fleet_.add({.offer = sizes.take_cheapest(options), .cause = Launch::Cause::pool_size});
  }
}

NodeAutoscaler* NodeAutoscaling::autoscaler_of(NodeId node) const {
  const std::optional<std::size_t> pool = fleet_.pool_of(node);
  return pool ? fleet_.pools()[*pool].autoscaler : nullptr;
}

std::vector<NodeId> NodeAutoscaling::starting_static_nodes() const {
  std::vector<NodeId> nodes = fleet_.launched();
  std::erase_if(nodes, [&](NodeId node) {
    const Launch& launch = *fleet_.launch_of(node);
    return launch.cause != Launch::Cause::pool_size || fleet_.pools()[launch.offer.pool].stopped.empty() ||
           cluster_.state().nodes()[node].unschedulable || summary_of(node).pods > 0;
  });
  return nodes;
}

std::vector<PodId> NodeAutoscaling::provisionable(std::vector<PodId> pods) const {
  std::erase_if(pods, [&](PodId id) {
    const PodRecord& pod = cluster_.state().pod(id);
    return pod.status() != SchedulingStatus::waiting || pod.shape->owner->ties_to_node() ||
           cluster_.scheduler().hold(pod.object);
  });
  return pods;
}

std::vector<Launch> NodeAutoscaling::scale_up(std::vector<PodId> pending) {
  pending = provisionable(adds_nodes() ? std::move(pending) : std::vector<PodId>());
  std::vector<Launch> launches;
  for (auto next = autoscalers_.begin(); next != autoscalers_.end() && launches.empty() && !pending.empty(); ++next) {
    launches = (*next)->scale_up(pending);
  }
  return launches;
}

std::vector<NoScaleUp> NodeAutoscaling::why_unprovided(PodId pod) {
  std::vector<NoScaleUp> all;
  if (!adds_nodes() || provisionable({pod}).empty()) {
    return all;
  }
  for (std::size_t position = 0; position < fleet_.pools().size(); ++position) {
    NodeAutoscaler* autoscaler = fleet_.pools()[position].autoscaler;
    if (std::optional<NoScaleUp> refusal = autoscaler != nullptr ? autoscaler->why_not(pod, position) : std::nullopt) {
      refusal->pod = cluster_.state().pod(pod).object.meta.key();
      refusal->pool = fleet_.pools()[position].name;
      all.push_back(std::move(*refusal));
    }
  }
  return all;
}

std::vector<NoScaleUp> NodeAutoscaling::why_unprovided(std::span<const PodId> pending) {
  constexpr std::size_t most_shapes = 10;
  std::set<std::uint64_t> shapes;
  std::vector<NoScaleUp> all;
  for (const PodId pod : pending) {
    if (shapes.size() < most_shapes && shapes.insert(cluster_.state().pod(pod).shape->serial).second) {
      std::ranges::move(why_unprovided(pod), std::back_inserter(all));
    }
  }
  return all;
}

NodeSummary NodeAutoscaling::summary_of(NodeId node) const {
  const ClusterState& state = cluster_.state();
  const api::Labels& labels = *state.nodes()[node].meta.labels;
  const std::optional<std::size_t> pool = fleet_.pool_of(node);
  return {.name = state.nodes().name(node),
          .pool = pool ? fleet_.pools()[*pool].name : labels.value_or(api::node_pool_label, ""),
          .zone = labels.value_or(api::zone_label, ""),
          .instance_type = api::instance_type_of(labels),
          .capacity_type = api::capacity_type_of(labels),
          .price = fleet_.price_of(node),
          .pods = static_cast<std::size_t>(std::ranges::count_if(
              state.pod_infos(node), [](const PodInfo& one) { return !one.shape->owner->ties_to_node(); }))};
}

std::optional<NewNode> NodeAutoscaling::new_node(NodeId node) const {
  const Launch* launch = fleet_.launch_of(node);
  const NodeAutoscaler* autoscaler = launch != nullptr ? autoscaler_of(node) : nullptr;
  return autoscaler != nullptr
             ? std::optional(NewNode{.node = summary_of(node), .launch = *launch, .autoscaler = autoscaler->name()})
             : std::nullopt;
}

bool NodeAutoscaling::is_on_new_node(PodId pod) const {
  const std::optional<NodeId> node = cluster_.state().pod(pod).node;
  return node && fleet_.launch_of(*node) != nullptr;
}

std::string refusal_on(SimulatedCluster& cluster, PodId pod, const Offer& offer) {
  const Transaction undone(cluster.state().journal());
  const NodeId node = cluster.autoscaling().fleet().add({.offer = offer});
  const std::vector<Refusal> refusals = Explainer(cluster.scheduler()).refusals(pod, node);
  if (refusals.empty()) {
    return "";
  }
  const Refusal& first = refusals.front();
  return first.detail == first.reason ? first.reason : fmt::format("{}: {}", first.reason, first.detail);
}

}  // namespace berth::scaling
