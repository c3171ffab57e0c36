#include "advice/simulation/service.h"

#include <algorithm>
#include <cmath>

#include "advice/capacity.h"
#include "api/resources.h"
#include "workloads/budgets.h"
#include "workloads/claims.h"
#include "workloads/displacement.h"

namespace berth::simulation {
namespace {

using sizing::estimated_resources;

constexpr std::int32_t most_replicas = 200'000;

bool runs(const api::Container& container) { return container.role != api::ContainerRole::init; }

}  // namespace

Result<std::unique_ptr<Service>> Service::make(const OfflineCluster& offline, Stage& stage, const Demand& demand,
                                               std::span<const api::Autoscaler> autoscalers) {
  using enum api::WorkloadKind;
  const WorkloadName& name = demand.workload;
  BERTH_TRY(find_subject(offline, name.to_string(), name.namespace_name));
  if (const api::WorkloadKind kind = name.owner.kind; kind == daemon_set || kind == job || kind == cron_job) {
    return fail("{} cannot be scaled, so it can take no load", name.to_string());
  }
  const Result<api::Pod> sample = sample_of(offline, name);
  BERTH_TRY(sample);
  const std::vector<api::Container>& containers = sample->spec->containers->list;
  const auto worker = std::ranges::find_if(containers, [&](const api::Container& one) {
    return demand.container.empty() ? one.role == api::ContainerRole::main : one.name == demand.container && runs(one);
  });
  if (worker == containers.end()) {
    return fail("{} has no container \"{}\"", name.to_string(), demand.container);
  }
  auto service =
      std::make_unique<Service>(stage, demand, *sample, worker - containers.begin(), offline.find_workload(name));
  for (const api::Autoscaler& scaler : autoscalers) {
    if (const Result<> attached = target_of(scaler) == name ? service->attach(scaler) : Result<>(); !attached) {
      return fail("{}PodAutoscaler {}: {}", scaler.is_vertical ? "Vertical" : "Horizontal", scaler.meta.key(),
                  attached.error().message);
    }
  }
  return service;
}

Service::Service(Stage& stage, const Demand& demand, api::Pod model, std::size_t container,
                 const api::Workload* workload)
    : stage_(stage),
      cluster_(stage.cluster()),
      demand_(demand),
      workload_(workload),
      model_(std::move(model)),
      container_(model_.spec->containers->list[container].name),
      pods_(pods_of(cluster_, demand.workload)) {
  std::ranges::sort(pods_, {}, [&](PodId pod) {
    const std::string& name = cluster_.pod(pod).object.meta.name;
    return std::pair(name.size(), std::string_view(name));
  });
  for (const PodId pod : pods_) {
    stage.adopt(pod, *this);
    add_to(all_, pod, 1);
    add_to(ready_, pod, stage.is_ready(pod) ? 1 : 0);
  }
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

void Service::add_to(Sums& sums, PodId pod, std::int64_t sign) const {
  const api::Containers& containers = *cluster_.pod(pod).shape->spec->containers;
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

void Service::count(PodId pod, bool is_ready) { add_to(ready_, pod, is_ready ? 1 : -1); }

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
    scale(horizontal_->decide(stage_.now(), all_.pods, observations));
  }
  constexpr Second minute = 60;
  if (stage_.now() % minute == 0 && ready > 0) {
    update_vertically(served);
  }
}

PodId Service::create(std::string name) {
  api::Pod pod = fresh_copy(model_, std::move(name));
  pod.spec = amended(pod.spec);
  if (workload_ != nullptr) {
    apply_claim_templates(cluster_, *workload_, pod);
  }
  const PodId id = stage_.create(std::move(pod), *this);
  add_to(all_, id, 1);
  return id;
}

void Service::destroy(PodId pod) {
  add_to(all_, pod, -1);
  stage_.destroy(pod);
}

void Service::scale(std::int64_t replicas) {
  if (replicas == all_.pods) {
    return;
  }
  ++outcome_.scalings;
  const bool is_stateful = demand_.workload.owner.kind == api::WorkloadKind::stateful_set;
  serial_ = is_stateful ? 0 : serial_;
  while (all_.pods < replicas) {
    std::string name = fmt::format("{}-{}", demand_.workload.owner.name, serial_++);
    if (!cluster_.find_pod(demand_.workload.namespace_name + "/" + name)) {
      pods_.push_back(create(std::move(name)));
    }
  }
  if (all_.pods > replicas && !is_stateful) {
    pods_ = by_seniority(cluster_, std::move(pods_));
    const auto unready = std::ranges::stable_partition(pods_, [&](PodId pod) { return stage_.is_ready(pod); });
    std::ranges::stable_partition(unready, [&](PodId pod) { return cluster_.pod(pod).node.has_value(); });
  }
  for (; all_.pods > replicas; pods_.pop_back()) {
    destroy(pods_.back());
  }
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
  add_to(all_, id, -1);
  add_to(ready_, id, -1);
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
  add_to(all_, id, 1);
  add_to(ready_, id, 1);
  return fits;
}

// The updater leaves at least half of the pods running, and goes through the Eviction API.
void Service::update_vertically(double served) {
  if (!vertical_) {
    return;
  }
  vertical_->observe(stage_.now(), demand_.use("cpu", served), demand_.use("memory", served));
  const api::Autoscaler& scaler = vertical_->scaler();
  if (scaler.mode == api::UpdateMode::initial || all_.pods < scaler.least_live_replicas) {
    return;
  }
  std::vector<std::size_t> due;
  for (std::size_t position = 0; position < pods_.size(); ++position) {
    const api::Container* container = container_of(pods_[position]);
    if (container != nullptr && vertical_->objects_to(*container, stage_.age_of(pods_[position]))) {
      due.push_back(position);
    }
  }
  if (due.empty()) {
    return;
  }
  stage_.refresh_budgets();
  std::int64_t allowed = std::max<std::int64_t>(1, all_.pods / 2) - (all_.pods - ready_.pods);
  for (const api::DisruptionBudget* budget : budgets_of(cluster_, model_.meta)) {
    allowed = std::min(allowed, budget->disruptions_allowed.value_or(0));
  }
  for (const std::size_t position : due) {
    PodId& pod = pods_[position];
    const bool is_ready = stage_.is_ready(pod);
    if ((is_ready && scaler.mode == api::UpdateMode::in_place && resize_in_place(pod)) ||
        (cluster_.pod(pod).node && (!is_ready || allowed <= 0))) {
      continue;
    }
    allowed -= is_ready ? 1 : 0;
    std::string name = cluster_.pod(pod).object.meta.name;
    destroy(pod);
    pod = create(std::move(name));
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
    for (Series* series : {&out.replicas, &out.cpu_request, &out.load, &out.unserved_load}) {
      series->push_back(0);
    }
    out.ready.push_back(static_cast<double>(ready_.pods));
  }
  out.replicas.back() = std::max(out.replicas.back(), static_cast<double>(all_.pods));
  out.ready.back() = std::min(out.ready.back(), static_cast<double>(ready_.pods));
  out.cpu_request.back() = std::max(out.cpu_request.back(), static_cast<double>(all_.of_pods[0].total) / 1000);
  out.load.back() += load_ / static_cast<double>(ticks);
  out.unserved_load.back() += unserved_ / static_cast<double>(ticks);
}

}  // namespace berth::simulation
