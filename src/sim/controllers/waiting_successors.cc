#include "sim/controllers/waiting_successors.h"

#include <fmt/format.h>

namespace berth {

bool WaitingSuccessors::takes_turns(const api::Meta& pod) const {
  const api::Workload* set = client_.manifests().find_workload({pod.namespace_name, *pod.owner});
  return set != nullptr && set->ordered;
}

void WaitingSuccessors::add(Successor successor) {
  const api::Meta& meta = successor.pod.meta;
  const WorkloadName workload = workload_of(meta);
  const std::int64_t ordinal = takes_turns(meta) ? ordinal_in(meta.name).value_or(0) : 0;
  lines_[workload].by_ordinal.emplace(ordinal, std::move(successor));
  (workload.owner.kind == api::WorkloadKind::job ? backing_off_ : stirred_).insert(workload);
}

bool WaitingSuccessors::end_back_off() {
  stirred_.insert(backing_off_.begin(), backing_off_.end());
  return !std::exchange(backing_off_, {}).empty();
}

void WaitingSuccessors::note_ready(const api::Meta& pod) {
  if (!lines_.empty() && pod.owner->kind == api::WorkloadKind::stateful_set) {
    stirred_.insert(workload_of(pod));
  }
}

void WaitingSuccessors::note_gone(const api::Meta& pod) {
  if (!client_.quotas().has_quota(pod.namespace_name)) {
    return;
  }
  for (auto line = lines_.lower_bound({pod.namespace_name, {}});
       line != lines_.end() && line->first.namespace_name == pod.namespace_name; ++line) {
    stirred_.insert(line->first);
  }
}

// Where the input lacks a pod, the search ends.
bool WaitingSuccessors::has_turn(const api::Meta& pod, std::int64_t ordinal) const {
  const ClusterState& state = client_.state();
  while (ordinal > 0) {
    const auto earlier = state.find_pod(fmt::format("{}/{}-{}", pod.namespace_name, pod.owner->name, --ordinal));
    if (!earlier || !is_ready(state, *earlier)) {
      return !earlier;
    }
  }
  return true;
}

std::optional<WaitingSuccessors::Successor> WaitingSuccessors::take_next() {
  for (; !stirred_.empty(); stirred_.erase(stirred_.begin())) {
    Line* line = find_in(lines_, *stirred_.begin());
    if (line == nullptr || line->by_ordinal.empty() || backing_off_.contains(*stirred_.begin())) {
      continue;
    }
    const auto& [ordinal, first] = *line->by_ordinal.begin();
    line->refusal.clear();
    if (!has_turn(first.pod.meta, ordinal)) {
      continue;
    }
    const Result<> allowed = client_.quotas().check_creation(first.pod);
    if (allowed) {
      return std::move(line->by_ordinal.extract(line->by_ordinal.begin()).mapped());
    }
    line->refusal = allowed.error().message;
  }
  return std::nullopt;
}

void WaitingSuccessors::report(std::vector<UncreatedPods>& not_created) const {
  for (const auto& [workload, line] : lines_) {
    if (!line.by_ordinal.empty()) {
      not_created.push_back({.workload = workload, .count = line.by_ordinal.size(), .refusal = line.refusal});
    }
  }
}

}  // namespace berth
