#include "advice/cost/cheapest.h"

#include <algorithm>

#include "advice/cost/headroom.h"
#include "advice/cost/layout.h"
#include "sim/autoscalers/scale_down.h"

namespace berth::cost {
namespace {

/// The cluster as it stands, with headroom added.
CheapestFleet take_stock(SimulatedCluster& cluster, const SearchScope& scope) {
  add_headroom(cluster, scope.headroom, scope.offers);
  const ClusterState& state = cluster.state();
  CheapestFleet fleet{.total = total_of(cluster), .stranded = stranded_by_outages(cluster, scope.headroom)};
  for (const NodeId node : state.nodes().present()) {
    CheapestFleet::Node& entry = fleet.nodes.emplace_back(
        CheapestFleet::Node{.summary = cluster.autoscaling().summary_of(node),
                            .is_new = cluster.autoscaling().fleet().launch_of(node) != nullptr});
    for (const PodInfo& one : state.pod_infos(node)) {
      if (scaling::must_move(state.pod(one.pod))) {
        entry.pods.push_back(state.pod(one.pod).object.meta.key());
      }
    }
    std::ranges::sort(entry.pods);
  }
  return fleet;
}

/// Today's nodes, less those whose pods the scheduler can place on the others.
CheapestFleet fewer_of_the_same(SimulatedCluster& cluster, const SearchScope& scope, const std::set<PodId>& anchored) {
  constexpr std::size_t most_tries = 2000;
  const Transaction undone(cluster.state().journal());
  std::vector<NodeId> nodes =
      scope.headroom == Headroom::none ? scaling::dearest_first(cluster) : std::vector<NodeId>();
  const std::set<NodeId> in_scope(scope.nodes.begin(), scope.nodes.end());
  std::erase_if(nodes, [&](NodeId node) {
    return !in_scope.contains(node) || scope.lasting.contains(node) ||
           std::ranges::any_of(cluster.state().pod_infos(node),
                               [&](const PodInfo& one) { return anchored.contains(one.pod); });
  });
  nodes.resize(std::min(nodes.size(), most_tries));
  scaling::thin_out(cluster, std::move(nodes));
  return take_stock(cluster, scope);
}

}  // namespace

scaling::OfferSet offers_to_choose_from(const SimulatedCluster& cluster) {
  const scaling::Fleet& fleet = cluster.autoscaling().fleet();
  scaling::OfferSet offers = cluster.autoscaling().may_add_nodes() ? fleet.available() : fleet.offers().none();
  for (const scaling::OfferId id : fleet.offers().all()) {
    const scaling::Offer& offer = fleet.offers()[id];
    const scaling::NodePool& pool = fleet.pools()[offer.pool];
    if ((!offer.price && fleet.has_prices()) || (!pool.stopped.empty() && pool.least == 0)) {
      offers.erase(id);
    }
  }
  return offers;
}

std::vector<NodeId> nodes_to_choose_from(const SimulatedCluster& cluster) {
  const scaling::Fleet& fleet = cluster.autoscaling().fleet();
  const NodeTable& all = cluster.state().nodes();
  std::vector<NodeId> nodes = scaling::members_of(all.present() - all.topology(api::control_plane_label).labelled());
  std::erase_if(nodes,
                [&, has_prices = fleet.has_prices()](NodeId node) { return has_prices && !fleet.price_of(node); });
  return nodes;
}

// A pod that the search cannot place, or that the scheduler refuses, stays where it is, and the search begins again.
CheapestFleet find_cheapest(SimulatedCluster& cluster, Headroom headroom) {
  constexpr std::size_t steps = 8'000'000;
  constexpr int most_rounds = 4;
  const ClusterState& state = cluster.state();
  const scaling::Fleet& fleet = cluster.autoscaling().fleet();
  const bool has_prices = fleet.has_prices();
  const auto cost = [&](const Amount& amount) { return has_prices ? amount.price : amount.size; };
  SearchScope scope{
      .nodes = nodes_to_choose_from(cluster), .offers = offers_to_choose_from(cluster), .headroom = headroom};
  Amount fixed = total_of(cluster);
  std::ranges::for_each(scope.nodes, [&](NodeId node) { fixed -= amount_of(cluster, node); });
  std::ranges::copy(state.nodes().present(), std::inserter(scope.lasting, scope.lasting.end()));
  std::ranges::for_each(scope.nodes, [&](NodeId node) { scope.lasting.erase(node); });
  scope.nodes.insert(scope.nodes.end(), scope.lasting.begin(), scope.lasting.end());

  std::optional<CheapestFleet> found;
  Layout first;
  for (int round = 0; round < most_rounds && !found; ++round) {
    const Layout layout = find_layout(cluster, scope, steps / static_cast<std::size_t>(1 + round));
    first = round == 0 ? layout : first;
    const Transaction undone(cluster.state().journal());
    const std::vector<PodId> refused = layout.homeless.empty() ? carry_out(cluster, scope, layout) : layout.homeless;
    scope.anchored.insert(refused.begin(), refused.end());
    found = refused.empty() ? std::optional(take_stock(cluster, scope)) : std::nullopt;
  }
  const double bound = cost(fixed) + first.bound;
  constexpr double near_enough = 1.02;
  if (!found || cost(found->total) > near_enough * bound || cost(found->total) >= cost(total_of(cluster))) {
    CheapestFleet plain = fewer_of_the_same(cluster, scope, first.anchored);
    if (!found ||
        (plain.stranded.size() <= found->stranded.size() && cost(plain.total) <= cost(found->total) * (1 + 1e-9))) {
      found = std::move(plain);
    }
  }
  // A bound that a fleet beats by more than the solver's tolerance has proved nothing.
  found->bound = bound <= cost(found->total) * (1 + 1e-6) ? std::clamp(bound, 0.0, cost(found->total)) : 0;
  std::ranges::transform(first.anchored, std::back_inserter(found->anchored),
                         [&](PodId pod) { return state.pod(pod).object.meta.key(); });
  return std::move(*found);
}

}  // namespace berth::cost
