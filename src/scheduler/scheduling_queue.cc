#include "scheduler/scheduling_queue.h"

#include <algorithm>
#include <limits>
#include <ranges>

namespace berth {

SchedulingQueue::Entry& SchedulingQueue::take_out(PodId pod) {
  entries_.resize(std::max(entries_.size(), index(pod) + 1));
  Entry& entry = entries_[index(pod)];
  switch (std::exchange(entry.place, Place::outside)) {
    case Place::active:
      active_.erase(pod, entry.rank, entry.flow);
      break;
    case Place::unschedulable: {
      auto& by_signature = entry.group->second;
      const auto alike = by_signature.find(entry.signature);
      alike->second.erase(pod);
      if (alike->second.empty()) {
        by_signature.erase(alike);
      }
      if (by_signature.empty()) {
        unschedulable_.erase(entry.group);
      }
      --unschedulable_count_;
      break;
    }
    case Place::woken:
      woken_.erase(pod, entry.rank, entry.flow);
      [[fallthrough]];
    case Place::backing_off:
      backing_off_.erase({entry.due, pod});
      break;
    case Place::gated:
      --gated_;
      break;
    case Place::outside:
      break;
  }
  return entry;
}

void SchedulingQueue::put(PodId pod, Place place) {
  Entry& entry = take_out(pod);
  entry.place = place;
  if (place == Place::active) {
    entry.flow = active_.insert(pod, entry.rank);
  } else if (place == Place::unschedulable) {
    entry.group->second[entry.signature].insert(pod);
    ++unschedulable_count_;
  } else if (place == Place::gated) {
    ++gated_;
  } else {
    backing_off_.emplace(entry.due, pod);
    entry.flow = place == Place::woken ? woken_.insert(pod, entry.rank) : Flow{};
  }
}

void SchedulingQueue::push(PodId pod, const Rank& rank) {
  if (active_.size() + woken_.size() == 0 && policy_ != nullptr) {
    flow_version_ = policy_->flow_version();
  }
  const bool was_active = index(pod) < entries_.size() && entries_[index(pod)].place == Place::active;
  Entry& entry = take_out(pod);
  entry.rank = rank;
  if (!was_active) {
    entry.active_since = now_;
    ++(entry.attempts == 0 ? traffic_.added : traffic_.hastened);
  }
  put(pod, Place::active);
}

void SchedulingQueue::gate(PodId pod) {
  ++traffic_.gated;
  put(pod, Place::gated);
}

std::optional<PodId> SchedulingQueue::pop() {
  if (active_.size() == 0) {
    return std::nullopt;
  }
  follow_flows();
  const PodId pod = active_.pop();
  entries_[index(pod)].place = Place::outside;
  ++entries_[index(pod)].attempts;
  return pod;
}

std::optional<PodId> SchedulingQueue::pop_woken() {
  if (woken_.size() == 0) {
    return std::nullopt;
  }
  follow_flows();
  const PodId pod = woken_.pop();
  entries_[index(pod)].place = Place::backing_off;
  take(pod);
  ++traffic_.popped_early;
  return pod;
}

void SchedulingQueue::note_failure(PodId pod, Instant now) {
  constexpr std::uint32_t most_doublings = 30;
  Entry& entry = take_out(pod);
  const std::uint32_t doublings = std::clamp(entry.attempts, 1U, most_doublings) - 1;
  entry.due = now + std::min(backoff_.initial * (std::int64_t{1} << doublings), backoff_.longest);
}

void SchedulingQueue::add_unschedulable(PodId pod, const EventSet& requeue_on, Instant now, std::uint64_t signature) {
  note_failure(pod, now);
  entries_[index(pod)].group = unschedulable_.try_emplace(requeue_on).first;
  entries_[index(pod)].signature = signature;
  ++traffic_.unschedulable;
  put(pod, Place::unschedulable);
}

void SchedulingQueue::back_off(PodId pod, const Rank& rank, Instant now) {
  take_out(pod).rank = rank;
  note_failure(pod, now);
  ++traffic_.backed_off;
  put(pod, Place::backing_off);
}

void SchedulingQueue::remove(PodId pod) { take_out(pod) = {}; }

std::vector<PodId> SchedulingQueue::pods() const {
  std::vector<PodId> all = active_.pods();
  std::ranges::copy(std::views::values(backing_off_), std::back_inserter(all));
  for (const auto& [requeue_on, by_signature] : unschedulable_) {
    for (const auto& [signature, pods] : by_signature) {
      all.insert(all.end(), pods.begin(), pods.end());
    }
  }
  return all;
}

void SchedulingQueue::follow_flows() {
  if (policy_ == nullptr || std::exchange(flow_version_, policy_->flow_version()) == policy_->flow_version()) {
    return;
  }
  for (std::size_t position = 0; position < entries_.size(); ++position) {
    if (const Place place = entries_[position].place; place == Place::active || place == Place::woken) {
      put(static_cast<PodId>(position), place);
    }
  }
}

void SchedulingQueue::notify(const ClusterEvent& event, const std::function<bool(PodId)>& hint) {
  std::vector<PodId> helped;
  for (const auto& [requeue_on, by_signature] : unschedulable_) {
    if (!requeue_on.matches(event)) {
      continue;
    }
    for (const auto& [signature, pods] : by_signature) {
      if (!hint || hint(*pods.begin())) {
        helped.insert(helped.end(), pods.begin(), pods.end());
      }
    }
  }
  if (!helped.empty()) {
    traffic_.woken[event] += helped.size();
    wake(helped);
  }
}

// A pod whose back-off is over must not take what has come free from a more important one whose back-off is not.
void SchedulingQueue::wake(const std::vector<PodId>& pods) {
  auto least_important_due = std::numeric_limits<Rank::value_type>::min();
  for (const PodId pod : pods) {
    if (const Entry& entry = entries_[index(pod)]; entry.due <= now_) {
      least_important_due = std::max(least_important_due, entry.rank.front());
    }
  }
  for (const PodId pod : pods) {
    Entry& entry = take_out(pod);
    entry.due = entry.rank.front() < least_important_due ? std::min(entry.due, now_) : entry.due;
    entry.active_since = now_;
    put(pod, Place::woken);
  }
}

void SchedulingQueue::release(Instant now) {
  while (!backing_off_.empty() && backing_off_.begin()->first <= now) {
    const PodId pod = backing_off_.begin()->second;
    entries_[index(pod)].active_since = now_;
    ++traffic_.released;
    put(pod, Place::active);
  }
}

void SchedulingQueue::release_ahead_of(const Rank& rank) {
  for (const PodId pod : woken_.pods()) {
    if (const Rank own = entries_[index(pod)].rank; own.front() < rank.front()) {
      push(pod, own);
    }
  }
}

std::optional<Instant> SchedulingQueue::next_release() const {
  return backing_off_.empty() ? std::nullopt : std::optional(backing_off_.begin()->first);
}

}  // namespace berth
