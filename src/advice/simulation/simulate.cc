#include "advice/simulation/simulate.h"

#include <algorithm>
#include <cmath>

#include "advice/plan/plan.h"
#include "advice/simulation/node_scaler.h"
#include "advice/simulation/service.h"
#include "advice/subject.h"

namespace berth::simulation {
namespace {

constexpr Second most_steps = 720;
constexpr double hours_per_tick = tick / 3600.0;

void raise(Series& series, std::size_t position, double value) {
  series.resize(position + 1);
  series.back() = std::max(series.back(), value);
}

}  // namespace

Result<Outcome> simulate(SimulatedCluster& simulated, const Load& load, std::span<const api::Autoscaler> autoscalers,
                         const std::function<void(std::size_t, std::size_t)>& progress) {
  if (simulated.controllers().has_held()) {
    make_plan(simulated);  // Hooks and autoscalers have had their say when the load begins.
  }
  TimedSimulation stage(simulated);
  std::vector<std::unique_ptr<Service>> services;
  std::set<PodId> loaded;
  for (const Demand& demand : load.demands) {
    for (const PodId pod : pods_of(simulated.state(), demand.workload)) {
      if (!loaded.insert(pod).second) {
        return fail("the pods of {} have a load already, under another name", demand.workload.to_string());
      }
    }
    auto service = Service::make(simulated, stage, demand, autoscalers);
    BERTH_TRY(service);
    services.push_back(std::move(*service));
  }
  NodeScaler nodes(stage);

  const auto ticks = static_cast<std::size_t>((load.duration + tick - 1) / tick);
  const std::size_t ticks_per_step = (ticks + most_steps - 1) / most_steps;
  Outcome outcome{.duration = static_cast<Second>(ticks) * tick, .step = static_cast<Second>(ticks_per_step) * tick};
  double cost = 0;
  for (std::size_t turn = 0; turn < ticks; ++turn) {
    stage.advance(static_cast<Second>(turn) * tick);
    nodes.deliver();
    std::ranges::for_each(services, &Service::step);
    stage.schedule();
    nodes.order();
    nodes.shrink();

    const std::size_t position = turn / ticks_per_step;
    for (const std::unique_ptr<Service>& service : services) {
      service->record(position, std::min(ticks_per_step, ticks - (position * ticks_per_step)));
    }
    const std::size_t size = simulated.state().nodes().size();
    outcome.least_nodes = std::min(outcome.least_nodes, size);
    outcome.most_nodes = std::max(outcome.most_nodes, size);
    outcome.node_hours += static_cast<double>(size) * hours_per_tick;
    outcome.pending_time += std::ssize(stage.pending()) * tick;
    cost += nodes.price_per_hour() * hours_per_tick;
    raise(outcome.nodes, position, static_cast<double>(size));
    raise(outcome.pending, position, static_cast<double>(stage.pending().size()));
    raise(outcome.price_per_hour, position, nodes.price_per_hour());
    if (progress && turn % ticks_per_step == 0) {
      progress(turn, ticks);
    }
  }
  stage.advance(outcome.duration);
  stage.finish();
  outcome.nodes_added = nodes.added();
  outcome.nodes_removed = nodes.removed();
  const auto rounded = [](double sum) { return std::round(sum * 1e6) / 1e6; };
  outcome.node_hours = rounded(outcome.node_hours);
  outcome.cost = simulated.autoscaling().fleet().has_prices() ? std::optional(rounded(cost)) : std::nullopt;
  outcome.pending_at_end = stage.pending().size();
  outcome.unprovided =
      simulated.autoscaling().why_unprovided(std::vector(stage.pending().begin(), stage.pending().end()));
  for (std::unique_ptr<Service>& service : services) {
    outcome.workloads.push_back(std::move(*service).finish());
  }
  return outcome;
}

}  // namespace berth::simulation
