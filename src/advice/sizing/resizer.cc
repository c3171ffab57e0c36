#include "advice/sizing/resizer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "api/resources.h"
#include "sim/autoscalers/usage_model.h"

namespace berth::sizing {
namespace {

std::int64_t step_of(std::string_view resource) { return resource == api::cpu ? 1 : std::int64_t{1} << 20U; }

}  // namespace

std::int64_t round_up(std::string_view resource, double amount) {
  constexpr double largest = 1e17;
  const std::int64_t step = step_of(resource);
  return static_cast<std::int64_t>(std::ceil(std::min(amount, largest) / static_cast<double>(step))) * step;
}

Resizer::Resizer(const Admission& admission, std::string namespace_name, api::Containers containers)
    : admission_(admission),
      namespace_name_(std::move(namespace_name)),
      containers_(std::move(containers)),
      is_guaranteed_(api::qos_class(containers_) == api::guaranteed) {}

// Each rule of a LimitRange accepts one range of amounts, so the edge can be found by halving, with admission as the
// only judge.
std::optional<std::string> Resizer::approach(std::size_t container, std::string_view resource, std::int64_t from,
                                             std::int64_t wanted, const Edit& edit) {
  const api::Containers start = containers_;
  std::string refusal;
  const auto take = [&](std::int64_t amount) {
    api::Containers edited = start;
    edit(edited.list[container], api::to_quantity(resource, amount));
    const Admission::Outcome outcome = admission_.check_limits(namespace_name_, edited);
    if (outcome) {
      containers_ = std::move(edited);
    } else {
      refusal = outcome.error().cause;
    }
    return outcome.has_value();
  };
  if (take(wanted)) {
    return std::nullopt;
  }
  if (const Admission::Outcome as_it_is = admission_.check_limits(namespace_name_, start); !as_it_is) {
    return fmt::format("The API server refuses the template's pods already: {}.", as_it_is.error().cause);
  }
  std::int64_t accepted = from;
  for (std::int64_t refused = wanted; std::abs(refused - accepted) > 1;) {
    const std::int64_t middle = std::midpoint(accepted, refused);
    (take(middle) ? accepted : refused) = middle;
  }
  const std::int64_t step = step_of(resource);
  if (accepted != from) {
    take(wanted < from ? std::min((accepted + step - 1) / step * step, from) : std::max(accepted / step * step, from));
  }
  return refusal + ".";
}

void Resizer::set_request(std::size_t container, std::string_view resource, std::int64_t wanted,
                          std::vector<std::string>& reasons) {
  const auto amount_of = [&](api::ResourceList api::Container::* list) {
    return api::to_amount(resource, (containers_.list[container].*list).value_or(resource, {}));
  };
  const std::int64_t request = amount_of(&api::Container::requests);
  const std::int64_t limit = amount_of(&api::Container::limits);
  if (wanted == request) {
    return;
  }
  const Edit set_limit = [&](api::Container& edited, api::Quantity amount) { edited.limits[resource] = amount; };
  const Edit set_both = [&](api::Container& edited, api::Quantity amount) {
    sizing::set_request(edited, resource, api::to_amount(resource, amount));
    if (is_guaranteed_) {
      set_limit(edited, amount);
    }
  };
  if (std::optional<std::string> stopped = approach(container, resource, request, wanted, set_both)) {
    reasons.push_back(std::move(*stopped));
  }
  // A container that could burst above its request still can, by as much.
  const std::int64_t granted = amount_of(&api::Container::requests);
  if (!is_guaranteed_ && limit > 0 && granted >= limit && granted > request) {
    approach(container, resource, granted, saturate(Wide{granted} + limit - request), set_limit);
    if (const std::int64_t raised = amount_of(&api::Container::limits); raised > limit) {
      reasons.push_back(fmt::format("The limit is raised to {}, as the request has reached it.",
                                    api::format_amount(resource, raised)));
    }
  }
}

}  // namespace berth::sizing
