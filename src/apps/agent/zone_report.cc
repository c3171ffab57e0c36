#include "apps/agent/zone_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/json_text.h"
#include "base/stable_hash.h"

namespace berth::agent {
namespace {

std::string zone_name(unsigned node) { return fmt::format("node-{}", node); }

Json attribute(const char* name, const std::string& value) { return {{"name", name}, {"value", value}}; }

Json numa_zone(unsigned number, const Machine::NumaNode& node, const ZoneUsage& usage) {
  Json zone{{"name", zone_name(number)},
            {"type", "Node"},
            {"attributes", Json::array({attribute("cpus", format_cpus(node.cpus)),
                                        attribute("memory", std::to_string(node.bytes))})}};
  for (const auto& [other, distance] : node.distances) {
    zone["costs"].push_back({{"name", zone_name(other)}, {"value", distance}});
  }
  for (const NumaNodes& group : usage.memory_groups) {
    std::vector<std::string> names;
    std::ranges::transform(group, std::back_inserter(names), zone_name);
    zone["attributes"].push_back(attribute("memoryGroup", fmt::to_string(fmt::join(names, ","))));
  }
  for (const auto& [name, amounts] : usage.resources) {
    zone["resources"].push_back({{"name", name},
                                 {"capacity", std::to_string(amounts.capacity)},
                                 {"allocatable", std::to_string(amounts.allocatable)},
                                 {"available", std::to_string(amounts.available)}});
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

Json report_zones(const NodeFacts& facts) {
  std::map<unsigned, ZoneUsage> usage = reckon_usage(facts);
  Json zones = Json::array();
  for (const auto& [number, node] : facts.machine.nodes) {
    zones.push_back(numa_zone(number, node, usage[number]));
  }
  add_layout(facts.machine, zones);
  // With this, one pod in another's place is a new report too.
  std::uint64_t pods_digest = 0;
  for (const auto& [key, holdings] : facts.resources.pods) {
    pods_digest = holdings == Holdings() ? pods_digest : stable_hash(pods_digest, key);
  }
  const KubeletConfig& config = facts.config;
  return {
      {"zones", std::move(zones)},
      {"attributes",
       Json::array({attribute("topologyManagerPolicy", config.policy), attribute("topologyManagerScope", config.scope),
                    attribute("topologyManagerOptionPreferClosestNumaNodes", config.prefers_closest ? "true" : "false"),
                    attribute("podsDigest", fmt::format("{:016x}", pods_digest))})}};
}

Json with_lifetime(Json report, std::chrono::duration<double> lifetime) {
  report["attributes"].push_back(attribute("timestamp", timestamp()));
  report["attributes"].push_back(attribute("expires", timestamp(absl::Now() + absl::Seconds(lifetime.count()))));
  return report;
}

}  // namespace berth::agent
