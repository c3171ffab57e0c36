#include "advice/sizing/requests.h"

#include <algorithm>
#include <cmath>

#include "advice/sizing/resizer.h"
#include "advice/subject.h"
#include "api/custom_workload.h"
#include "api/resources.h"

namespace berth::sizing {
namespace {

/// One resource of one container, and all that bears on its request.
struct Request {
  const WorkloadName& workload;
  const api::Containers& pod;
  const api::Container& container;
  std::string_view resource;
  const Estimate& estimate;
  const Coverage& coverage;

  [[nodiscard]] std::int64_t amount_in(const api::ResourceList& list) const {
    return api::to_amount(resource, list.value_or(resource, {}));
  }
  [[nodiscard]] std::int64_t current() const { return amount_in(container.requests); }
  [[nodiscard]] std::string format(std::int64_t amount) const { return api::format_amount(resource, amount); }
  /// The highest usage that was seen, with the margin.
  [[nodiscard]] std::int64_t ample() const { return round_up(resource, coverage.peak * safety_margin); }
};

bool has_place_for(const api::Part& part, const std::string& container) {
  const std::vector<api::Container>& all = part.written->containers->list;
  const auto found = std::ranges::find(all, container, &api::Container::name);
  const auto first_main = std::ranges::find(all, api::ContainerRole::main, &api::Container::role);
  return found != all.end() &&
         part.place_of(found >= first_main
                           ? fmt::format("/spec/containers/{}/resources", found - first_main)
                           : fmt::format("/spec/initContainers/{}/resources", found - all.begin())) != nullptr;
}

/// Why no patch to the container's resources would do what it says.
std::optional<std::string> reason_not_to_patch(const Request& request, const SimulatedCluster& simulated) {
  const api::Workload* workload = simulated.manifests().find_workload(request.workload);
  if (workload != nullptr && workload->meta.owner) {
    return fmt::format("The {:.64} {} controls this workload, and would undo a patch. Set the request there.",
                       workload->meta.owner->kind_name, workload->meta.owner->name);
  }
  if (workload != nullptr && workload->part && !has_place_for(*workload->part, request.container.name)) {
    return fmt::format("Its operator sets this container's resources, and berth knows no field of the {} for them.",
                       workload->part->kind);
  }
  if (workload == nullptr && request.workload.owner.kind == api::WorkloadKind::replica_set) {
    return "The input lacks the ReplicaSet, so berth cannot tell what controls it.";
  }
  if (request.pod.pod_requests.contains(request.resource) || request.pod.pod_limits.contains(request.resource)) {
    return "The pod sets this resource in spec.resources, which counts in place of its containers' requests.";
  }
  return std::nullopt;
}

bool scales_on(const api::Autoscaler& horizontal, const Request& request) {
  return std::ranges::any_of(horizontal.metrics, [&](const api::ScalingMetric& metric) {
    return metric.is_utilization && metric.name == request.resource &&
           (metric.container.empty() || metric.container == request.container.name);
  });
}

bool overrides(const api::Autoscaler& vertical, const Request& request) {
  for (const std::string& name : {request.container.name, std::string("*")}) {
    const auto policy = std::ranges::find(vertical.containers, name, &api::ContainerPolicy::container);
    if (policy != vertical.containers.end()) {
      return std::ranges::count(policy->resources, request.resource) > 0;
    }
  }
  return vertical.mode != api::UpdateMode::off;
}

std::optional<std::string> reason_to_leave_to_autoscaler(const Request& request,
                                                         std::span<const api::Autoscaler> autoscalers) {
  for (const api::Autoscaler& scaler : autoscalers) {
    if (target_of(scaler) != request.workload) {
      continue;
    }
    if (scaler.is_vertical && overrides(scaler, request)) {
      return fmt::format("The VerticalPodAutoscaler {} sets this request.", scaler.meta.name);
    }
    if (scales_on(scaler, request)) {
      return fmt::format(
          "The HorizontalPodAutoscaler {} aims at a share of this request, so a change would alter the replica count.",
          scaler.meta.name);
    }
  }
  return std::nullopt;
}

std::optional<std::string> reason_to_doubt_estimate(const Request& request) {
  constexpr std::size_t least_hours = 24;
  const std::int64_t current = request.current();
  const std::size_t hours = request.coverage.hours.size();
  const bool is_short = request.coverage.days() < 1 || hours < least_hours;
  const bool is_plainly_too_low = hours > 1 && current < request.estimate.lower;
  if (is_short && !is_plainly_too_low) {
    return "There is less than a day of samples, which is too little to go by.";
  }
  if (request.estimate.target >= current) {
    // The histogram's first buckets are wider than a small container.
    return request.estimate.target > current && current > 0 && current >= request.ample()
               ? std::optional<std::string>("The request already covers the highest usage, with a margin.")
               : std::nullopt;
  }
  if (current <= request.estimate.upper) {
    return fmt::format("The request is within the estimate's upper bound, {}.", request.format(request.estimate.upper));
  }
  return std::nullopt;
}

std::optional<std::string> reason_not_to_lower(const Request& request, const History& history) {
  if (request.estimate.target >= request.current()) {
    return std::nullopt;
  }
  if (history.was_killed(request.workload, request.container.name)) {
    return "The container was killed or evicted, so its samples may not show what it needs.";
  }
  if (request.coverage.peak == 0) {
    return "Every sample is zero, which is more likely a fault in the samples.";
  }
  if (api::qos_class(request.pod) == api::guaranteed) {
    return "The pod is Guaranteed, so its limit would fall too, and samples miss short peaks such as a start-up.";
  }
  return std::nullopt;
}

/// The samples miss the peak that killed it. As the VPA does, this adds a fifth, and at least 100Mi, to what it had.
std::int64_t memory_after(std::span<const api::Container> kills, const Request& request) {
  constexpr double growth = 1.2;
  constexpr double least_growth = 100 << 20;
  double most = 0;
  for (const api::Container& killed : kills) {
    const auto limit = static_cast<double>(request.amount_in(killed.limits));
    const auto requested = static_cast<double>(request.amount_in(killed.requests));
    most = std::max(most, limit > 0 ? limit : std::max(requested, request.coverage.peak));
  }
  return std::max({request.current(), request.estimate.target,
                   round_up(request.resource, std::max(most * growth, most + least_growth))});
}

/// The request is to be the limit too, so it must cover the peak. Whole CPUs may be the container's alone.
std::int64_t as_guaranteed(const Request& request) {
  constexpr std::int64_t core = 1000;
  std::int64_t amount = std::max(request.estimate.target, request.ample());
  if (request.resource == api::cpu && request.current() % core == 0) {
    amount = (amount + core - 1) / core * core;
  }
  return amount;
}

/// The request to aim for, before any LimitRange has its say.
std::int64_t choose(const Request& request, const Evidence& evidence, std::vector<std::string>& reasons) {
  std::optional<std::string> withheld = reason_not_to_patch(request, evidence.simulated);
  if (const auto kills = evidence.history.oom_kills(request.workload, request.container.name);
      !withheld && !kills.empty() && request.resource == api::memory) {
    const std::int64_t needed = memory_after(kills, request);
    reasons.push_back(fmt::format("The container was OOMKilled, so it needs at least {}.", request.format(needed)));
    return needed;
  }
  withheld = withheld.or_else([&] { return reason_to_leave_to_autoscaler(request, evidence.autoscalers); })
                 .or_else([&] { return reason_to_doubt_estimate(request); })
                 .or_else([&] { return reason_not_to_lower(request, evidence.history); });
  if (withheld) {
    reasons.push_back(std::move(*withheld));
    return request.current();
  }
  if (api::qos_class(request.pod) != api::guaranteed) {
    return request.estimate.target;
  }
  reasons.emplace_back("The pod is Guaranteed, so the limit follows the request, and both cover the highest usage.");
  return as_guaranteed(request);
}

std::vector<ContainerAdvice> advise(const WorkloadName& workload, const api::Containers& written,
                                    const Evidence& evidence, const std::string& why_not_raise) {
  const Admission& admission = evidence.simulated.admission();
  const api::Containers pod = admission.with_defaults(workload.namespace_name, written);
  Resizer resizer(admission, workload.namespace_name, pod);
  std::vector<ContainerAdvice> all;
  for (std::size_t position = 0; position < pod.list.size(); ++position) {
    const api::Container& container = pod.list[position];
    const UsageModel* model = find_in(evidence.history.models().at(workload), container.name);
    if (model == nullptr || container.role == api::ContainerRole::init) {
      continue;
    }
    ContainerAdvice advice{.before = container, .estimates = model->estimate()};
    for (std::size_t slot = 0; slot < estimated_resources.size(); ++slot) {
      const std::optional<Estimate>& estimate = advice.estimates[slot];
      if (!estimate) {
        continue;
      }
      const Request request{.workload = workload,
                            .pod = pod,
                            .container = container,
                            .resource = estimated_resources[slot],
                            .estimate = *estimate,
                            .coverage = model->coverage()[slot]};
      advice.days = std::max(advice.days, request.coverage.days());
      std::int64_t wanted = choose(request, evidence, advice.reasons[slot]);
      if (wanted > request.current() && !why_not_raise.empty()) {
        wanted = request.current();
        advice.reasons[slot] = {why_not_raise};
      }
      resizer.set_request(position, request.resource, wanted, advice.reasons[slot]);
    }
    advice.after = resizer.containers().list[position];
    if (advice.estimates[0] || advice.estimates[1]) {
      all.push_back(std::move(advice));
    }
  }
  return all;
}

/// Fails if a quota has no room for all of the workload's pods as they are advised to be.
Result<> check_quotas(const WorkloadName& workload, const std::vector<ContainerAdvice>& all,
                      const SimulatedCluster& simulated) {
  const std::vector<PodId> pods = simulated.quotas().has_quota(workload.namespace_name)
                                      ? pods_of(simulated.state(), workload)
                                      : std::vector<PodId>();
  if (pods.empty()) {
    return {};
  }
  const api::Pod& before = simulated.state().pod(pods.back()).object;
  api::Pod after = before;
  revise(after.spec, [&](api::PodSpec& spec) {
    revise(spec.containers, [&](api::Containers& containers) {
      for (const ContainerAdvice& advice : all) {
        std::ranges::replace(containers.list, advice.after.name, advice.after, &api::Container::name);
      }
    });
  });
  return simulated.quotas().check(after, &before, std::ssize(pods));
}

}  // namespace

std::vector<ContainerAdvice> advise_requests(const WorkloadName& workload, const api::Containers& written,
                                             const Evidence& evidence) {
  std::vector<ContainerAdvice> all = advise(workload, written, evidence, "");
  const Result<> allowed = check_quotas(workload, all, evidence.simulated);
  return allowed
             ? all
             : advise(workload, written, evidence,
                      fmt::format("The API server would refuse pods that ask for more: {}.", allowed.error().message));
}

}  // namespace berth::sizing
