#include "scheduler/fair_queue.h"

#include <ranges>

namespace berth {

Flow FairQueue::insert(PodId pod, const Rank& rank) {
  const Flow flow = policy_ != nullptr ? policy_->flow(pod) : Flow{};
  Band& band = bands_[rank.front()];
  Line& line = band.lines[flow];
  if (line.pods.empty()) {
    line.due = band.clock + (policy_ != nullptr ? 1 / policy_->weight(pod) : 0);
    band.order.emplace(line.due, flow);
  }
  line.pods.emplace(rank, pod);
  ++size_;
  return flow;
}

void FairQueue::erase(PodId pod, const Rank& rank, Flow flow) {
  Band& band = bands_.at(rank.front());
  Line& line = band.lines.at(flow);
  line.pods.erase({rank, pod});
  --size_;
  if (line.pods.empty()) {
    band.order.erase({line.due, flow});
    band.lines.erase(flow);
  }
  if (band.lines.empty()) {
    bands_.erase(rank.front());
  }
}

std::vector<PodId> FairQueue::pods() const {
  std::vector<PodId> all;
  for (const auto& [priority, band] : bands_) {
    for (const auto& [flow, line] : band.lines) {
      std::ranges::copy(std::views::values(line.pods), std::back_inserter(all));
    }
  }
  return all;
}

PodId FairQueue::pop() {
  Band& band = bands_.begin()->second;
  const Flow flow = band.order.begin()->second;
  Line& line = band.lines.at(flow);
  const auto [rank, pod] = *line.pods.begin();
  if (policy_ != nullptr) {
    policy_->note_turn();
    band.clock = line.due;
    line.due += 1 / policy_->weight(pod);
    auto place = band.order.extract(band.order.begin());
    place.value().first = line.due;
    band.order.insert(std::move(place));
  }
  erase(pod, rank, flow);
  return pod;
}

}  // namespace berth
