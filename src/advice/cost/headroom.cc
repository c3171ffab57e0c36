#include "advice/cost/headroom.h"

#include <algorithm>

#include "advice/cost/layout.h"
#include "sim/autoscalers/scale_down.h"
#include "sim/node_changes.h"

namespace berth::cost {
namespace {

struct Failure {
  std::vector<NodeId> nodes;
  std::string zone;  ///< Empty where one node fails.
};

/// Those of the most pods first.
std::vector<Failure> failures_of(const ClusterState& cluster, Headroom headroom) {
  std::map<std::string, Failure> by_name;
  for (const NodeId node : cluster.nodes().present()) {
    const std::string zone =
        headroom == Headroom::zone ? cluster.nodes()[node].meta.labels->value_or(api::zone_label, "") : "";
    if (headroom == Headroom::node || !zone.empty()) {
      Failure& failure = by_name[zone.empty() ? cluster.nodes().name(node) : zone];
      failure.nodes.push_back(node);
      failure.zone = zone;
    }
  }
  std::vector<Failure> failures;
  std::ranges::transform(by_name, std::back_inserter(failures), [](auto& entry) { return std::move(entry.second); });
  std::ranges::stable_sort(failures, std::greater{}, [&](const Failure& one) {
    return cluster.resources()[resource::cpu].requested_real[index(one.nodes.front())];
  });
  return failures;
}

/// Returns the pods that find no other node. It changes the cluster, so call it inside a Transaction.
std::vector<PodId> play(SimulatedCluster& cluster, const Failure& failure) {
  std::vector<PodId> pods = scaling::displace_pods(cluster.state(), failure.nodes);
  std::ranges::for_each(failure.nodes, [&](NodeId node) { edit_node(cluster.state(), node, make_unreachable); });
  return scaling::place_all(cluster, std::move(pods));
}

/// The nodes that would take some of the pods that the failure strands.
std::vector<scaling::Offer> relief_for(SimulatedCluster& cluster, const Failure& failure, scaling::OfferSet offers) {
  constexpr std::size_t steps = 200'000;
  ClusterState& state = cluster.state();
  scaling::Fleet& fleet = cluster.autoscaling().fleet();
  const Transaction undone(state.journal());
  const std::vector<PodId> stranded = play(cluster, failure);
  if (!failure.zone.empty()) {
    offers -= fleet.offers().select(api::Selector(api::Labels{{std::string(api::zone_label), failure.zone}}));
  }
  std::map<NodeId, scaling::Offer> added;
  for (const Layout::Node& node : stranded.empty()
                                      ? std::vector<Layout::Node>()
                                      : find_layout(cluster, {.homeless = stranded, .offers = offers}, steps).nodes) {
    added[fleet.add({.offer = node.offer})] = node.offer;
  }
  scaling::place_all(cluster, stranded);
  std::vector<scaling::Offer> useful;
  for (const auto& [node, offer] : added) {
    if (cluster.autoscaling().summary_of(node).pods > 0) {
      useful.push_back(offer);
    }
  }
  return useful;
}

}  // namespace

std::map<WorkloadName, std::size_t> stranded_by_outages(SimulatedCluster& cluster, Headroom headroom) {
  std::map<WorkloadName, std::size_t> most;
  for (const Failure& failure :
       headroom == Headroom::none ? std::vector<Failure>() : failures_of(cluster.state(), headroom)) {
    const Transaction undone(cluster.state().journal());
    std::map<WorkloadName, std::size_t> counts;
    for (const PodId pod : play(cluster, failure)) {
      const WorkloadName workload = workload_of(cluster.state().pod(pod).object.meta);
      most[workload] = std::max(most[workload], ++counts[workload]);
    }
  }
  return most;
}

std::size_t count_stranded(SimulatedCluster& cluster, Headroom headroom) {
  std::size_t count = 0;
  for (const auto& [workload, pods] : stranded_by_outages(cluster, headroom)) {
    count += pods;
  }
  return count;
}

void add_headroom(SimulatedCluster& cluster, Headroom headroom, const scaling::OfferSet& offers) {
  constexpr int most_rounds = 4;
  bool has_added = headroom != Headroom::none;
  for (int round = 0; round < most_rounds && std::exchange(has_added, false); ++round) {
    for (const Failure& failure : failures_of(cluster.state(), headroom)) {
      for (const scaling::Offer& offer : relief_for(cluster, failure, offers)) {
        cluster.autoscaling().fleet().add({.offer = offer});
        has_added = true;
      }
    }
  }
}

}  // namespace berth::cost
