#include "sim/waiting_twins.h"

#include <ranges>

namespace berth {

void WaitingTwins::note_refused(PodId pod) {
  constexpr std::size_t cheap_repeats = 256;  // Up to here each pod takes every turn that a real queue would give it.
  const Place place{.shape = scheduler_.cluster().pod(pod).shape->serial, .rank = scheduler_.rank(pod)};
  if (const Place* before = find_in(refused_, pod); before != nullptr && before->shape != place.shape) {
    forget(pod);
  }
  const bool is_repeat = !refused_.try_emplace(pod, place).second;
  Line& line = lines_[place.shape];
  line.others.erase({refused_.at(pod).rank, pod});
  line.repeats += is_repeat ? 1 : 0;
  if (!line.first) {
    line.first = pod;
  } else if (is_repeat && line.repeats > cheap_repeats && refused_.at(*line.first).rank < place.rank) {
    line.others.emplace(refused_.at(pod).rank, pod);
    loop_.forget(pod);
  }
}

void WaitingTwins::forget(PodId pod) {
  const auto gone = refused_.extract(pod);
  if (gone.empty()) {
    return;
  }
  Line& line = lines_.at(gone.mapped().shape);
  line.others.erase({gone.mapped().rank, pod});
  if (line.first == pod) {
    line.first.reset();
    if (!line.others.empty()) {
      line.first = line.others.extract(line.others.begin()).value().second;
      loop_.enqueue(*line.first);
    }
  }
}

bool WaitingTwins::release() {
  bool had_any = false;
  for (const Line& line : std::views::values(lines_)) {
    std::ranges::for_each(std::views::values(line.others), [&](PodId pod) { loop_.enqueue(pod); });
    had_any = had_any || !line.others.empty();
  }
  lines_.clear();
  refused_.clear();
  return had_any;
}

}  // namespace berth
