#include "sim/autoscalers/cluster_autoscaler/cluster_autoscaler.h"

#include "api/resources.h"
#include "base/text.h"
#include "sim/autoscalers/drain_rules.h"
#include "sim/autoscalers/fleet/allowance.h"
#include "sim/autoscalers/scale_down.h"
#include "sim/simulated_cluster.h"

namespace berth::cluster_autoscaler {

using scaling::Launch;
using scaling::Obstacle;

ClusterAutoscaler::ClusterAutoscaler(SimulatedCluster& cluster, Settings settings)
    : cluster_(cluster), fleet_(cluster.autoscaling().fleet()), settings_(std::move(settings)) {}

void ClusterAutoscaler::add_pool(scaling::NodePool pool, std::size_t coming) {
  pool.autoscaler = this;
  pools_.push_back(fleet_.add_pool(std::move(pool)));
  if (coming > 0) {
    coming_[pools_.back()] = coming;
  }
}

std::vector<Launch> ClusterAutoscaler::under_way() {
  scaling::ZoneSizes sizes(cluster_.state(), fleet_);
  std::vector<Launch> launches;
  for (const auto& [pool, count] : coming_) {
    const std::vector<scaling::OfferId> options =
        scaling::members_of(fleet_.offers().of_pool(pool) & fleet_.available());
    for (std::size_t added = 0; !options.empty() && added < count; ++added) {
      launches.push_back({.offer = sizes.take_cheapest(options), .cause = Launch::Cause::under_way});
    }
  }
  return launches;
}

bool ClusterAutoscaler::has_halted() const {
  const NodeTable& nodes = cluster_.state().nodes();
  double all = 0;
  double unready = 0;
  for (const NodeId node : nodes.present()) {
    all += fleet_.launch_of(node) == nullptr ? 1 : 0;
    unready += std::ranges::count(nodes[node].taints, api::unreachable_taint, &api::Taint::key) > 0 ? 1 : 0;
  }
  return !settings_.is_from_file && unready > settings_.tolerated_unready &&
         100 * unready > settings_.most_unready_percent * all;
}

bool ClusterAutoscaler::is_expendable(PodId pod) const {
  return !settings_.is_from_file && cluster_.state().pod(pod).shape->priority < settings_.least_priority;
}

std::vector<Launch> ClusterAutoscaler::scale_up(std::span<const PodId> pending) {
  std::vector<PodId> pods;
  std::ranges::copy_if(pending, std::back_inserter(pods), [&](PodId pod) { return !is_expendable(pod); });
  return has_halted() ? std::vector<Launch>() : estimate(cluster_, pools_, pods, settings_);
}

std::string ClusterAutoscaler::limit_on(const scaling::Offer& offer) const {
  const scaling::NodePool& pool = fleet_.pools()[offer.pool];
  if (fleet_.members(offer.pool).size() >= pool.most) {
    return fmt::format("it has its {}, {}", settings_.is_from_file ? "maxNodes" : "maximum size", pool.most);
  }
  const scaling::Allowance total = total_allowance(cluster_, settings_);
  if (total.nodes() == 0) {
    return fmt::format("the cluster has the cluster autoscaler's --max-nodes-total, {}", settings_.most_nodes);
  }
  const std::string_view resource = total.exceeded_by(offer.machine->capacity);
  return resource.empty() ? pool.stopped
                          : fmt::format("another node would pass the cluster autoscaler's --{}-total",
                                        resource == api::cpu ? "cores" : resource);
}

std::optional<scaling::NoScaleUp> ClusterAutoscaler::why_not(PodId pod, std::size_t pool) {
  if (is_expendable(pod)) {
    return {{.reason = fmt::format("the pod's priority is below {}, so it is expendable", settings_.least_priority)}};
  }
  if (has_halted()) {
    return {{.reason = fmt::format("over {}% of the nodes are not ready, so the cluster autoscaler has halted",
                                   settings_.most_unready_percent),
             .is_lasting = false}};
  }
  const scaling::OfferSet available = fleet_.available();
  std::string refusal;
  bool is_lost = false;
  for (const scaling::OfferId offer : fleet_.offers().of_pool(pool)) {
    const std::string reason = scaling::refusal_on(cluster_, pod, fleet_.offers()[offer]);
    if (reason.empty() && available.contains(offer)) {
      const std::string limit = limit_on(fleet_.offers()[offer]);
      return limit.empty() ? std::nullopt : std::optional<scaling::NoScaleUp>({.reason = limit, .is_lasting = false});
    }
    is_lost = is_lost || reason.empty();
    refusal = refusal.empty() ? reason : refusal;
  }
  const api::PodSpec& spec = *cluster_.state().pod(pod).shape->spec;
  return {{.reason = is_lost ? "it could launch a node for the pod only where the outage is" : refusal,
           .is_lasting = !is_lost && spec.spread->empty() && spec.pod_terms->empty()}};
}

// The dearest first, since one node's going may use up the room that another's pods would need.
std::vector<NodeId> ClusterAutoscaler::candidates() {
  std::vector<std::tuple<double, double, NodeId>> ranked;
  for (const std::size_t pool : pools_) {
    for (const NodeId node : fleet_.members(pool)) {
      if (const double fullness = scaling::fullness_of(cluster_.state(), node);
          fullness < settings_.little_used && fleet_.members(pool).size() > fleet_.pools()[pool].least) {
        ranked.emplace_back(-fleet_.cost_of(node), fullness, node);
      }
    }
  }
  std::ranges::sort(ranked);
  std::vector<NodeId> nodes(ranked.size());
  std::ranges::transform(ranked, nodes.begin(), [](const auto& entry) { return std::get<NodeId>(entry); });
  return nodes;
}

std::vector<Obstacle> ClusterAutoscaler::obstacles(NodeId node) {
  const std::size_t position = fleet_.pool_of(node).value();
  const scaling::NodePool& pool = fleet_.pools()[position];
  std::vector<Obstacle> found;
  if (fleet_.members(position).size() <= pool.least) {
    found.push_back(
        {.message = fmt::format("the pool {} has its minimum of {}", pool.name, counted(pool.least, "node"))});
  }
  if (const double fullness = scaling::fullness_of(cluster_.state(), node); fullness >= settings_.little_used) {
    found.push_back({.message = fmt::format("{:.0f}% of it is requested, and only a node below {:.0f}% is removed",
                                            100 * fullness, 100 * settings_.little_used)});
  }
  std::ranges::move(
      scaling::drain_obstacles(cluster_, node, {.by_karpenter = settings_.is_from_file, .by_cluster_autoscaler = true}),
      std::back_inserter(found));
  return found;
}

std::expected<scaling::Removal, Obstacle> ClusterAutoscaler::remove(NodeId node, bool /*may_replace*/) {
  return scaling::vacate(cluster_, std::array{node});
}

std::vector<std::string> ClusterAutoscaler::delays(NodeId node) {
  return {fmt::format("{} waits until the node has been unneeded for {} s.", name(),
                      fleet_.pools()[fleet_.pool_of(node).value()].cool_down)};
}

std::vector<scaling::Offer> offers_of(const scaling::Fleet& fleet, scaling::Machine machine,
                                      std::span<const std::string> zones, std::optional<double> price) {
  machine.instance_type = api::instance_type_of(machine.labels);
  machine.labels.fill_from({{std::string(api::arch_label), "amd64"}, {std::string(api::os_label), "linux"}});
  machine.capacity.fill_from(machine.allocatable);
  const auto shared = std::make_shared<const scaling::Machine>(std::move(machine));
  std::vector<scaling::Offer> offers;
  offers.reserve(zones.size());
  for (const std::string& zone : zones) {
    api::Labels labels = fleet.zones().labels_of(zone);
    scaling::Offer& offer = offers.emplace_back(scaling::Offer{.machine = shared,
                                                               .zone_labels = Shared(labels),
                                                               .zone = zone,
                                                               .capacity_type = api::capacity_type_of(shared->labels)});
    labels.fill_from(shared->labels);
    offer.price = price ? price : fleet.catalog().price_of(labels);
    offer.cost = offer.price.value_or(fleet.catalog().guess_cost(shared->allocatable));
  }
  return offers;
}

}  // namespace berth::cluster_autoscaler
