#include "serve/event_handlers.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "api/disabled_fields.h"
#include "base/text.h"

namespace berth {
namespace {

/// Whether the state has this version already. A fresh list must not undo what has been assumed of it since.
template <typename T>
bool is_known(const ClusterState& cluster, const api::Object& object) {
  const T* listed = std::get_if<T>(&object);
  const T* stored = listed != nullptr ? cluster.storage().find<T>(listed->meta.key()) : nullptr;
  return stored != nullptr && stored->version == listed->version;
}

}  // namespace

void EventHandlers::take(StoredObject stored) {
  stored.make_safe();
  api::drop_disabled_fields(stored.object, live_.cluster.features());
  if (auto* pod = std::get_if<api::Pod>(&stored.object)) {
    take_pod(std::move(*pod), stored.exists, stored.proposal);
  } else if (auto* node = std::get_if<api::Node>(&stored.object)) {
    take_node(std::move(*node), stored.exists);
  } else {
    take_other(std::move(stored));
  }
}

void EventHandlers::take_other(StoredObject stored) {
  if (stored.exists && (is_known<api::PersistentVolumeClaim>(live_.cluster, stored.object) ||
                        is_known<api::PersistentVolume>(live_.cluster, stored.object))) {
    return;
  }
  const std::string_view kind = api::kind_name(stored.object);
  const std::string key = api::meta_of(stored.object).key();
  if (store(live_.cluster, std::move(stored.object), stored.exists)) {
    live_.binding.notify({.kind = kind, .action = stored.exists ? ActionType::update : ActionType::remove});
  }
  live_.pods.note_arrival(kind, key);
}

void EventHandlers::take_node(api::Node node, bool exists) {
  const NodeTable& nodes = live_.cluster.nodes();
  const auto id = nodes.find(node.meta.name);
  const api::Node* before = id && exists ? &nodes[*id] : nullptr;
  if (before != nullptr && *before == node) {
    return;  // A heartbeat.
  }
  const auto offer_of = [](const api::Node& one) {
    return std::tie(one.meta, one.unschedulable, one.taints, one.allocatable, one.declared_features);
  };
  const bool offers_the_same = before != nullptr && offer_of(*before) == offer_of(node);
  const bool has_new_annotations = before != nullptr && before->annotations != node.annotations;
  coordinator_.node_stored(node, exists);
  const std::string name = node.meta.name;
  store(live_.cluster, std::move(node), exists);
  if (!offers_the_same) {
    const std::optional<NodeId> stored = nodes.find(name);
    stored ? live_.loop.notify(NodeChange{.node = *stored}) : live_.loop.notify(cluster_event::node);
    live_.binding.poll_soon();
  }
  if (has_new_annotations) {
    live_.loop.notify(cluster_event::node_annotation);
  }
}

void EventHandlers::take_pod(api::Pod pod, bool exists, std::string_view proposal) {
  std::optional<PodId> id = live_.cluster.find_pod(pod.meta.key());
  const bool is_gone = !exists || pod.status.finished;
  if (id && exists && pod.status.was_rejected) {
    spdlog::warn("the kubelet of {} has rejected {}", printable(pod.node_name), printable(pod.meta.key()));
    std::ranges::for_each(live_.cluster.extensions(), [&](const auto& extension) { extension->pod_rejected(pod); });
  }
  if (id && (is_gone || live_.cluster.pod(*id).object.meta.uid != pod.meta.uid)) {
    live_.binding.stop_waiting(*id);
    coordinator_.pod_removed(*id);
    live_.pods.remove(*id);
    id.reset();
  }
  if (is_gone) {
    return;
  }
  if (!id) {
    coordinator_.pod_stored(live_.pods.add(std::move(pod)), proposal);
    return;
  }
  if (!pod.node_name.empty()) {
    note_progress(*id, pod);
  }
  live_.pods.update(*id, std::move(pod));
  coordinator_.pod_stored(*id, proposal);
}

void EventHandlers::note_progress(PodId id, const api::Pod& pod) {
  if (!live_.cluster.pod(id).node) {
    coordinator_.pod_bound(id, pod.node_name);
  }
  live_.binding.stop_waiting(id);
  InFlightPod* record = live_.pods.find_record(id);
  if (record == nullptr) {
    return;
  }
  if (std::optional<QueuedPodInfo>& queued_info = record->queued_info) {
    const Instant bound = queued_info->seen_bound.value_or(live_.now);
    queued_info->seen_bound = bound;
    if (pod.status.running_since == api::not_yet) {
      return;
    }
    const api::Time now = live_.cluster.time().value_or(pod.status.running_since);
    starts_.push_back(
        {.pod = live_.pods.reference_to(id), .bound = bound, .since_creation = now - std::min(pod.meta.created, now)});
    queued_info.reset();
  }
  if (!record->is_being_evicted) {
    live_.pods.drop_record(id);
  }
}

}  // namespace berth
