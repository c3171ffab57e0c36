#include "report/web/node_map.h"

#include <fmt/format.h>

#include <map>

#include "advice/cost/bill.h"
#include "advice/explain/amounts.h"
#include "report/draft.h"
#include "report/plan/usage_table.h"

namespace berth::report {
namespace {

/// There is no standard label for it.
std::string rack_of(const api::Node& node) {
  for (const auto& [key, value] : *node.meta.labels) {
    if (key == "rack" || key.ends_with("/rack")) {
      return value;
    }
  }
  return "";
}

Json describe_use(const ClusterState& cluster, NodeId id, ResourceId resource) {
  const std::string& name = cluster.resources().name(resource);
  const Wide requested = cluster.resources()[resource].requested[index(id)];
  const std::int64_t allocatable = cluster.resources()[resource].allocatable[index(id)];
  if (allocatable == 0) {
    return {};
  }
  return {{"percent", saturate(requested * 100 / allocatable)},
          {"words", fmt::format("{} of {}", spoken_number(name, requested), spoken_number(name, allocatable))}};
}

Json describe_tile(const SimulatedCluster& simulated, NodeId id, const std::vector<ResourceId>& resources) {
  const ClusterState& cluster = simulated.state();
  const api::Node& node = cluster.nodes()[id];
  const std::optional<double> price = simulated.autoscaling().fleet().price_of(id);
  Json json = roomy_object();
  json["name"] = node.meta.name;
  json["pool"] = pool_name(simulated, id);
  json["zone"] = node.meta.labels->value_or(api::zone_label, "");
  json["rack"] = rack_of(node);
  json["type"] = node.meta.labels->value_or(api::instance_type_label, "");
  json["monthlyPrice"] = price ? Json(*price * cost::hours_in_a_month) : Json();
  json["cordoned"] = node.unschedulable;
  json["isNew"] = simulated.autoscaling().fleet().launch_of(id) != nullptr;
  for (const char* list : {"labels", "taints", "use", "pods", "newPods"}) {
    json[list] = Json::array();
  }
  for (const auto& [key, value] : *node.meta.labels) {
    json["labels"].push_back(fmt::format("{}={}", key, value));
  }
  std::ranges::for_each(node.taints, [&](const api::Taint& taint) { json["taints"].push_back(taint.to_string()); });
  std::ranges::for_each(resources, [&](ResourceId one) { json["use"].push_back(describe_use(cluster, id, one)); });
  for (const PodInfo& pod_info : cluster.pod_infos(id)) {
    const api::Pod& pod = cluster.pod(pod_info.pod).object;
    json[pod.node_name.empty() ? "newPods" : "pods"].push_back(pod.meta.key());
  }
  return json;
}

/// Most nodes look alike, so each look is given once.
Json describe_colouring(const Colouring& colouring, const NodeSet& nodes) {
  std::map<Look, std::size_t> positions;
  std::vector<std::size_t> by_node;
  Json looks = Json::array();
  for (const NodeId node : nodes) {
    const auto [entry, is_new] = positions.try_emplace(colouring.look(node), positions.size());
    if (const Look& look = entry->first; is_new) {
      looks.push_back({{"tone", look.tone},
                       {"note", look.note},
                       {"lines", look.lines},
                       {"pods", look.pods ? Json(*look.pods) : Json()}});
    }
    by_node.push_back(entry->second);
  }
  return {{"name", colouring.name},
          {"legend", colouring.legend},
          {"isOpening", colouring.is_opening},
          {"looks", std::move(looks)},
          {"byNode", by_node}};
}

Json describe_workloads(const SimulatedCluster& simulated) {
  std::map<WorkloadName, std::size_t> counts;
  for (const PodId pod : simulated.state().all_pods()) {
    ++counts[workload_of(simulated.state().pod(pod).object.meta)];
  }
  Json all = Json::array();
  for (const auto& [name, count] : counts) {
    const bool scales = name.owner.kind != api::WorkloadKind::daemon_set;
    const std::optional<std::int64_t> replicas = scales ? simulated.replicas_of(name) : std::nullopt;
    all.push_back({{"name", name.to_string()}, {"replicas", replicas ? Json(*replicas) : Json()}});
  }
  return all;
}

}  // namespace

std::string pool_name(const SimulatedCluster& simulated, NodeId node) {
  const scaling::Fleet& fleet = simulated.autoscaling().fleet();
  if (const std::optional<std::size_t> pool = fleet.pool_of(node)) {
    return fleet.pools()[*pool].name;
  }
  static constexpr auto labels =
      std::to_array<std::string_view>({api::node_pool_label, "eks.amazonaws.com/nodegroup",
                                       "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool"});
  for (const std::string_view label : labels) {
    if (const std::string* value = simulated.state().nodes()[node].meta.labels->find(label)) {
      return *value;
    }
  }
  return "";
}

void draw_map(const Page& page, const SimulatedCluster& simulated, const std::vector<Colouring>& colourings) {
  if (!page.is_web) {
    return;
  }
  const ClusterState& cluster = simulated.state();
  std::vector<ResourceId> resources = resources_in_use(cluster);
  resources.push_back(resource::pods);
  Json& map = page.draft->map = roomy_object();
  for (const char* list : {"resources", "nodes", "colourings"}) {
    map[list] = Json::array();
  }
  std::ranges::for_each(resources, [&](ResourceId one) { map["resources"].push_back(cluster.resources().name(one)); });
  for (const NodeId node : cluster.nodes().present()) {
    map["nodes"].push_back(describe_tile(simulated, node, resources));
  }
  for (const Colouring& colouring : colourings) {
    map["colourings"].push_back(describe_colouring(colouring, cluster.nodes().present()));
  }
  map["workloads"] = describe_workloads(simulated);
}

}  // namespace berth::report
