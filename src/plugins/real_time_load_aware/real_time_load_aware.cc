#include <algorithm>
#include <cmath>

#include "api/decode/values.h"
#include "framework/filter_results.h"
#include "plugins/load/forecast_cache.h"
#include "plugins/load/load_reader.h"
#include "plugins/real_time_load_aware/load_curve.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

using api::Signal;

struct Threshold {
  Signal signal;
  double percent;
  std::vector<std::int64_t> room;        ///< By node.
  std::vector<std::int64_t> least_room;  ///< By block.
};

std::int64_t whole(double amount) {
  constexpr double largest = 1e18;
  return static_cast<std::int64_t>(std::clamp(amount, -largest, largest));
}

/// The part of a node's CPU pressure that a new pod would meet. The kernel's figure includes tasks that wait only for
/// their own CPU limit, and not every source takes those out. Pressure and throttling are NaN where not measured.
double cpu_contention(double pressure, double throttling, double utilization) {
  constexpr double negligible = 0.01;
  constexpr double busy = 0.7;  // From here on tasks do wait for each other, so the pressure is believed.
  if (std::isnan(pressure) || throttling < negligible || utilization >= busy) {
    return pressure;
  }
  // Tasks contend only for a CPU that is busy.
  return std::min(std::max(pressure - std::fmax(throttling, 0.0), 0.0), utilization);
}

class RealTimeLoadAware final : public LoadReader,
                                public FilterPlugin,
                                public EnqueueExtensions,
                                public ScorePlugin,
                                public ExplainPlugin {
 public:
  RealTimeLoadAware(const api::Field& args, const Handle& handle, double estimated_share, Use target_percents,
                    std::vector<Threshold> thresholds)
      : LoadReader(args, handle,
                   [estimated_share](const PodShape& pod) {
                     const auto [cpu, memory] = nominal_use(pod);
                     return Use{cpu * estimated_share, memory * estimated_share};
                   }),
        target_percents_(target_percents),
        thresholds_(std::move(thresholds)) {}

  // A node's own pods, such as the agent, are wanted on it most when it is in trouble.
  void filter(const CycleState& cycle, FilterResults& results) override {
    if (thresholds_.empty() || cycle.shape.owner->ties_to_node()) {
      return;
    }
    catch_up(cycle.cluster);
    added_ = forecast().estimate(cycle.shape);
    const auto refresh = [&](kernels::Blocks blocks, std::vector<NodeSet>& within) {
      within.resize(thresholds_.size());
      for (std::size_t tag = 0; tag < within.size(); ++tag) {
        const Threshold& threshold = thresholds_[tag];
        const double added = api::is_utilization(threshold.signal) ? added_[index(threshold.signal)] : 0;
        within[tag].grow(threshold.room.size());
        kernels::select_at_least(threshold.room, whole(std::ceil(added)), blocks, within[tag], threshold.least_room);
      }
    };
    const std::vector<NodeSet>& within = within_thresholds_.lookup(cycle.cluster, forecast(), added_, refresh);
    for (std::size_t tag = 0; tag < within.size(); ++tag) {
      results.add({.tag = tag}) &= within[tag];
    }
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t tag) const override {
    return fmt::format("node(s) would be past {:g}% {}", thresholds_[tag].percent,
                       api::signal_names[index(thresholds_[tag].signal)]);
  }

  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t tag, NodeId node) const override {
    const Signal signal = thresholds_[tag].signal;
    std::string text = forecast().describe(cycle.cluster, signal, node);
    if (api::is_utilization(signal)) {
      const double used = forecast().used(signal)[index(node)] + added_[index(signal)];
      text += fmt::format(", and {:.3g} with this pod", used / forecast().size(signal)[index(node)]);
    }
    return text;
  }

  [[nodiscard]] EventSet events_to_register() const override {
    return load_events() | EventSet{cluster_event::pod_left};
  }

  Scores score(const CycleState& cycle, const NodeSet& feasible) override {
    catch_up(cycle.cluster);
    const Use added = forecast().estimate(cycle.shape);
    const auto refresh = [&](kernels::Blocks blocks, std::vector<std::uint8_t>& scores) {
      scores.resize(feasible.capacity());
      kernels::score_load(columns_, added, {target_percents_[0] / 100, target_percents_[1] / 100}, blocks, scores);
    };
    return {.by_node = scores_.lookup(cycle.cluster, forecast(), added, refresh)};
  }

  void comment(const CycleState& cycle, std::vector<std::string>& notes) override {
    forecast().refresh(cycle.cluster);
    notes.push_back(forecast().describe_gaps(cycle.cluster, Signal::cpu_utilization));
  }

 private:
  void catch_up(const ClusterState& cluster) {
    forecast().refresh(cluster);
    const std::size_t capacity = cluster.nodes().capacity();
    seen_ = std::exchange(epoch_, forecast().epoch()) == forecast().epoch() ? seen_ : 0;
    const kernels::Blocks blocks = cluster.resources().catch_up(seen_);
    columns_.calm.resize(capacity);
    kernels::for_each_slot(blocks, [&](std::size_t slot) { columns_.calm[slot] = calm_of(slot); });
    for (const Signal signal : {Signal::cpu_utilization, Signal::memory_utilization}) {
      const std::size_t part = index(signal);
      columns_.room[part].resize(capacity);
      columns_.per_unit[part].resize(capacity);
      kernels::for_each_slot(blocks, [&](std::size_t slot) {
        columns_.room[part][slot] = static_cast<float>(room_under(signal, target_percents_[part], slot));
        columns_.per_unit[part][slot] = static_cast<float>(1 / forecast().size(signal)[slot]);
      });
    }
    for (Threshold& threshold : thresholds_) {
      threshold.room.resize(capacity);
      threshold.least_room.resize(capacity / kernels::block_size);
      kernels::for_each_slot(blocks, [&](std::size_t slot) {
        threshold.room[slot] = whole(std::floor(room_under(threshold.signal, threshold.percent, slot)));
      });
      for (const std::uint32_t block : blocks) {
        threshold.least_room[block] =
            std::ranges::min(std::span(threshold.room).subspan(block * kernels::block_size, kernels::block_size));
      }
    }
  }

  /// An amount for a utilisation, and for any other signal 0 or -1. One that is not measured is past nothing.
  [[nodiscard]] double room_under(Signal signal, double percent, std::size_t slot) const {
    if (api::is_utilization(signal)) {
      return (percent * forecast().size(signal)[slot] / 100) - forecast().used(signal)[slot];
    }
    return share_of(signal, slot) > percent / 100 ? -1 : 0;
  }

  /// A signal as it bears on a new pod. NaN where it is not measured.
  [[nodiscard]] double share_of(Signal signal, std::size_t slot) const {
    const auto measured = [&](Signal one) { return forecast().shares(one)[slot]; };
    return signal == Signal::cpu_pressure
               ? cpu_contention(measured(signal), measured(Signal::cpu_throttling), measured(Signal::cpu_utilization))
               : measured(signal);
  }

  /// One less the worst pressure. fmax() passes over what is not measured.
  [[nodiscard]] float calm_of(std::size_t slot) const {
    double pressure = 0;
    for (const Signal signal : {Signal::cpu_pressure, Signal::memory_pressure, Signal::io_pressure}) {
      pressure = std::fmax(pressure, share_of(signal, slot));
    }
    return static_cast<float>(1 - pressure);
  }

  Use target_percents_;
  std::vector<Threshold> thresholds_;
  kernels::LoadColumns columns_;
  std::uint64_t seen_ = 0;
  std::uint64_t epoch_ = 0;
  Use added_{};
  ForecastCache<std::vector<NodeSet>> within_thresholds_;
  ForecastCache<std::vector<std::uint8_t>> scores_;
};

/// From 1 up, so that a share such as 0.6 is not taken for a percentage.
std::optional<double> decode_percent(const api::Field& field) { return api::decode_number(field, 1, 100); }

std::unique_ptr<Plugin> make_real_time_load_aware(const api::Field& args, const Handle& handle) {
  args.allow({"apiVersion", "kind", "targetLoad", "targetMemory", "thresholds", "estimatePercent", "metricProvider",
              "maxSampleAge", "warmUp"});
  args["thresholds"].allow(api::signal_names);
  std::vector<Threshold> thresholds;
  for (std::size_t signal = 0; signal < api::signal_names.size(); ++signal) {
    if (const auto percent = decode_percent(args["thresholds"][api::signal_names[signal]])) {
      thresholds.push_back({.signal = static_cast<Signal>(signal), .percent = *percent});
    }
  }
  const Use targets{decode_percent(args["targetLoad"]).value_or(60), decode_percent(args["targetMemory"]).value_or(80)};
  const double estimated_share = args["estimatePercent"].int32(0, 1000).value_or(100) / 100.0;
  return std::make_unique<RealTimeLoadAware>(args, handle, estimated_share, targets, std::move(thresholds));
}

}  // namespace

/// Favours nodes that stay under a target of real load with the pod on them, and refuses those past a threshold.
Registration real_time_load_aware_plugin() {
  using enum Point;
  return {.name = "RealTimeLoadAware",
          .points = {pre_filter, filter, pre_score, score},
          .make = make_real_time_load_aware,
          .origin = Origin::opt_in,
          .kinds = api::load_kinds()};
}

}  // namespace berth::plugins
