#include "sim/autoscalers/cluster_autoscaler/settings.h"

#include "api/resources.h"
#include "base/text.h"

namespace berth::cluster_autoscaler {

Settings settings_in(api::Input& input) {
  api::Labels flags;
  for (const api::Manifest& manifest : input.manifests) {
    const auto* workload = std::get_if<api::Workload>(&manifest.object);
    if (workload != nullptr && workload->kind == api::WorkloadKind::deployment && !workload->autoscaler_flags.empty()) {
      flags = workload->autoscaler_flags;
    }
  }
  // Of a range, such as 0:320, it gives the upper end.
  const auto number = [&](std::string_view flag) -> std::optional<double> {
    constexpr double most = 1e15;
    const std::string* text = flags.find(flag);
    const std::optional<double> value = text != nullptr ? parse_number(split(*text, ":").back()) : std::nullopt;
    if (text != nullptr && !value) {
      input.not_judged.push_back({.object = "the cluster autoscaler",
                                  .kind = "Deployment.apps",
                                  .reason = fmt::format("berth cannot read its flag {}={:.64}", flag, *text)});
    }
    return value ? std::optional(std::clamp(*value, -most, most)) : std::nullopt;
  };
  Settings settings;
  if (const double nodes = number("--max-nodes-total").value_or(0); nodes > 0) {
    settings.most_nodes = static_cast<std::size_t>(nodes);
  }
  if (const double cores = number("--cores-total").value_or(0); cores > 0) {
    settings.limits[api::cpu] = api::Quantity::from_units(static_cast<std::int64_t>(cores));
  }
  if (const double gibibytes = number("--memory-total").value_or(0); gibibytes > 0) {
    settings.limits[api::memory] = api::Quantity::from_units(Wide{static_cast<std::int64_t>(gibibytes)} * (1 << 30));
  }
  settings.little_used = number("--scale-down-utilization-threshold").value_or(settings.little_used);
  settings.least_priority = number("--expendable-pods-priority-cutoff").value_or(settings.least_priority);
  settings.tolerated_unready = number("--ok-total-unready-count").value_or(settings.tolerated_unready);
  settings.most_unready_percent = number("--max-total-unready-percentage").value_or(settings.most_unready_percent);
  return settings;
}

}  // namespace berth::cluster_autoscaler
