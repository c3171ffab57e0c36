#include <limits>

#include "base/slot_cache.h"
#include "plugins/dynamic_resources/device_chooser.h"
#include "plugins/gpu_fragmentation/pod_mix.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

class GpuFragmentation final : public ScorePlugin, public ReservePlugin, public devices::DeviceChooser {
 public:
  explicit GpuFragmentation(ClusterState& cluster)
      : cluster_(cluster), ledger_(cluster.extend<gpus::GpuLedger>()), mix_(cluster.extend<gpus::PodMix>()) {
    ledger_.ask_for_devices();
  }

  [[nodiscard]] ScoringStrategy scoring_strategy() const override { return ScoringStrategy::packs; }

  Scores score(const CycleState& cycle, const NodeSet& feasible) override {
    const std::uint64_t version = mix_.refresh();
    const gpus::GpuPod pod = needs_of(cycle);
    has_claimed_ = ledger_.claimed().version() != 0;
    auto [costs, hit] = costs_.lookup(pod, version);
    if (!hit) {
      costs.clear();
    }
    if (std::exchange(version_, version) != version) {
      wastes_.clear();
    }
    costs.resize(feasible.capacity());
    wastes_.resize(feasible.capacity());
    double least = std::numeric_limits<double>::max();
    double most = std::numeric_limits<double>::lowest();
    for (const NodeId node : feasible) {
      const double cost = costs[index(node)].at(revision_of(node), [&] { return cost_on(node, pod); });
      least = std::min(least, cost);
      most = std::max(most, cost);
    }
    if (least == most) {
      return {.uniform = 100};
    }
    // Rounded down, so that only the best gets all the points.
    scores_.resize(feasible.capacity());
    for (const NodeId node : feasible) {
      scores_[index(node)] = static_cast<std::uint8_t>(100 * ((most - costs[index(node)].value) / (most - least)));
    }
    return {.by_node = scores_};
  }

  std::optional<std::string> reserve(const CycleState& cycle, NodeId node, ClusterState& /*cluster*/) override {
    if (const std::span<const gpus::Seat> seats = ledger_.seats_of(cycle.id);
        seats.size() == 1 && seats.front().request.style != gpus::GpuRequest::Style::whole) {
      mix_.refresh();
      const gpus::Seat seat = seats.front();
      gpus::FreeRoom room = room_on(node);
      room.devices[seat.device].take(seat.request, -1);
      if (const std::optional<Choice> best = best_device(room, seat.request); best && best->device != seat.device) {
        ledger_.reseat(cycle.id, best->device);
      }
    }
    return std::nullopt;
  }

  std::vector<const api::Device*> rank_devices(const CycleState& cycle, NodeId node) override {
    const gpus::GpuRequests requests = needs_of(cycle).requests;
    if (requests.empty() || !ledger_.any_on(node).serves(gpus::GpuRequest::Style::claim)) {
      return {};
    }
    mix_.refresh();
    gpus::FreeRoom room = room_on(node);
    if (!cycle.pod.node) {  // It is only being explained.
      room.cpu -= demand_for(cycle.shape.demands, resource::cpu).asked;
      room.memory -= demand_for(cycle.shape.demands, resource::memory).asked;
    }
    std::vector<Choice> choices;
    for (std::size_t device = 0; device < room.devices.size(); ++device) {
      if (room.devices[device].fits(requests.front())) {
        choices.push_back(try_device(room, device, requests.front()));
      }
    }
    std::ranges::sort(choices);
    std::vector<const api::Device*> ranked(choices.size());
    std::ranges::transform(choices, ranked.begin(),
                           [&](const Choice& one) { return ledger_.claimed().sources_on(node)[one.device].device; });
    return ranked;
  }

 private:
  /// A figure for one node, until that changes.
  struct Kept {
    std::uint64_t revision = std::numeric_limits<std::uint64_t>::max();
    double value = 0;

    double at(std::uint64_t now, const auto& compute) {
      value = std::exchange(revision, now) == now ? value : compute();
      return value;
    }
  };

  struct Choice {
    double waste;
    double idle;
    std::size_t device;

    auto operator<=>(const Choice&) const = default;
  };

  /// What the pod would take of any node.
  [[nodiscard]] gpus::GpuPod needs_of(const CycleState& cycle) const {
    gpus::GpuPod pod = gpus::GpuPod::of(cycle.shape, cluster_.resources());
    pod.add(ledger_.claimed().wish_of(cycle.pod.object, gpus::ClaimedGpus::Claims::unallocated));
    return {.cpu = pod.cpu, .memory = pod.memory, .requests = std::move(pod.requests)};
  }

  [[nodiscard]] std::uint64_t revision_of(NodeId node) const {
    return cluster_.revision(node) + (has_claimed_ ? ledger_.claimed().revision(node) : 0);
  }

  [[nodiscard]] gpus::FreeRoom room_on(NodeId node) const {
    return {.node = node,
            .cpu = cluster_.resources()[resource::cpu].free[index(node)],
            .memory = cluster_.resources()[resource::memory].free[index(node)],
            .devices = ledger_.any_on(node).devices};
  }

  /// The room is left as it was.
  Choice try_device(gpus::FreeRoom& room, std::size_t device, const gpus::GpuRequest& request) const {
    gpus::Gpu& gpu = room.devices[device];
    const double idle = gpu.idle();
    gpu.take(request, 1);
    const double waste = mix_.waste(room);
    gpu.take(request, -1);
    return {.waste = waste, .idle = idle, .device = device};
  }

  /// For a part of one device.
  std::optional<Choice> best_device(gpus::FreeRoom& room, const gpus::GpuRequest& request) const {
    std::optional<Choice> best;
    for (std::size_t device = 0; device < room.devices.size(); ++device) {
      const gpus::Gpu& gpu = room.devices[device];
      if (gpu.fits(request) && std::ranges::find(room.devices, gpu) == &gpu) {
        const Choice choice = try_device(room, device, request);
        best = !best || choice < *best ? choice : best;
      }
    }
    return best;
  }

  /// How much more the node wastes with the pod on it. Of two that tie, the one with less idle GPU costs less.
  double cost_on(NodeId node, const gpus::GpuPod& pod) {
    constexpr double tie_break = 1e-5;
    if (ledger_.any_on(node).devices.empty()) {
      return 0;
    }
    gpus::FreeRoom room = room_on(node);
    const double before = wastes_[index(node)].at(revision_of(node), [&] { return mix_.waste(room); });
    double idle = 0;
    std::ranges::for_each(room.devices, [&](const gpus::Gpu& gpu) { idle += gpu.idle(); });
    room.cpu -= pod.cpu;
    room.memory -= pod.memory;
    const bool has_choice = pod.requests.size() == 1 && pod.requests.front().devices == 1;
    const std::optional<Choice> best = has_choice ? best_device(room, pod.requests.front()) : std::nullopt;
    if (!best) {
      gpus::take_tightest(room.devices, pod.requests);
    }
    return (best ? best->waste : mix_.waste(room)) - before + (tie_break * idle);
  }

  ClusterState& cluster_;
  gpus::GpuLedger& ledger_;
  gpus::PodMix& mix_;
  bool has_claimed_ = false;
  std::uint64_t version_ = 0;
  std::vector<Kept> wastes_;
  SlotCache<gpus::GpuPod, std::vector<Kept>> costs_{1024};
  std::vector<std::uint8_t> scores_;
};

std::unique_ptr<Plugin> make_gpu_fragmentation(const api::Field& args, const Handle& handle) {
  args.allow({"apiVersion", "kind"});
  return std::make_unique<GpuFragmentation>(handle.cluster);
}

}  // namespace

/// Prefers the node, and chooses the device, that leave the most GPU usable by the pods that the cluster gets. It
/// builds on Weng and others, "Beware of Fragmentation", USENIX ATC 2023.
Registration gpu_fragmentation_plugin() {
  return {.name = "GPUFragmentation",
          .points = {Point::score, Point::reserve},
          .make = make_gpu_fragmentation,
          .origin = Origin::opt_in};
}

}  // namespace berth::plugins
