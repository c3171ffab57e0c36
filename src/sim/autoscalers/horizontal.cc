#include "sim/autoscalers/horizontal.h"

#include <algorithm>
#include <cmath>

namespace berth::simulation {
namespace {

std::int64_t whole(double replicas) { return static_cast<std::int64_t>(std::clamp(replicas, -1e15, 1e15)); }

}  // namespace

// The controller rounds a utilization down to a whole percentage, and a mean to a thousandth, before it compares.
std::optional<std::int64_t> Horizontal::propose(const api::ScalingMetric& metric, const Observation& seen,
                                                std::int64_t current) const {
  if (seen.ready == 0 || (metric.is_utilization && (seen.lacks_requests || seen.ready_requests == 0))) {
    return std::nullopt;
  }
  const auto ratio_over = [&](std::int64_t pods, Wide requests) {
    const Wide total = static_cast<Wide>(seen.value) * seen.ready;
    const Wide level = metric.is_utilization ? total * 100 / requests : total / pods;
    return static_cast<double>(level) / static_cast<double>(metric.target);
  };
  const auto is_tolerated = [&](double ratio) {
    return ratio >= 1 - scaler_.down.tolerance && ratio <= 1 + scaler_.up.tolerance;
  };
  const double ratio = ratio_over(seen.ready, seen.ready_requests);
  if (ratio <= 1 || seen.unready == 0) {
    return is_tolerated(ratio) ? current : whole(std::ceil(ratio * static_cast<double>(seen.ready)));
  }
  // On the way up, pods that are yet to start count as idle, so that they are not asked for twice.
  const std::int64_t pods = seen.ready + seen.unready;
  const double damped = ratio_over(pods, seen.ready_requests + seen.unready_requests);
  return is_tolerated(damped) || damped < 1 ? current
                                            : std::max(current, whole(std::ceil(damped * static_cast<double>(pods))));
}

std::int64_t Horizontal::stabilise(Second now, std::int64_t current, std::int64_t wanted) {
  const Second longest = std::max(scaler_.up.window, scaler_.down.window);
  while (!recommendations_.empty() && recommendations_.front().at <= now - longest) {
    recommendations_.pop_front();
  }
  std::int64_t least = wanted;
  std::int64_t most = wanted;
  for (const Entry& earlier : recommendations_) {
    least = earlier.at > now - scaler_.up.window ? std::min(least, earlier.replicas) : least;
    most = earlier.at > now - scaler_.down.window ? std::max(most, earlier.replicas) : most;
  }
  recommendations_.push_back({.at = now, .replicas = wanted});
  // Without a behavior, an earlier high recommendation is still acted on, and not only kept from being undone.
  return scaler_.has_behavior ? std::clamp(current, least, most) : most;
}

std::int64_t Horizontal::reach(Second now, std::int64_t current, const api::ScalingRules& rules,
                               std::int64_t direction) const {
  using Select = api::ScalingRules::Select;
  if (!scaler_.has_behavior) {
    return direction > 0 ? std::max<std::int64_t>(2 * current, 4) : 0;
  }
  std::optional<std::int64_t> step;
  for (const api::ScalingRules::Policy& policy : rules.policies) {
    std::int64_t start = current;
    for (const Entry& change : changes_) {
      start -= change.at > now - policy.period ? change.replicas : 0;
    }
    const double scaled = static_cast<double>(start) * (1 + (static_cast<double>(direction * policy.value) / 100));
    const std::int64_t by_percent = whole(direction > 0 ? std::ceil(scaled) : scaled);
    const std::int64_t own =
        direction * ((policy.is_percent ? by_percent : start + (direction * policy.value)) - current);
    step = rules.select == Select::most ? std::max(step.value_or(own), own) : std::min(step.value_or(own), own);
  }
  return current + (rules.select == Select::disabled ? 0 : direction * std::max<std::int64_t>(0, step.value_or(0)));
}

std::int64_t Horizontal::decide(Second now, std::int64_t current, std::span<const Observation> observations) {
  if (!std::exchange(has_begun_, true)) {
    recommendations_.push_back({.at = now, .replicas = current});
  }
  if (current == 0) {
    return 0;  // Scaling to zero by hand turns the autoscaler off.
  }
  std::int64_t desired = std::clamp<std::int64_t>(current, scaler_.min_replicas, scaler_.max_replicas);
  if (desired == current) {
    std::optional<std::int64_t> wanted;
    bool is_blind = false;
    for (std::size_t position = 0; position < observations.size(); ++position) {
      const std::optional<std::int64_t> proposal = propose(scaler_.metrics[position], observations[position], current);
      wanted = std::max(wanted, proposal);
      is_blind = is_blind || !proposal;
    }
    if (!wanted || (is_blind && *wanted < current)) {
      return current;
    }
    desired = std::clamp(stabilise(now, current, *wanted),
                         std::max<std::int64_t>(scaler_.min_replicas, reach(now, current, scaler_.down, -1)),
                         std::min<std::int64_t>(scaler_.max_replicas, reach(now, current, scaler_.up, 1)));
  }
  constexpr Second longest_period = 1800;
  while (!changes_.empty() && changes_.front().at <= now - longest_period) {
    changes_.pop_front();
  }
  if (desired != current) {
    changes_.push_back({.at = now, .replicas = desired - current});
  }
  return desired;
}

}  // namespace berth::simulation
