#include "plugins/dynamic_resources/devices.h"

#include <algorithm>

namespace berth::api {

std::optional<Quantity> DeviceCapacity::portion_for(const Quantity* requested) const {
  if (requested == nullptr && usual) {
    return usual;
  }
  Quantity portion = requested != nullptr ? *requested : value;
  if (least && portion > *least && step && step->units() > 0) {  // kube-scheduler steps in whole units.
    const Wide steps = (Wide{portion.units()} - least->units() + step->units() - 1) / step->units();
    portion = Quantity::from_units(least->units() + (steps * step->units()));
  }
  portion = std::max(portion, least.value_or(portion));
  if (!valid_values.empty()) {
    const auto enough = std::ranges::find_if(valid_values, [&](Quantity valid) { return valid >= portion; });
    return enough != valid_values.end() ? std::optional(*enough) : std::nullopt;
  }
  return most && portion > *most ? std::nullopt : std::optional(portion);
}

bool DeviceOption::is_among(const std::vector<std::string>& requests) const {
  const std::string_view request = std::string_view(name).substr(0, name.find('/'));
  return requests.empty() ||
         std::ranges::any_of(requests, [&](const std::string& one) { return one == name || one == request; });
}

Result<bool> ResourceClaim::is_ready_to_bind() const {
  if (!allocation) {
    return false;
  }
  for (const AllocatedDevice& device : allocation->devices) {
    const auto& [success, failure] = device.binding_conditions;
    if (success.empty()) {
      continue;
    }
    const std::vector<std::string> met = true_conditions.value_or(device.key(), {});
    if (const auto failed = std::ranges::find_first_of(failure, met); failed != failure.end()) {
      return fail("the device {} of the claim {} reports {}", device.key(), meta.key(), *failed);
    }
    if (!std::ranges::all_of(success, [&](const std::string& type) { return std::ranges::count(met, type) > 0; })) {
      return false;
    }
  }
  return true;
}

}  // namespace berth::api
