#include "apps/agent/zone_usage.h"

#include <algorithm>

#include "api/resources.h"
#include "base/string_map.h"

namespace berth::agent {
namespace {

/// How much of one resource a pod's containers hold, and where.
struct Share {
  std::int64_t amount = 0;
  NumaNodes nodes;
};

class UsageReckoner {
 public:
  explicit UsageReckoner(const NodeFacts& facts) : facts_(facts) {
    for (const auto& [number, node] : facts.machine.nodes) {
      all_.insert(number);
      std::ranges::for_each(node.cpus, [this, own = number](unsigned cpu) { node_of_cpu_[cpu] = own; });
    }
  }

  std::map<unsigned, ZoneUsage> reckon() && {
    add_allocatable();
    std::map<std::string, const PodNames*> listed;
    for (const auto& [uid, pod] : facts_.pods) {
      listed[pod.namespace_name + "/" + pod.name] = &pod;
    }
    std::vector<std::pair<const PodNames*, std::map<std::string, Share>>> known;
    for (const auto& [key, holdings] : facts_.resources.pods) {
      const PodNames* const* pod = find_in(listed, key);
      if (pod == nullptr) {
        hold(holdings);
      } else if (!(*pod)->is_finished) {
        known.emplace_back(*pod, hold(holdings));
      }
    }
    std::int64_t unplaced_cpus = -hold_cpus_outside_shared_pool();
    for (auto& [pod, shares] : known) {
      unplaced_cpus += std::max<std::int64_t>(0, pod->init_peak.value_or(api::cpu, {}).units() - shares["cpu"].amount);
    }
    for (auto& [pod, shares] : known) {
      for (const auto& [resource, peak] : pod->init_peak) {
        if (resource == api::memory || api::is_huge_pages(resource)) {
          hold_init_memory(resource, pod->is_starting ? peak.units() : 0, shares[resource]);
        } else if (resource != api::cpu || unplaced_cpus > 0) {
          hold_init_surplus(resource, peak.units(), shares[resource]);
        }
      }
    }
    return std::move(zones_);
  }

 private:
  void offer(unsigned node, const std::string& resource, std::int64_t amount) {
    ZoneUsage::Amounts& amounts = zones_[node].resources[resource];
    amounts.capacity = amounts.available = amounts.allocatable += amount;
  }

  void add_allocatable() {
    const Holdings& allocatable = facts_.resources.allocatable;
    for (const auto& [resource, devices] : allocatable.devices) {
      for (const auto& [id, node] : devices) {
        offer(node, resource, 1);
      }
    }
    for (const Holdings::Memory& block : allocatable.memory) {
      std::ranges::for_each(block.nodes, [&](unsigned node) { offer(node, block.resource, block.bytes); });
    }
    for (const auto& [number, node] : facts_.machine.nodes) {
      if (!allocatable.cpus.empty()) {
        offer(number, "cpu",
              std::ranges::count_if(node.cpus, [&](unsigned cpu) { return allocatable.cpus.contains(cpu); }));
        zones_[number].resources["cpu"].capacity = std::ssize(node.cpus);
      }
      if (ZoneUsage::Amounts* memory = find_in(zones_[number].resources, "memory")) {
        memory->capacity = std::max(memory->capacity, static_cast<std::int64_t>(node.bytes));
      }
    }
  }

  /// From the lowest of those nodes first, as the memory manager does.
  void take(const NumaNodes& nodes, const std::string& resource, std::int64_t amount) {
    for (const unsigned node : nodes) {
      if (ZoneUsage::Amounts* amounts = find_in(zones_[node].resources, resource)) {
        const std::int64_t part = std::clamp<std::int64_t>(amount, 0, amounts->available);
        amounts->available -= part;
        amount -= part;
      }
    }
  }

  std::map<std::string, Share> hold(const Holdings& holdings) {
    std::map<std::string, Share> shares;
    const auto add = [&](const NumaNodes& nodes, const std::string& resource, std::int64_t amount) {
      take(nodes, resource, amount);
      shares[resource].amount += amount;
      shares[resource].nodes.insert(nodes.begin(), nodes.end());
    };
    for (const unsigned cpu : holdings.cpus) {
      if (const unsigned* node = find_in(node_of_cpu_, cpu); node != nullptr && held_cpus_.insert(cpu).second) {
        add({*node}, "cpu", 1);
      }
    }
    for (const auto& [resource, devices] : holdings.devices) {
      const auto* healthy = find_in(facts_.resources.allocatable.devices, resource);
      for (const auto& [id, node] : devices) {
        if (healthy != nullptr && healthy->contains(id)) {
          add({node}, resource, 1);
        } else {
          ++zones_[node].resources[resource].capacity;
        }
      }
    }
    for (const Holdings::Memory& block : holdings.memory) {
      add(block.nodes, block.resource, block.bytes);
      std::ranges::for_each(block.nodes, [&](unsigned node) { zones_[node].memory_groups.insert(block.nodes); });
    }
    return shares;
  }

  /// Init containers keep their CPUs, and the containers after them need not be given the same. The shared pool shows
  /// which those are, once the kubelet has got round to narrowing it. Returns how many there are.
  std::int64_t hold_cpus_outside_shared_pool() {
    if (facts_.shared_pool.empty()) {
      return 0;
    }
    Holdings outside{.cpus = facts_.resources.allocatable.cpus};
    std::erase_if(outside.cpus, [&](unsigned cpu) { return facts_.shared_pool.contains(cpu); });
    return hold(outside)["cpu"].amount;
  }

  /// The containers' CPUs and devices are in the zones of their init containers' own. Without any, it could be each
  /// zone.
  void hold_init_surplus(const std::string& resource, std::int64_t peak, const Share& share) {
    if (facts_.config.policy != "restricted" && facts_.config.policy != "single-numa-node") {
      take(all_, resource, peak - share.amount);  // Only the sum decides whether such a kubelet admits a pod.
      return;
    }
    for (const unsigned node : share.nodes.empty() ? all_ : share.nodes) {
      take({node}, resource, peak - share.amount);
    }
  }

  /// It is freed when the next container starts. Unless the whole pod is aligned, it can be in any zone till then.
  void hold_init_memory(const std::string& resource, std::int64_t peak, const Share& share) {
    take(share.nodes, resource, peak - share.amount);
    if (peak == 0 || (!share.nodes.empty() && facts_.config.scope == "pod" && facts_.config.policy != "none")) {
      return;
    }
    for (const unsigned node : all_) {
      if (!share.nodes.contains(node) && zones_[node].resources.contains(resource)) {
        take({node}, resource, peak);
        if (zones_[node].memory_groups.empty()) {
          zones_[node].memory_groups.insert({node});
        }
      }
    }
  }

  const NodeFacts& facts_;
  NumaNodes all_;
  std::map<unsigned, unsigned> node_of_cpu_;
  Cpus held_cpus_;
  std::map<unsigned, ZoneUsage> zones_;
};

}  // namespace

std::map<unsigned, ZoneUsage> reckon_usage(const NodeFacts& facts) { return UsageReckoner(facts).reckon(); }

}  // namespace berth::agent
