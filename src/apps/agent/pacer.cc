#include "apps/agent/pacer.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace berth::agent {

void Pacer::observe(Seconds now, const api::Signals& measured) {
  const Seconds elapsed = now - observed_.value_or(now);
  const double memory = pace_.smoothing > Seconds() ? std::exp(-elapsed / pace_.smoothing) : 0;
  observed_ = now;
  std::ranges::transform(measured, smoothed_, smoothed_.begin(),
                         [&](std::optional<double> fresh, std::optional<double> old) {
                           return fresh && old ? std::optional(std::lerp(*fresh, *old, memory)) : fresh;
                         });
}

bool Pacer::is_due(Seconds now) const {
  const auto is_near = [&](std::optional<double> a, std::optional<double> b) {
    return a && b ? std::abs(*a - *b) < pace_.material_change : a == b;
  };
  return now >= earliest_ && (now >= latest_ || !std::ranges::equal(smoothed_, published_, is_near));
}

void Pacer::note_write(Seconds now, bool succeeded) {
  pause_ = std::min(succeeded ? pace_.least_gap : std::max(2 * pause_, pace_.least_gap), pace_.heartbeat);
  earliest_ = now + pause_;
  if (succeeded) {
    published_ = smoothed_;
    // The first heartbeats are spread over a whole period, which begins once the pause is over.
    const Seconds lead = std::exchange(lead_, Seconds());
    latest_ = now + pace_.heartbeat + (lead > Seconds() ? pause_ - lead : Seconds());
  }
}

}  // namespace berth::agent
