#include "advice/simulation/service.h"

#include <algorithm>
#include <cmath>

#include "advice/capacity/capacity.h"
#include "api/resources.h"
#include "sim/controllers/budgets.h"

namespace berth::simulation {
namespace {

using sizing::estimated_resources;

constexpr std::int32_t most_replicas = 200'000;

bool runs(const api::Container& container) { return container.role != api::ContainerRole::init; }

}  // namespace

Result<std::unique_ptr<Service>> Service::make(const SimulatedCluster& simulated, TimedSimulation& stage,
                                               const Demand& demand, std::span<const api::Autoscaler> autoscalers) {
  using enum api::WorkloadKind;
  const WorkloadName& name = demand.workload;
  BERTH_TRY(find_subject(simulated, name.to_string(), name.namespace_name));
  if (const api::WorkloadKind kind = name.owner.kind; kind == daemon_set || kind == job || kind == cron_job) {
    return fail("{} cannot be scaled, so it can take no load", name.to_string());
  }
  const Result<api::Pod> sample = sample_of(simulated, name);
  BERTH_TRY(sample);
  const std::vector<api::Container>& containers = sample->spec->containers->list;
  const auto worker = std::ranges::find_if(containers, [&](const api::Container& one) {
    return demand.container.empty() ? one.role == api::ContainerRole::main : one.name == demand.container && runs(one);
  });
  if (worker == containers.end()) {
    return fail("{} has no container \"{}\"", name.to_string(), demand.container);
  }
  auto service = std::make_unique<Service>(stage, demand, *sample, worker - containers.begin());
  for (const api::Autoscaler& scaler : autoscalers) {
    if (const Result<> attached = target_of(scaler) == name ? service->attach(scaler) : Result<>(); !attached) {
      return fail("{}PodAutoscaler {}: {}", scaler.is_vertical ? "Vertical" : "Horizontal", scaler.meta.key(),
                  attached.error().message);
    }
  }
  return service;
}

Service::Service(TimedSimulation& stage, const Demand& demand, api::Pod model, std::size_t container)
    : stage_(stage),
      cluster_(stage.cluster().state()),
      demand_(demand),
      model_(std::move(model)),
      container_(model_.spec->containers->list[container].name),
      controller_(stage.run_controller(demand.workload, model_, *this)) {
  controller_.startup_seconds = std::max<Second>(1, demand.startup);  // A pod serves from the next tick at the soonest.
  outcome_ = {.workload = demand.workload, .least_replicas = all_.pods, .most_replicas = all_.pods};
}

Result<> Service::attach(const api::Autoscaler& scaler) {
  if (scaler.is_vertical ? vertical_.has_value() : horizontal_.has_value()) {
    return fail("another one has the same target");
  }
  if (scaler.is_vertical) {
    const auto unstated =
        std::ranges::find_if(scaler.resources, [&](const std::string& one) { return !demand_.states(one); });
    if (unstated != scaler.resources.end()) {
      return fail("it sets {}, which the load has under neither perUnit nor idle", *unstated);
    }
    if (scaler.mode != api::UpdateMode::off) {
      vertical_.emplace(scaler, container_, std::ranges::count_if(model_.spec->containers->list, runs));
    }
    return {};
  }
  if (scaler.has_metrics_of_no_pod) {
    return fail("metrics of the types Object and External are not simulated");
  }
  if (scaler.min_replicas < 1 || scaler.min_replicas > scaler.max_replicas || scaler.max_replicas > most_replicas) {
    return fail("minReplicas is {} and maxReplicas {}; they must be in order, and from 1 to {}", scaler.min_replicas,
                scaler.max_replicas, most_replicas);
  }
  for (const api::ScalingMetric& metric : scaler.metrics) {
    if (!demand_.states(metric.name)) {
      return fail("it scales on {}, which the load has under neither perUnit nor idle", metric.name);
    }
    if (metric.target <= 0 || (metric.is_utilization && std::ranges::count(estimated_resources, metric.name) == 0)) {
      return fail("its metric {} has no target that can be met", metric.name);
    }
    if (!metric.container.empty() && metric.container != container_) {
      return fail("it watches the container {}, and the load is on {}", metric.container, container_);
    }
    if (metric.is_utilization && !vertical_ && observe(metric, 0).lacks_requests) {
      return fail("it aims at a share of the requests for {}, and a container states none", metric.name);
    }
  }
  horizontal_.emplace(scaler);
  return {};
}

const api::Container* Service::container_of(PodId pod) const {
  const std::vector<api::Container>& containers = cluster_.pod(pod).shape->spec->containers->list;
  const auto found = std::ranges::find(containers, container_, &api::Container::name);
  return found != containers.end() ? &*found : nullptr;
}

void Service::add_to(Sums& sums, const api::Containers& containers, std::int64_t sign) const {
  const auto add = [&](Sums::Requests& requests, const api::Quantity* request) {
    requests.total += request != nullptr ? sign * static_cast<Wide>(request->millis()) : 0;
    requests.missing += request == nullptr ? sign : 0;
  };
  sums.pods += sign;
  for (std::size_t slot = 0; slot < estimated_resources.size(); ++slot) {
    const api::Quantity* of_pod = containers.pod_requests.find(estimated_resources[slot]);
    if (of_pod != nullptr) {
      add(sums.of_pods[slot], of_pod);
    }
    for (const api::Container& container : containers.list) {
      if (runs(container) && of_pod == nullptr) {
        add(sums.of_pods[slot], container.requests.find(estimated_resources[slot]));
      }
      if (container.name == container_) {
        add(sums.of_container[slot], container.requests.find(estimated_resources[slot]));
      }
    }
  }
}

void Service::recount(PodId pod, bool exists) {
  const auto count = [this](const Counted& counted, std::int64_t sign) {
    add_to(all_, *counted.containers, sign);
    add_to(ready_, *counted.containers, counted.is_ready ? sign : 0);
  };
  if (const auto before = pods_.extract(pod)) {
    count(before.mapped(), -1);
  }
  if (const PodRecord& record = cluster_.pod(pod); exists) {
    count(pods_[pod] = {.containers = record.shape->spec->containers, .is_ready = record.is_healthy()}, 1);
  }
}

// The VerticalPodAutoscaler's webhook amends every new pod.
void Service::note_replacement(PodId pod) {
  if (vertical_) {
    api::Pod object = cluster_.pod(pod).object;
    object.spec = amended(object.spec);
    cluster_.update_pod(pod, std::move(object));
  }
  recount(pod, true);
}

void Service::note_wait(Second length) {
  outcome_.pending_time += length;
  outcome_.longest_pending = std::max(outcome_.longest_pending, length);
}

Observation Service::observe(const api::ScalingMetric& metric, double served) const {
  const auto requests_of = [&](const Sums& sums) {
    return (metric.container.empty() ? sums.of_pods : sums.of_container)[metric.name == api::cpu ? 0 : 1];
  };
  constexpr double rounding = 1e-6;
  return {.value = static_cast<std::int64_t>(std::min(std::ceil(demand_.use(metric.name, served) - rounding), 1e18)),
          .ready = ready_.pods,
          .unready = all_.pods - ready_.pods,
          .ready_requests = requests_of(ready_).total,
          .unready_requests = requests_of(all_).total - requests_of(ready_).total,
          .lacks_requests = requests_of(all_).missing > 0};
}

void Service::step() {
  load_ = demand_.at(stage_.now());
  const auto ready = static_cast<double>(ready_.pods);
  const double served = ready > 0 ? std::min(load_ / ready, demand_.capacity) : 0;
  unserved_ = std::max(0.0, load_ - (ready * demand_.capacity));
  if (horizontal_) {
    std::vector<Observation> observations;
    observations.reserve(horizontal_->scaler().metrics.size());
    for (const api::ScalingMetric& metric : horizontal_->scaler().metrics) {
      observations.push_back(observe(metric, served));
    }
    const std::int64_t before = controller_.workload().replicas;
    if (const std::int64_t replicas = horizontal_->decide(stage_.now(), before, observations); replicas != before) {
      ++outcome_.scalings;
      amend_model();
      controller_.scale(replicas);
    }
  }
  constexpr Second minute = 60;
  if (stage_.now() % minute == 0 && ready > 0) {
    update_vertically(served);
  }
}

void Service::amend_model() {
  api::Pod pod = model_;
  pod.spec = amended(pod.spec);
  controller_.use_model(std::move(pod));
}

Shared<api::PodSpec> Service::amended(Shared<api::PodSpec> spec) const {
  if (!vertical_) {
    return spec;
  }
  api::Containers containers = *spec->containers;
  for (api::Container& container : containers.list) {
    if (container.name == container_) {
      vertical_->amend(container);
    }
  }
  revise(spec, [&](api::PodSpec& changed) { changed.containers = Shared(std::move(containers)); });
  return spec;
}

/// Only if its node has the room.
bool Service::resize_in_place(PodId id) {
  api::Pod pod = cluster_.pod(id).object;
  pod.spec = amended(pod.spec);
  const NodeId node = cluster_.pod(id).node.value();
  bool fits = false;
  {
    Transaction transaction(cluster_.journal());
    cluster_.update_pod(id, std::move(pod));
    fits = cluster_.resources()[resource::cpu].free[index(node)] >= 0 &&
           cluster_.resources()[resource::memory].free[index(node)] >= 0;
    if (fits) {
      transaction.commit();
      stage_.stir();
    }
  }
  recount(id, true);
  return fits;
}

// The updater leaves at least half of the pods running, and goes through the Eviction API.
void Service::update_vertically(double served) {
  if (!vertical_) {
    return;
  }
  vertical_->observe(stage_.now(), demand_.use("cpu", served), demand_.use("memory", served));
  amend_model();
  const api::Autoscaler& scaler = vertical_->scaler();
  if (scaler.mode == api::UpdateMode::initial || all_.pods < scaler.least_live_replicas) {
    return;
  }
  std::vector<PodId> due;
  for (const auto& [pod, counted] : pods_) {
    const api::Container* container = container_of(pod);
    if (container != nullptr && vertical_->objects_to(*container, stage_.age_of(pod))) {
      due.push_back(pod);
    }
  }
  if (due.empty()) {
    return;
  }
  update_budget_status(stage_.cluster(), WhichBudgets::all);
  std::int64_t allowed = std::max<std::int64_t>(1, all_.pods / 2) - (all_.pods - ready_.pods);
  for (const api::DisruptionBudget* budget : budgets_of(cluster_, model_.meta)) {
    allowed = std::min(allowed, budget->disruptions_allowed.value_or(0));
  }
  for (const PodId pod : due) {
    const bool is_ready = cluster_.pod(pod).is_healthy();
    if ((is_ready && scaler.mode == api::UpdateMode::in_place && resize_in_place(pod)) ||
        (cluster_.pod(pod).node && (!is_ready || allowed <= 0))) {
      continue;
    }
    allowed -= is_ready ? 1 : 0;
    stage_.cluster().replace(pod);
    note_eviction();
  }
}

void Service::record(std::size_t position, std::size_t ticks) {
  WorkloadOutcome& out = outcome_;
  out.least_replicas = std::min(out.least_replicas, all_.pods);
  out.most_replicas = std::max(out.most_replicas, all_.pods);
  out.offered += load_ * tick;
  out.unserved += unserved_ * tick;
  out.short_time += unserved_ > 0 ? tick : 0;
  if (position == out.replicas.size()) {
    for (Series* series :
         {&out.replicas, &out.cpu_request, &out.load, &out.unserved_load, &out.peak_load, &out.peak_unserved}) {
      series->push_back(0);
    }
    out.ready.push_back(static_cast<double>(ready_.pods));
  }
  out.replicas.back() = std::max(out.replicas.back(), static_cast<double>(all_.pods));
  out.ready.back() = std::min(out.ready.back(), static_cast<double>(ready_.pods));
  out.cpu_request.back() = std::max(out.cpu_request.back(), static_cast<double>(all_.of_pods[0].total) / 1000);
  out.load.back() += load_ / static_cast<double>(ticks);
  out.unserved_load.back() += unserved_ / static_cast<double>(ticks);
  out.peak_load.back() = std::max(out.peak_load.back(), load_);
  out.peak_unserved.back() = std::max(out.peak_unserved.back(), unserved_);
}

}  // namespace berth::simulation
