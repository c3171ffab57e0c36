#include "engine/turns.h"

namespace berth {

Lane Turns::insert(PodId pod, const Rank& rank) {
  const Lane lane = sharing_.lane ? sharing_.lane(pod) : Lane{};
  Band& band = bands_[rank.front()];
  Line& line = band.lines[lane];
  if (line.pods.empty()) {
    line.due = band.clock + (sharing_.weight ? 1 / sharing_.weight(pod) : 0);
    band.order.emplace(line.due, lane);
  }
  line.pods.emplace(rank, pod);
  ++size_;
  return lane;
}

void Turns::erase(PodId pod, const Rank& rank, Lane lane) {
  Band& band = bands_.at(rank.front());
  Line& line = band.lines.at(lane);
  line.pods.erase({rank, pod});
  --size_;
  if (line.pods.empty()) {
    band.order.erase({line.due, lane});
    band.lines.erase(lane);
  }
  if (band.lines.empty()) {
    bands_.erase(rank.front());
  }
}

PodId Turns::pop() {
  Band& band = bands_.begin()->second;
  const Lane lane = band.order.begin()->second;
  Line& line = band.lines.at(lane);
  const auto [rank, pod] = *line.pods.begin();
  if (sharing_.on_turn) {
    sharing_.on_turn();
    band.clock = line.due;
    line.due += 1 / sharing_.weight(pod);
    auto place = band.order.extract(band.order.begin());
    place.value().first = line.due;
    band.order.insert(std::move(place));
  }
  erase(pod, rank, lane);
  return pod;
}

}  // namespace berth
