#include "serve/live_pods.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth {

const std::string& LivePods::scheduler_name_of(PodId id) const {
  return cluster_.pod(id).shape->spec->handling->scheduler_name;
}

std::optional<PodId> LivePods::find(const ObjectReference& pod) const {
  const auto id = cluster_.find_pod(pod.key());
  return id && cluster_.pod(*id).object.meta.uid == pod.uid ? id : std::nullopt;
}

std::optional<PodId> LivePods::find_waiting(const ObjectReference& pod) const {
  const auto id = find(pod);
  return id && !cluster_.pod(*id).node && !cluster_.pod(*id).object.meta.terminating ? id : std::nullopt;
}

InFlightPod& LivePods::record(PodId id) {
  const auto [entry, is_new] = records_.try_emplace(id);
  if (is_new) {
    entry->second.verdict = cluster_.pod(id).object.status.verdict;
  }
  return entry->second;
}

void LivePods::drop_record(PodId id) {
  await(id, "");
  records_.erase(id);
}

PodId LivePods::add(api::Pod pod) {
  const PodId id = cluster_.add_pod(std::move(pod), arrivals_++);
  cluster_.pod(id).node ? notify_placed(cluster_.pod(id)) : enqueue(id);
  return id;
}

void LivePods::update(PodId id, api::Pod pod) {
  if (InFlightPod* in_flight = find_record(id)) {
    if (in_flight->is_being_evicted) {
      in_flight->is_terminating = std::exchange(pod.meta.terminating, true);
      pod.status.preempted = true;
    }
    if (loop_.queue().attempts(id) ==
        0) {  // Until we have tried it, whatever its condition says was written by another.
      in_flight->verdict = pod.status.verdict;
    }
  }
  const PodRecord& stored = cluster_.pod(id);
  const bool changed = pod.spec != stored.object.spec || pod.meta != stored.object.meta ||
                       pod.status.claim_names != stored.object.status.claim_names;
  const std::optional<NodeId> node = stored.node;
  const std::optional<NodeId> nominated = stored.nominated;
  if (node && (changed || (!pod.node_name.empty() && pod.node_name != cluster_.nodes().name(*node)))) {
    notify_leaving(stored);
  }
  cluster_.update_pod(id, std::move(pod));
  // For a pod that is assumed, the outcome of its binding decides what comes next.
  if (!stored.object.node_name.empty()) {
    await(id, "");
    loop_.forget(id);
  } else if (!stored.node && changed) {
    enqueue(id);
  }
  if (changed || stored.node != node) {
    notify_placed(stored);
  }
  if (nominated && stored.nominated != nominated) {
    loop_.notify(cluster_event::pod_left);
  }
}

void LivePods::remove(PodId id) {
  const PodRecord& pod = cluster_.pod(id);
  pod.nominated ? loop_.notify(cluster_event::pod_left) : notify_leaving(pod);
  loop_.forget(id);
  // Room that was made by evicting pods is not left idle: those that are nominated to it skip their back-off.
  if (pod.node && pod.object.status.preempted) {
    for (const PodId nominated_pod : cluster_.nominated_pods().pods_on(*pod.node)) {
      enqueue(nominated_pod);
      loop_.queue().release_ahead_of(scheduler_.rank(nominated_pod));
    }
  }
  drop_record(id);
  cluster_.remove_pod(id);
}

void LivePods::notify_placed(const PodRecord& pod) {
  if (pod.node) {
    loop_.notify(NodeChange{.node = *pod.node, .pod = pod.shape});
  }
}

void LivePods::notify_leaving(const PodRecord& pod) {
  if (pod.node) {
    loop_.notify(NodeChange{.node = *pod.node, .pod = pod.shape, .has_left = true});
  }
}

void LivePods::enqueue(PodId id) {
  const api::Pod& pod = cluster_.pod(id).object;
  const std::optional<MissingObject> awaited = scheduler_.awaited(pod);
  await(id, awaited && !awaited->key.empty() ? fmt::format("{} {}", awaited->kind, awaited->key) : "");
  if (scheduler_.profile_of(pod) == nullptr || pod.meta.terminating || !owns_(id)) {
    loop_.forget(id);
  } else if (!pod.spec->handling->gates.empty() || awaited) {
    loop_.queue().gate(id);  // It gets no condition from us, and what it waits for brings it here again.
  } else {
    loop_.enqueue(id);
  }
}

void LivePods::note_arrival(std::string_view kind, const std::string& key) {
  if (const std::set<PodId>* pods = awaiting_.empty() ? nullptr : find_in(awaiting_, fmt::format("{} {}", kind, key))) {
    for (const PodId pod : std::set(*pods)) {
      cluster_.pod(pod).node ? await(pod, "") : enqueue(pod);
    }
  }
}

void LivePods::await(PodId id, std::string object) {
  if (object.empty() && find_record(id) == nullptr) {
    return;
  }
  const std::string before = std::exchange(record(id).awaited, object);
  if (std::set<PodId>* pods = before.empty() ? nullptr : find_in(awaiting_, before);
      pods != nullptr && pods->erase(id) > 0 && pods->empty()) {
    awaiting_.erase(before);
  }
  if (!object.empty()) {
    awaiting_[std::move(object)].insert(id);
  }
}

}  // namespace berth
