#include "serve/preemption_limiter.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/string_map.h"

namespace berth {

bool PreemptionLimiter::record(const PodShape& preemptor, const PodShape& victim, Instant now) {
  owners_[key_of(victim)].preempted = now;
  if (victim.priority < preemptor.priority) {
    return false;  // Priority alone comes to an end.
  }
  History* own = find_in(owners_, key_of(preemptor));
  if (own == nullptr || own->preempted == Instant() || now >= std::exchange(own->preempted, {}) + memory) {
    return false;
  }
  own->rounds = now < std::exchange(own->last_round, now) + memory ? own->rounds + 1 : 1;
  return own->rounds == most_rounds;
}

std::string PreemptionLimiter::why_not(const PodShape& pod, Instant now) const {
  const History* own = find_in(owners_, key_of(pod));
  if (own == nullptr || own->rounds < most_rounds || now >= own->last_round + memory) {
    return "";
  }
  return fmt::format(
      "not eligible for {} minutes, because its owner's pods were preempted and took room back {} times.",
      memory.count(), most_rounds);
}

void PreemptionLimiter::forget_old(Instant now) {
  std::erase_if(owners_, [&](const auto& entry) {
    return now >= std::max(entry.second.preempted, entry.second.last_round) + memory;
  });
}

}  // namespace berth
