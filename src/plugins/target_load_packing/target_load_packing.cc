#include "plugins/target_load_packing/target_load_packing.h"

#include <cmath>

#include "api/decode_values.h"
#include "api/resources.h"
#include "engine/forecast_cache.h"
#include "engine/load_reader.h"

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

class TargetLoadPacking final : public LoadReader, public Scorer, public Commentator {
 public:
  TargetLoadPacking(const api::Field& args, Estimator estimator, double target)
      : LoadReader(args, estimator), target_(target) {}

  [[nodiscard]] Leaning leaning() const override { return Leaning::packs; }

  Scores score(const Cycle& cycle, const NodeSet& feasible) override {
    forecast().refresh(cycle.cluster);
    const Use added = forecast().estimate(cycle.shape);
    const auto refresh = [&](kernels::Blocks blocks, std::vector<std::uint8_t>& scores) {
      scores.resize(feasible.capacity());
      kernels::for_each_slot(blocks, [&](std::size_t slot) { scores[slot] = score_of(slot, added.front()); });
    };
    return {.by_node = cache_.lookup(cycle.cluster, forecast(), added, refresh)};
  }

  void comment(const Cycle& cycle, std::vector<std::string>& notes) override {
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

}  // namespace

std::unique_ptr<Plugin> make_target_load_packing(const api::Field& args) {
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
  return std::make_unique<TargetLoadPacking>(args, estimator, target == 0 ? 40 : target);
}

}  // namespace berth::plugins
