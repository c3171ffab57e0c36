#include "sim/autoscalers/vertical.h"

#include <algorithm>
#include <cmath>

#include "api/resources.h"

namespace berth::simulation {

using sizing::estimated_resources;

Vertical::Vertical(api::Autoscaler scaler, const std::string& container, std::size_t containers)
    : scaler_(std::move(scaler)),
      policy_{.resources = {estimated_resources.begin(), estimated_resources.end()}},
      containers_(containers) {
  for (const api::ContainerPolicy& policy : scaler_.containers) {
    if (policy.container == container || (policy.container == "*" && policy_.container.empty())) {
      policy_ = policy;
    }
  }
}

void Vertical::observe(Second now, double cpu, double memory) {
  model_.add_cpu(now, cpu / 1000);
  model_.add_memory(now, 0, memory / 1000);
  estimates_ = model_.estimate(sizing::vpa_minimum(containers_));
  for (std::size_t slot = 0; slot < estimates_.size(); ++slot) {
    const std::string_view resource = estimated_resources[slot];
    std::optional<sizing::Estimate>& estimate = estimates_[slot];
    if (!estimate || std::ranges::count(policy_.resources, resource) == 0) {
      estimate.reset();
      continue;
    }
    for (std::int64_t* amount : {&estimate->lower, &estimate->target, &estimate->upper}) {
      const api::Quantity own = api::to_quantity(resource, *amount);
      const api::Quantity raised = std::max(own, policy_.least.value_or(resource, own));
      *amount = api::to_amount(resource, std::min(raised, policy_.most.value_or(resource, raised)));
    }
  }
}

void Vertical::amend(api::Container& container) const {
  for (std::size_t slot = 0; slot < estimates_.size(); ++slot) {
    if (const std::optional<sizing::Estimate>& estimate = estimates_[slot]) {
      sizing::set_request(container, estimated_resources[slot], estimate->target);
    }
  }
}

bool Vertical::objects_to(const api::Container& container, Second age) const {
  constexpr Second long_lived = Second{12} * 3600;
  constexpr double worthwhile = 0.1;
  double change = 0;
  for (std::size_t slot = 0; slot < estimates_.size(); ++slot) {
    const std::optional<sizing::Estimate>& estimate = estimates_[slot];
    if (!estimate) {
      continue;
    }
    const std::string_view resource = estimated_resources[slot];
    const std::int64_t request = api::to_amount(resource, container.requests.value_or(resource, {}));
    if (request < estimate->lower || request > estimate->upper) {
      return true;
    }
    change += std::abs(static_cast<double>(request - estimate->target)) / std::max(1.0, static_cast<double>(request));
  }
  return age >= long_lived && change >= worthwhile;
}

}  // namespace berth::simulation
