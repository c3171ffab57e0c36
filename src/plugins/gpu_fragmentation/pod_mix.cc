#include "plugins/gpu_fragmentation/pod_mix.h"

#include <algorithm>
#include <cmath>

namespace berth::gpus {
namespace {

/// To within one part in 32.
double roughly(double amount) {
  int exponent = 0;
  const double mantissa = std::frexp(amount, &exponent);
  return std::ldexp(std::round(32 * mantissa) / 32, exponent);
}

/// A share in mebibytes is taken as a part of the device given.
double gpus_in(const GpuRequests& requests, const Gpu& device) {
  double gpus = 0;
  for (const GpuRequest& request : requests) {
    gpus += static_cast<double>(request.devices) *
            std::min(1.0, static_cast<double>(device.amount_for(request)) / static_cast<double>(device.capacity()));
  }
  return gpus;
}

}  // namespace

GpuPod GpuPod::of(const PodShape& pod, const ResourceTable& resources) {
  return {.cpu = demand_for(pod.demands, resource::cpu).asked,
          .memory = demand_for(pod.demands, resource::memory).asked,
          .requests = requests_of(pod, resources),
          .node_rules = pod.spec->node_rules,
          .tolerations = pod.spec->tolerations};
}

void GpuPod::add(ClaimedGpus::Wish wish) {
  if (requests.empty()) {
    requests = std::move(wish.requests);
    selectors = std::move(wish.selectors);
  }
}

void PodMix::count_pod(PodId pod, int sign) {
  const PodShape& shape = *cluster_.pod(pod).shape;
  if (shape.owner->ties_to_node()) {
    return;
  }
  if (shape.spec->handling->claims.empty()) {
    count(GpuPod::of(shape, cluster_.resources()), sign);
  } else if (sign > 0) {
    uncounted_claimants_.insert(pod);
  } else if (const auto counted = claimants_.extract(pod)) {
    count(counted.mapped(), -1);
  } else {
    uncounted_claimants_.erase(pod);
  }
}

void PodMix::count_claimants() {
  if (const std::uint64_t now = ledger_.claimed().version(); std::exchange(claimed_version_, now) != now) {
    ++node_changes_;
    for (const auto& [pod, kind] : std::exchange(claimants_, {})) {
      count(kind, -1);
      uncounted_claimants_.insert(pod);
    }
  }
  for (const PodId pod : std::exchange(uncounted_claimants_, {})) {
    GpuPod& kind = claimants_[pod] = GpuPod::of(*cluster_.pod(pod).shape, cluster_.resources());
    kind.add(ledger_.claimed().wish_of(cluster_.pod(pod).object, ClaimedGpus::Claims::all));
    count(kind, 1);
  }
}

void PodMix::count(const GpuPod& kind, int sign) {
  if (kind.requests.empty()) {
    other_cpu_ += Wide{sign} * kind.cpu;
    return;
  }
  known_[kind].count += sign;
  digest_ += static_cast<std::uint64_t>(sign) * absl::Hash<GpuPod>()(kind);
}

void PodMix::survey(const GpuPod& pod, Known& known) const {
  const ResourceTable& resources = cluster_.resources();
  known.surveyed = node_changes_;
  known.allowed = cluster_.matcher().match(pod.node_rules).allowed & cluster_.matcher().match(pod.tolerations).allowed;
  if (pod.requests.front().style == GpuRequest::Style::claim) {
    known.allowed &= ledger_.claimed().nodes_for(pod.selectors);
  }
  known.gpus_within_reach = 0;
  for (const NodeId node : known.allowed & cluster_.nodes().present()) {
    const NodeGpus& own = ledger_.any_on(node);
    if (!own.serves(pod.requests.front().style)) {
      known.allowed.erase(node);
    } else if (std::ssize(own.devices) >= pod.requests.front().devices &&
               resources[resource::cpu].allocatable[index(node)] >= pod.cpu &&
               resources[resource::memory].allocatable[index(node)] >= pod.memory) {
      known.gpus_within_reach += static_cast<double>(own.devices.size());
    }
  }
}

// A kind of pod weighs by the devices that its pods need, against those that it could ever have. So the few nodes
// that can take a rare large pod are kept for it.
std::uint64_t PodMix::refresh() {
  constexpr std::size_t most_kinds = 64;
  count_claimants();
  const std::tuple now(digest_, roughly(static_cast<double>(other_cpu_)), node_changes_ + cluster_.nodes().capacity());
  if (std::exchange(learnt_from_, now) == now) {
    return version_;
  }
  absl::erase_if(known_, [](const auto& entry) { return entry.second.count == 0; });
  std::vector<Typical> typical;
  for (auto& [pod, known] : known_) {
    if (known.surveyed != node_changes_ || known.allowed.capacity() != cluster_.nodes().capacity()) {
      survey(pod, known);
    }
    if (known.gpus_within_reach > 0) {
      const double devices =
          roughly(static_cast<double>(known.count)) * static_cast<double>(pod.requests.front().devices);
      typical.push_back({.pod = pod, .weight = devices / known.gpus_within_reach, .allowed = known.allowed});
    }
  }
  std::ranges::sort(typical, std::greater{}, [](const Typical& one) {
    return std::tuple(one.weight, one.pod.cpu, one.pod.memory, one.pod.requests.front(),
                      std::vector(one.allowed.words().begin(), one.allowed.words().end()));
  });
  double cpu = 0;
  double gpus = 0;
  for (const Typical& one : typical) {
    const auto sample =
        std::ranges::find_if(one.allowed, [&](NodeId node) { return !ledger_.any_on(node).devices.empty(); });
    const double count = roughly(static_cast<double>(known_.at(one.pod).count));
    cpu += count * static_cast<double>(one.pod.cpu);
    gpus += count * gpus_in(one.pod.requests, ledger_.any_on(*sample).devices.front());
  }
  typical.resize(std::min(typical.size(), most_kinds));
  double total = 0;
  std::ranges::for_each(typical, [&](const Typical& one) { total += one.weight; });
  std::ranges::for_each(typical, [&](Typical& one) { one.weight /= total; });
  const std::array<double, 2> ratios =
      gpus > 0 ? std::array{cpu / gpus, (cpu + std::get<double>(now)) / gpus} : std::array<double, 2>();
  version_ += typical != typical_ || ratios != cpu_per_gpu_ ? 1U : 0U;
  typical_ = std::move(typical);
  cpu_per_gpu_ = ratios;
  return version_;
}

double PodMix::waste(const FreeRoom& room) const {
  // Most devices are empty or full, so those that are alike are judged once.
  struct Alike {
    const Gpu* device;
    std::int64_t count;
    double idle;
  };
  absl::InlinedVector<Alike, 8> groups;
  double idle = 0;
  for (const Gpu& device : room.devices) {
    const double own = device.idle();
    idle += own;
    if (auto* same = std::ranges::find(groups, device, [](const Alike& one) { return *one.device; });
        same != groups.end()) {
      ++same->count;
      same->idle += own;
    } else if (own > 0) {
      groups.push_back({.device = &device, .count = 1, .idle = own});
    }
  }
  double wasted = 0;
  for (const Typical& one : idle > 0 ? std::span(typical_) : std::span<const Typical>()) {
    const GpuRequest& request = one.pod.requests.front();
    std::int64_t fitting = 0;
    double usable = 0;
    for (const Alike& group : groups) {
      const bool fits = group.device->fits(request);
      fitting += fits ? group.count : 0;
      usable += fits ? group.idle : 0;
    }
    const bool can_run = fitting >= request.devices && one.pod.cpu <= room.cpu && one.pod.memory <= room.memory &&
                         one.allowed.contains(room.node);
    wasted += one.weight * (idle - (can_run ? usable : 0));
  }
  for (const double ratio : cpu_per_gpu_) {
    wasted += ratio > 0 ? std::max(0.0, idle - (static_cast<double>(room.cpu) / ratio)) : 0;
  }
  return wasted;
}

}  // namespace berth::gpus
