#include <fmt/format.h>

#include <algorithm>

#include "api/decode/values.h"
#include "api/resources.h"
#include "plugins/node_resource_topology/node_topology.h"

namespace berth::api {
namespace {

NumaZone decode_zone(const Field& field) {
  constexpr std::int64_t most = std::int64_t{1} << 58U;  // So that sums over the zones cannot overflow.
  std::vector<FlatMap<ZoneResource>::Entry> resources;
  for (const Field resource : field["resources"].items()) {
    resource.allow({"name", "capacity", "allocatable", "available"});
    const std::string_view name = resource["name"].required().text();
    const auto amount = [&](std::string_view key) {
      return std::min(to_amount(name, decode_quantity(resource[key].required())), most);
    };
    resources.emplace_back(name, ZoneResource{.capacity = amount("capacity"),
                                              .allocatable = amount("allocatable"),
                                              .available = amount("available")});
  }
  const auto decode_cost = [](const Field& cost) {
    return std::pair<std::string, std::int64_t>(cost["name"].string(), cost["value"].int32(0).value_or(0));
  };
  NumaZone zone{.name = field["name"].required().string(),
                .resources = FlatMap(std::move(resources)),
                .distances = FlatMap(field["costs"].list(decode_cost))};
  for (const Field attribute : field["attributes"].items()) {
    if (attribute["name"].text() == "memoryGroup") {
      zone.memory_groups.push_back(attribute["value"].string());
    }
  }
  return zone;
}

/// The older way to say it, as in SingleNUMANodePodLevel.
void read_policies(const Field& field, NodeTopology& topology) {
  for (const Field item : field.items()) {
    const std::string_view name = item.text();
    topology.is_by_pod = name.ends_with("PodLevel");
    if (name.starts_with("SingleNUMANode") || name.starts_with("Restricted")) {
      topology.policy = name.starts_with("Restricted") ? NumaPolicy::restricted : NumaPolicy::single_node;
    } else if (name.starts_with("BestEffort")) {
      topology.policy = NumaPolicy::best_effort;
    } else if (name != "None") {
      item.fail("expected a policy such as SingleNUMANodePodLevel");
    }
  }
}

void read_attribute(const Field& field, NodeTopology& topology) {
  using enum NumaPolicy;
  const std::string_view name = field["name"].text();
  const Field value = field["value"];
  if (name == "topologyManagerPolicy") {
    topology.policy = value
                          .choice<NumaPolicy>({{"none", none},
                                               {"best-effort", best_effort},
                                               {"restricted", restricted},
                                               {"single-numa-node", single_node}})
                          .value_or(none);
  } else if (name == "topologyManagerScope") {
    topology.is_by_pod = value.choice<bool>({{"container", false}, {"pod", true}}).value_or(false);
  } else if (name == "topologyManagerOptionPreferClosestNumaNodes") {
    topology.prefers_closest = value.text() == "true";
  } else if (name == "timestamp") {
    topology.taken = decode_time(value.required());
  } else if (name == "expires") {
    topology.expires = decode_time(value);
  }
}

Object decode_node_topology(const Field& object, Meta meta, Pool& /*pool*/) {
  object.allow({"apiVersion", "kind", "metadata", "topologyPolicies", "attributes", "zones"});
  NodeTopology topology{.meta = std::move(meta), .version = object["metadata"]["resourceVersion"].string()};
  read_policies(object["topologyPolicies"], topology);
  for (const Field attribute : object["attributes"].items()) {
    read_attribute(attribute, topology);
  }
  for (const Field zone : object["zones"].items()) {
    zone.allow({"name", "type", "parent", "costs", "attributes", "resources"});
    if (zone["type"].required().text() == "Node") {
      topology.zones.push_back(decode_zone(zone));
    }
  }
  std::erase_if(topology.zones, [](const NumaZone& zone) {
    return std::ranges::all_of(zone.resources, [](const auto& entry) { return entry.second.capacity == 0; });
  });
  if (topology.zones.size() > most_zones) {
    object["zones"].fail(fmt::format("more than {} NUMA nodes have resources, which is the limit", most_zones));
    topology.zones.clear();
  }
  std::ranges::sort(topology.zones, {},
                    [](const NumaZone& zone) { return std::pair(zone.name.size(), std::string_view(zone.name)); });
  return topology;
}

void mark_unsound(NodeTopology& topology, const FieldError& /*problem*/) { topology.is_sound = false; }

}  // namespace

std::span<const Kind> topology_kinds() {
  static constexpr std::array all{Kind{NodeTopology::kind, "topology.node.k8s.io/v1alpha2", "noderesourcetopologies",
                                       false, decode_node_topology, Kind::Provider::definition,
                                       make_safe_by<NodeTopology, mark_unsound>}};
  return all;
}

}  // namespace berth::api
