#include "sim/autoscalers/karpenter/consolidation.h"

#include "base/text.h"
#include "sim/autoscalers/scale_down.h"

namespace berth::karpenter {
namespace {

/// The cluster without some nodes' pods, which Karpenter's scheduler has placed anew on paper.
struct Rehearsal {
  Rehearsal(SimulatedCluster& cluster, std::span<const ManagedPool> pools, std::span<const NodeId> nodes)
      : undone(cluster.state().journal()),
        provisioner(cluster, pools, scaling::displace_pods(cluster.state(), nodes), all_but(cluster.state(), nodes)),
        left(provisioner.solve()) {}

  static NodeSet all_but(const ClusterState& cluster, std::span<const NodeId> nodes) {
    NodeSet others = cluster.nodes().present();
    std::ranges::for_each(nodes, [&](NodeId node) { others.erase(node); });
    return others;
  }

  Transaction undone;
  Provisioner provisioner;
  std::vector<PodId> left;
};

std::unexpected<scaling::Obstacle> stays(std::string message) {
  return std::unexpected(scaling::Obstacle{.message = std::move(message)});
}

/// A replacement must cost less than this. Of several nodes, it must also cost less than any whose type it could be,
/// since then the others could simply go.
double price_to_beat(SimulatedCluster& cluster, std::span<const NodeId> nodes, const Claim& claim) {
  const scaling::Fleet& fleet = cluster.autoscaling().fleet();
  double sum = 0;
  double same_type = std::numeric_limits<double>::infinity();
  for (const NodeId node : nodes) {
    const std::string type = api::instance_type_of(*cluster.state().nodes()[node].meta.labels);
    const auto is_its_type = [&](scaling::OfferId one) { return fleet.offers()[one].machine->instance_type == type; };
    sum += fleet.cost_of(node);
    same_type = nodes.size() > 1 && std::ranges::any_of(claim.options, is_its_type)
                    ? std::min(same_type, fleet.cost_of(node))
                    : same_type;
  }
  constexpr double rounding = 1e-9;
  return std::min(sum, same_type) - rounding;
}

}  // namespace

std::expected<std::vector<scaling::Launch>, scaling::Obstacle> cheaper_than(SimulatedCluster& cluster,
                                                                            std::span<const ManagedPool> pools,
                                                                            std::span<const NodeId> nodes) {
  const ClusterState& state = cluster.state();
  const scaling::Offers& offers = cluster.autoscaling().fleet().offers();
  Rehearsal rehearsal(cluster, pools, nodes);
  std::vector<Claim>& claims = rehearsal.provisioner.claims();
  if (!rehearsal.left.empty()) {
    return stays(state.pod(rehearsal.left.front()).object.meta.key() +
                 ": it fits on no other node, and on none that can be launched");
  }
  if (claims.size() > 1) {
    return stays(
        fmt::format("its pods would need {} new nodes, and Karpenter replaces a node with one at most", claims.size()));
  }
  if (claims.empty()) {
    return {};
  }
  Claim& claim = claims.front();
  const std::string crowd = fmt::format("the other nodes have no room for {} of its pods, such as {}",
                                        claim.pods.size(), state.pod(claim.pods.front()).object.meta.key());
  const auto is_spot = [&](scaling::OfferId one) { return offers[one].capacity_type == api::spot; };
  if (std::ranges::any_of(claim.options, is_spot)) {
    if (std::ranges::all_of(
            nodes, [&](NodeId node) { return api::capacity_type_of(*state.nodes()[node].meta.labels) == api::spot; })) {
      return stays(
          crowd +
          ", and Karpenter replaces a spot node with another only under its feature gate SpotToSpotConsolidation");
    }
    std::erase_if(claim.options, std::not_fn(is_spot));
  }
  const double most = price_to_beat(cluster, nodes, claim);
  std::erase_if(claim.options, [&](scaling::OfferId one) { return offers[one].cost >= most; });
  if (claim.options.empty()) {
    return stays(crowd + ", and no cheaper type would hold those");
  }
  if (const Requirement* unmet = unmet_min_values(offers, claim.pool->spec, claim.options)) {
    return stays(fmt::format("{}, and the cheaper types have fewer than the {} values of {} that minValues asks for",
                             crowd, unmet->min_values, unmet->rule.key));
  }
  return rehearsal.provisioner.launches();
}

std::optional<std::vector<scaling::Launch>> successors_of(SimulatedCluster& cluster, std::span<const ManagedPool> pools,
                                                          NodeId node) {
  const Rehearsal rehearsal(cluster, pools, std::array{node});
  return rehearsal.left.empty() ? std::optional(rehearsal.provisioner.launches()) : std::nullopt;
}

}  // namespace berth::karpenter
