#include <cmath>

#include "api/decode/values.h"
#include "api/resources.h"
#include "plugins/load/forecast_cache.h"
#include "plugins/load/load_reader.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

constexpr api::Signal cpu = api::Signal::cpu_utilization;

/// A container is taken to use its limit, or else a multiple of its request. Init containers and sidecars do not count.
struct Estimator {
  double unstated;
  double multiplier;

  Use operator()(const PodShape& pod) const {
    const api::Containers& containers = *pod.spec->containers;
    auto sum = static_cast<double>(containers.overhead.value_or(api::cpu, {}).millis());
    for (const api::Container& container : containers.list) {
      if (container.role != api::ContainerRole::main) {
        continue;
      }
      if (const api::Quantity* limit = container.limits.find(api::cpu)) {
        sum += static_cast<double>(limit->millis());
      } else if (const api::Quantity* request = container.requests.find(api::cpu)) {
        sum += std::round(static_cast<double>(request->millis()) * multiplier);
      } else {
        sum += unstated;
      }
    }
    return {sum, 0};
  }
};

class TargetLoadPacking final : public LoadReader, public ScorePlugin, public ExplainPlugin {
 public:
  TargetLoadPacking(const api::Field& args, const Handle& handle, Estimator estimator, double target)
      : LoadReader(args, handle, estimator), target_(target) {}

  [[nodiscard]] ScoringStrategy scoring_strategy() const override { return ScoringStrategy::packs; }

  Scores score(const CycleState& cycle, const NodeSet& feasible) override {
    forecast().refresh(cycle.cluster);
    const Use added = forecast().estimate(cycle.shape);
    const auto refresh = [&](kernels::Blocks blocks, std::vector<std::uint8_t>& scores) {
      scores.resize(feasible.capacity());
      kernels::for_each_slot(blocks, [&](std::size_t slot) { scores[slot] = score_of(slot, added.front()); });
    };
    return {.by_node = cache_.lookup(cycle.cluster, forecast(), added, refresh)};
  }

  void comment(const CycleState& cycle, std::vector<std::string>& notes) override {
    forecast().refresh(cycle.cluster);
    if (const std::size_t count = (cycle.cluster.nodes().present() - forecast().sampled(cpu)).count(); count > 0) {
      notes.push_back(
          fmt::format("TargetLoadPacking scores 0 where there is no fresh sample: on {} of the nodes.", count));
    }
  }

 private:
  [[nodiscard]] std::uint8_t score_of(std::size_t slot, double added) const {
    const double percent = 100 * (forecast().used(cpu)[slot] + added) / forecast().size(cpu)[slot];
    if (!forecast().sampled(cpu).contains(static_cast<NodeId>(slot)) || percent > 100) {
      return 0;
    }
    return static_cast<std::uint8_t>(std::lround(percent > target_ ? target_ * (100 - percent) / (100 - target_)
                                                                   : ((100 - target_) * percent / target_) + target_));
  }

  double target_;
  ForecastCache<std::vector<std::uint8_t>> cache_;
};

std::unique_ptr<Plugin> make_target_load_packing(const api::Field& args, const Handle& handle) {
  args.allow({"apiVersion", "kind", "targetUtilization", "defaultRequests", "defaultRequestsMultiplier",
              "watcherAddress", "metricProvider", "maxSampleAge", "warmUp"});
  if (!args["watcherAddress"].text().empty()) {
    args["watcherAddress"].warn(
        "berth does not ask load-watcher; load comes from its agents, metrics.k8s.io, node annotations and "
        "metricProvider");
  }
  const api::Quantity unstated =
      api::decode_resource_list(args["defaultRequests"]).value_or(api::cpu, api::Quantity::from_units(1));
  const Estimator estimator{.unstated = static_cast<double>(unstated.millis()),
                            .multiplier = api::decode_number(args["defaultRequestsMultiplier"], 0, 1000).value_or(1.5)};
  const std::int32_t target = args["targetUtilization"].int32(0, 100).value_or(0);
  return std::make_unique<TargetLoadPacking>(args, handle, estimator, target == 0 ? 40 : target);
}

}  // namespace

/// scheduler-plugins' score of this name: it packs nodes up to a target of real CPU use, and spreads beyond it.
Registration target_load_packing_plugin() {
  using enum Point;
  return {.name = "TargetLoadPacking",
          .points = {score},
          .make = make_target_load_packing,
          .origin = Origin::opt_in,
          .kinds = api::load_kinds()};
}

}  // namespace berth::plugins
