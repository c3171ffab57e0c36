#include "advice/cost/layout.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "advice/cost/search/exchange.h"
#include "advice/cost/search/first_fleet.h"
#include "advice/cost/translation.h"
#include "sim/controllers/displacement.h"

namespace berth::cost {
namespace {

/// The largest node is what has to be spare, so none may be a large part of the whole unless some pod needs it.
void limit_node_size(Problem& problem, double total) {
  constexpr double largest_share = 0.1;
  std::vector<double> limits(problem.families, largest_share * total);
  for (const PodClass& pod : problem.pods) {
    std::vector<double> needed(problem.families);
    for (const NodeClass& node : std::views::reverse(problem.nodes)) {
      needed[node.family] = problem.allows(pod, node) && fits_in(pod.size, node.room) ? node.cost : needed[node.family];
    }
    std::ranges::transform(limits, needed, limits.begin(),
                           [](double limit, double need) { return std::max(limit, need); });
  }
  for (NodeClass& node : problem.nodes) {
    node.most = node.most == unlimited && node.cost > limits[node.family] ? 0 : node.most;
  }
}

/// A node that is there already serves as well as a new one of its offer.
void keep_twins(SimulatedCluster& cluster, const SearchScope& scope, Layout& layout) {
  const scaling::NodeAutoscaling& autoscaling = cluster.autoscaling();
  std::set<NodeId> spare(scope.nodes.begin(), scope.nodes.end());
  for (const Layout::Node& node : layout.nodes) {
    if (node.kept) {
      spare.erase(*node.kept);
    }
  }
  std::multimap<std::tuple<std::size_t, std::string, std::string, std::string>, NodeId> twins;
  for (const NodeId node : spare) {
    const std::optional<std::size_t> pool = autoscaling.fleet().pool_of(node);
    if (const api::Node& object = cluster.state().nodes()[node];
        pool && !object.unschedulable && object.taints == autoscaling.fleet().pools()[*pool].taints) {
      const scaling::NodeSummary own = autoscaling.summary_of(node);
      twins.emplace(std::tuple(*pool, own.instance_type, own.zone, own.capacity_type), node);
    }
  }
  for (Layout::Node& node : layout.nodes) {
    const scaling::Offer& offer = node.offer;
    const auto twin = node.kept
                          ? twins.end()
                          : twins.find({offer.pool, offer.machine->instance_type, offer.zone, offer.capacity_type});
    const auto has = [&](const api::Labels::Entry& label) {
      return label.first.contains("beta.") || label.first.contains("nodeclass") ||
             cluster.state().nodes()[twin->second].meta.labels->value_or(label.first, "") == label.second;
    };
    if (twin != twins.end() && cluster.state().nodes()[twin->second].allocatable == offer.machine->allocatable &&
        autoscaling.fleet().cost_of(twin->second) <= offer.cost && std::ranges::all_of(*offer.pool_labels, has)) {
      node.kept = twins.extract(twin).mapped();
    }
  }
}

}  // namespace

Layout find_layout(SimulatedCluster& cluster, const SearchScope& scope, std::size_t steps) {
  Translation translation = translate(cluster, scope);
  Problem& problem = translation.problem;
  Layout layout{.anchored = translation.anchored, .bound = relax(problem, false).bound};
  if (scope.headroom == Headroom::node) {
    limit_node_size(problem, layout.bound);
  }
  const Relaxation guide = relax(problem, true);
  FirstFleet first = first_fleet(problem, guide);
  for (const std::size_t pod_class : first.homeless) {
    std::ranges::copy(translation.pods[pod_class], std::back_inserter(layout.homeless));
  }
  std::size_t pods = 0;
  std::ranges::for_each(problem.pods, [&](const PodClass& pod) { pods += pod.count; });
  constexpr double usual_pods = 300;
  const double effort =
      std::min(static_cast<double>(pods) / 100, std::sqrt(std::max(1.0, static_cast<double>(pods) / usual_pods)));
  for (const PackedNode& packed :
       improve(problem, guide, std::move(first.nodes),
               layout.homeless.empty() ? static_cast<std::size_t>(effort * static_cast<double>(steps)) + 1 : 1, 0)) {
    Translation::Source& source = translation.sources[packed.node_class()];
    Layout::Node& node = layout.nodes.emplace_back();
    if (source.offer) {
      node.offer = cluster.autoscaling().fleet().offers()[*source.offer];
    } else {
      node.kept = source.nodes.back();
      source.nodes.pop_back();
    }
    for (const std::uint32_t pod_class : packed.pods()) {
      node.pods.push_back(translation.pods[pod_class].back());
      translation.pods[pod_class].pop_back();
    }
  }
  keep_twins(cluster, scope, layout);
  return layout;
}

std::vector<PodId> carry_out(SimulatedCluster& cluster, const SearchScope& scope, const Layout& layout) {
  ClusterState& state = cluster.state();
  scaling::Fleet& fleet = cluster.autoscaling().fleet();
  std::set<NodeId> leaving(scope.nodes.begin(), scope.nodes.end());
  for (const Layout::Node& node : layout.nodes) {
    std::ranges::for_each(node.pods, [&](PodId pod) { replace_pod(state, pod); });
    for (const PodId pod : node.kept ? state.pods_on(*node.kept) : std::vector<PodId>()) {
      if (state.pod(pod).object.meta.terminating) {
        state.remove_pod(pod);
      }
    }
    if (node.kept) {
      leaving.erase(*node.kept);
    }
  }
  std::ranges::for_each(leaving, [&](NodeId node) { fleet.remove(node); });
  // A workload's pods take turns by zone, as spread makes them.
  std::map<std::pair<WorkloadName, std::string>, std::size_t> turns;
  std::vector<std::tuple<std::size_t, PodId, NodeId>> waiting;
  for (const Layout::Node& node : layout.nodes) {
    const NodeId id = node.kept ? *node.kept : fleet.add({.offer = node.offer});
    const std::string zone = state.nodes()[id].meta.labels->value_or(api::zone_label, "");
    std::ranges::for_each(node.pods, [&](PodId pod) {
      waiting.emplace_back(turns[{workload_of(state.pod(pod).object.meta), zone}]++, pod, id);
    });
  }
  std::ranges::sort(waiting);
  const auto take_place = [&](const auto& entry) {
    const auto& [turn, pod, node] = entry;
    const bool passes = cluster.scheduler().prospects(pod).feasible.contains(node);
    if (passes) {
      state.place(pod, node);
    }
    return passes;
  };
  while (std::erase_if(waiting, take_place) > 0 ||
         std::erase_if(waiting, [&](const auto& entry) {
           return cluster.scheduler().place_alone(std::get<PodId>(entry)).has_value();
         }) > 0) {
  }
  std::vector<PodId> left(waiting.size());
  std::ranges::transform(waiting, left.begin(), [](const auto& entry) { return std::get<PodId>(entry); });
  return left;
}

}  // namespace berth::cost
