#include "apps/agent/zone_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json_text.h"
#include "base/stable_hash.h"
#include "base/string_map.h"

namespace berth::agent {
namespace {

/// By NUMA node and resource. CPUs are whole here.
using Tables = std::map<unsigned, std::map<std::string, ZoneResource>>;
using Grants = std::vector<Kubelet::Grant>;

std::string zone_name(unsigned node) { return fmt::format("node-{}", node); }

Json attribute(const char* name, const std::string& value) { return {{"name", name}, {"value", value}}; }

void add_cpus(const Machine& machine, const Kubelet& kubelet, const Grants& held, Tables& tables) {
  Cpus taken;
  std::ranges::for_each(held, [&](const Kubelet::Grant& grant) { taken.insert(grant.cpus.begin(), grant.cpus.end()); });
  std::int64_t unnamed = kubelet.reserved_cpus.empty() ? kubelet.reserved_count : 0;  // It takes the lowest cores.
  for (const auto& [number, node] : machine.nodes) {
    const auto count_of = [&](const Cpus& some) {
      return std::ranges::count_if(node.cpus, [&](unsigned cpu) { return some.contains(cpu); });
    };
    const std::int64_t reserved = count_of(kubelet.reserved_cpus) + std::min(unnamed, std::ssize(node.cpus));
    unnamed = std::max<std::int64_t>(0, unnamed - reserved);
    const std::int64_t allocatable = std::ssize(node.cpus) - reserved;
    tables[number]["cpu"] = {
        .capacity = std::ssize(node.cpus), .allocatable = allocatable, .available = allocatable - count_of(taken)};
  }
}

/// The NUMA node of each device of a resource, in no order. Empty if that is not known.
/// The checkpoint says so only of devices in use, so the others are found by their address, or as their maker's GPUs.
std::vector<unsigned> nodes_of(const std::string& resource, const std::vector<std::string>& ids,
                               const Machine& machine) {
  const std::map<std::string, unsigned> makers{
      {"nvidia.com/gpu", 0x10de}, {"nvidia.com/gpu.shared", 0x10de}, {"amd.com/gpu", 0x1002}};
  const unsigned* maker = find_in(makers, resource);
  std::vector<unsigned> by_address;
  std::vector<unsigned> gpus;
  for (const Machine::Device& device : machine.devices) {
    if (const std::optional<unsigned> node = device.node) {
      by_address.insert(by_address.end(), static_cast<std::size_t>(std::ranges::count(ids, device.address)), *node);
      gpus.insert(gpus.end(), device.is_gpu && maker != nullptr && device.vendor == *maker ? 1 : 0, *node);
    }
  }
  if (by_address.size() == ids.size()) {
    return by_address;
  }
  std::vector<unsigned> shared;  // Time slicing gives each GPU as many ids.
  while (!gpus.empty() && ids.size() % gpus.size() == 0 && shared.size() < ids.size()) {
    shared.insert(shared.end(), gpus.begin(), gpus.end());
  }
  return shared;
}

void add_devices(const Machine& machine, const Kubelet& kubelet, const Grants& held, Tables& tables) {
  for (const auto& [resource, ids] : kubelet.devices) {
    const auto is_unaligned = [&](const Kubelet::Grant& grant) { return grant.resource == resource && grant.node < 0; };
    for (const unsigned node : std::ranges::any_of(kubelet.grants, is_unaligned) ? std::vector<unsigned>()
                                                                                 : nodes_of(resource, ids, machine)) {
      ZoneResource& amounts = tables[node][resource];
      amounts.available = amounts.allocatable = ++amounts.capacity;
    }
  }
  std::set<std::pair<std::string, std::string>> counted;  // An init container's device may be a later one's too.
  for (const Kubelet::Grant& grant : held) {
    ZoneResource* amounts = grant.node >= 0 && !grant.device.empty()
                                ? find_in(tables[static_cast<unsigned>(grant.node)], grant.resource)
                                : nullptr;
    if (amounts != nullptr && counted.emplace(grant.resource, grant.device).second) {
      --amounts->available;
    }
  }
}

Json numa_zone(unsigned number, const Machine::NumaNode& node, const std::map<std::string, ZoneResource>& table) {
  Json zone{{"name", zone_name(number)},
            {"type", "Node"},
            {"attributes", Json::array({attribute("cpus", format_cpus(node.cpus)),
                                        attribute("memory", std::to_string(node.bytes))})}};
  for (const auto& [other, distance] : node.distances) {
    zone["costs"].push_back({{"name", zone_name(other)}, {"value", distance}});
  }
  for (const auto& [name, amounts] : table) {
    zone["resources"].push_back(
        {{"name", name},
         {"capacity", std::to_string(amounts.capacity)},
         {"allocatable", std::to_string(amounts.allocatable)},
         {"available", std::to_string(std::clamp<std::int64_t>(amounts.available, 0, amounts.allocatable))}});
  }
  return zone;
}

void add_layout(const Machine& machine, Json& zones) {
  const auto add = [&](const std::string& name, const char* type, std::optional<unsigned> node, const Json& one,
                       const Json& other) {
    zones.push_back({{"name", name}, {"type", type}, {"attributes", Json::array({one, other})}});
    if (node) {
      zones.back()["parent"] = zone_name(*node);
    }
  };
  for (std::size_t number = 0; number < machine.caches.size(); ++number) {
    const Machine::Cache& cache = machine.caches[number];
    add(fmt::format("l3-{}", number), "L3Cache", cache.node, attribute("cpus", format_cpus(cache.cpus)),
        attribute("size", std::to_string(cache.bytes)));
  }
  struct Root {
    std::optional<unsigned> node;
    std::vector<std::string> gpus;
    std::vector<std::string> nics;
  };
  std::map<std::string, Root> roots;
  for (const Machine::Device& device : machine.devices) {
    if (device.is_gpu || device.is_nic) {
      Root& root = roots[device.root];
      root.node = device.node;
      (device.is_gpu ? root.gpus : root.nics).push_back(device.address);
    }
  }
  for (const auto& [name, root] : roots) {
    add(name, "PCIeRoot", root.node, attribute("gpus", fmt::to_string(fmt::join(root.gpus, ","))),
        attribute("nics", fmt::to_string(fmt::join(root.nics, ","))));
  }
}

}  // namespace

Json report_zones(const Machine& machine, const Kubelet& kubelet, const std::set<std::string>& ended) {
  Tables tables = kubelet.memory;
  Grants held;
  std::set<std::string> pods;
  for (const Kubelet::Grant& grant : kubelet.grants) {
    if (!ended.contains(grant.pod_uid)) {
      held.push_back(grant);
      pods.insert(grant.pod_uid);
    } else if (grant.bytes > 0 && grant.node >= 0) {
      tables[static_cast<unsigned>(grant.node)][grant.resource].available += grant.bytes;
    }
  }
  if (kubelet.pins_cpus) {
    add_cpus(machine, kubelet, held, tables);
  }
  add_devices(machine, kubelet, held, tables);
  Json zones = Json::array();
  for (const auto& [number, node] : machine.nodes) {
    zones.push_back(numa_zone(number, node, tables[number]));
  }
  add_layout(machine, zones);
  // With the last, one pod in another's place is a new report too.
  return {
      {"zones", std::move(zones)},
      {"attributes",
       Json::array(
           {attribute("topologyManagerPolicy", kubelet.policy), attribute("topologyManagerScope", kubelet.scope),
            attribute("topologyManagerOptionPreferClosestNumaNodes", kubelet.prefers_closest ? "true" : "false"),
            attribute("podsDigest", fmt::format("{:016x}", stable_hash(0, fmt::to_string(fmt::join(pods, " ")))))})}};
}

}  // namespace berth::agent
