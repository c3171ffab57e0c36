#include <fmt/format.h>

#include "base/text.h"
#include "framework/filter_results.h"
#include "plugins/gpus/gpu_ledger.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

using gpus::GpuRequest;

class GpuSharing final : public PreEnqueuePlugin,
                         public PreFilterPlugin,
                         public FilterPlugin,
                         public EnqueueExtensions,
                         public PreFilterExtensions {
 public:
  explicit GpuSharing(const gpus::GpuLedger& ledger) : ledger_(ledger) {}

  [[nodiscard]] std::optional<std::string> hold(const api::Pod& pod) const override {
    if (!pod.spec->handling->gpu_share || ledger_.is_simulated()) {
      return std::nullopt;
    }
    return "asks for a share of a GPU by annotation, and nothing on the node would enforce that; leave it to KAI's "
           "scheduler, or ask with a ResourceClaim";
  }

  PreFilterResult pre_filter(const CycleState& cycle) override {
    PreFilterResult result;
    if (!ledger_.is_simulated() || !ledger_.has_shares()) {
      return result;
    }
    const gpus::GpuRequests requests = gpus::requests_of(cycle.shape, cycle.cluster.resources());
    if (!requests.empty() && cycle.shape.spec->handling->gpu_share.chooses_devices) {
      result.refusal = "it chooses its GPUs by one of HAMi's annotations, which berth does not support yet";
    } else if (gpus::shares_gpus_in_init(*cycle.shape.spec->containers)) {
      result.refusal = "an init container asks for HAMi's resources, which berth does not support yet";
    }
    for (const std::string_view name : gpus::hami_resources) {
      if (const std::optional<ResourceId> id = requests.empty() ? std::nullopt : cycle.cluster.resources().find(name)) {
        result.provides.push_back(*id);
      }
    }
    return result;
  }

  // Without a node of HAMi's, its resources are as insufficient as to kube-scheduler.
  void filter(const CycleState& cycle, FilterResults& results) override {
    if (!ledger_.is_simulated() || (!ledger_.has_shares() && !cycle.shape.spec->handling->gpu_share)) {
      return;
    }
    requests_ = gpus::requests_of(cycle.shape, cycle.cluster.resources());
    if (requests_.empty()) {
      return;
    }
    NodeSet& passing = results.add({.reads_pods = true, .resolvable = true});
    for (const NodeId node : cycle.cluster.nodes().present()) {
      if (const gpus::NodeGpus& own = ledger_.on(node); !fits(own, own.devices)) {
        passing.erase(node);
      }
    }
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t /*tag*/) const override {
    return is_whole() ? "node(s) had too few GPUs that no pod shares" : "node(s) had no GPU with room for the share";
  }

  [[nodiscard]] std::string detail(const CycleState& /*cycle*/, std::size_t /*tag*/, NodeId node) const override {
    using enum gpus::Sharing;
    const gpus::NodeGpus& own = ledger_.on(node);
    const GpuRequest& request = requests_.front();
    if (own.sharing == time_sliced || own.sharing == mig) {
      return own.sharing == mig ? "its GPUs are MIG instances"
                                : "its GPUs are time-sliced, so no memory can be set aside";
    }
    if (own.devices.empty() || !own.serves(request.style)) {
      return own.devices.empty() ? "it has no GPU"
                                 : fmt::format("HAMi {} its GPUs", own.sharing == hami ? "manages" : "does not manage");
    }
    if (request.mebibytes > 0 && own.devices.front().mebibytes == 0) {
      return "it lacks the label nvidia.com/gpu.memory";
    }
    const auto fitting = std::ranges::count_if(own.devices, [&](const gpus::Gpu& gpu) { return gpu.fits(request); });
    return fmt::format(
        "the emptiest GPU is {:.0f}% free{}", 100 * std::ranges::max(own.devices, {}, &gpus::Gpu::idle).idle(),
        request.devices > 1 ? fmt::format("; {} of the {} GPUs that it needs have room", fitting, request.devices)
                            : "");
  }

  [[nodiscard]] EventSet events_to_register() const override { return {cluster_event::pod_left}; }

  void focus(const CycleState& /*cycle*/, NodeId node) override {
    focus_ = node;
    devices_ = ledger_.on(node).devices;
    nominated_.clear();
  }

  void adjust(const CycleState& cycle, const PodAdjustment& change) override {
    std::span<const gpus::Seat> seats = ledger_.seats_of(change.id);
    if (change.is_nominated_pod && change.sign > 0) {
      nominated_[change.id] = gpus::take_tightest(devices_, gpus::requests_of(change.pod, cycle.cluster.resources()));
      return;
    }
    if (change.is_nominated_pod) {
      seats = nominated_[change.id];
    } else if (cycle.cluster.pod(change.id).node != focus_) {
      return;
    }
    std::ranges::for_each(seats,
                          [&](const gpus::Seat& seat) { devices_[seat.device].take(seat.request, change.sign); });
  }

  [[nodiscard]] bool passes(std::size_t /*tag*/) const override { return fits(ledger_.on(focus_), devices_); }

 private:
  [[nodiscard]] bool is_whole() const { return requests_.front().style == GpuRequest::Style::whole; }

  /// Whole GPUs that are not accounted one by one are for NodeResourcesFit to count.
  [[nodiscard]] bool fits(const gpus::NodeGpus& node, const gpus::Gpus& devices) const {
    return (is_whole() && devices.empty()) ||
           (node.serves(requests_.front().style) && gpus::can_seat(devices, requests_));
  }

  const gpus::GpuLedger& ledger_;
  gpus::GpuRequests requests_;
  NodeId focus_{};
  gpus::Gpus devices_;
  std::map<PodId, gpus::Seats> nominated_;
};

std::unique_ptr<Plugin> make_gpu_sharing(const api::Field& args, const Handle& handle) {
  args.allow({"apiVersion", "kind"});
  return std::make_unique<GpuSharing>(handle.cluster.extend<gpus::GpuLedger>());
}

}  // namespace

/// Fits shares of GPUs, as KAI and HAMi are asked for them, onto single devices. It has nothing to say in a cluster
/// with no shares.
Registration gpu_sharing_plugin() {
  using enum Point;
  return {.name = "GPUSharing",
          .points = {pre_enqueue, pre_filter, filter},
          .make = make_gpu_sharing,
          .origin = Origin::on_by_default,
          .need = {.name = "a share of a GPU",
                   .is_in = [](const api::PodSpec& pod) { return static_cast<bool>(pod.handling->gpu_share); }}};
}

}  // namespace berth::plugins
