// How a LiveScheduler follows the cluster's objects.

#include <spdlog/spdlog.h>

#include "api/decode_policy.h"
#include "api/resources.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "daemon/live_scheduler.h"
#include "daemon/peers/peering.h"

namespace berth {
namespace {

/// Makes an object that was only partly understood safe to go on with.
void quarantine(api::Object& object, const api::Complaint& problem) {
  if (auto* node = std::get_if<api::Node>(&object)) {
    node->allocatable = {};
  }
  if (auto* slice = std::get_if<api::ResourceSlice>(&object)) {
    slice->devices.clear();
  } else if (auto* device_class = std::get_if<api::DeviceClass>(&object)) {
    device_class->selectors = {"false"};
  } else if (auto* claim = std::get_if<api::ResourceClaim>(&object)) {
    claim->wishes = Shared(api::DeviceWishes{.flaw = problem.to_string()});
  } else if (auto* zones = std::get_if<api::NodeTopology>(&object)) {
    zones->is_sound = false;
  }
  api::distrust(object, problem);
  auto* pod = std::get_if<api::Pod>(&object);
  if (pod == nullptr) {
    return;
  }
  api::PodSpec spec = *pod->spec;
  api::Handling handling = *spec.handling;
  handling.unsupported_needs.push_back(fmt::format("{} ({})", problem.field, problem.cause));
  spec.handling = Shared(std::move(handling));
  if (problem.field.contains("esources") || problem.field.contains("overhead")) {
    // What it holds is unknown, so it is taken to hold all of its node.
    api::Containers containers = *spec.containers;
    for (const std::string_view name : {api::cpu, api::memory, api::ephemeral_storage}) {
      containers.overhead[name] = api::Quantity::from_units(std::numeric_limits<std::int64_t>::max());
    }
    spec.containers = Shared(std::move(containers));
  }
  pod->spec = Shared(std::move(spec));
}

/// Whether the state has this version already. A fresh list must not undo what has been assumed of it since.
template <typename T>
bool is_known(const ClusterState& cluster, const api::Object& object) {
  const T* listed = std::get_if<T>(&object);
  const T* stored = listed != nullptr ? cluster.storage().find<T>(listed->meta.key()) : nullptr;
  return stored != nullptr && stored->version == listed->version;
}

/// The controllers of quotas and groups keep writing their status, which is no news.
bool is_unchanged(const ClusterState& cluster, const api::Object& object) {
  if (const auto* quota = std::get_if<api::ElasticQuota>(&object)) {
    const Tenant* tenant = cluster.tenants().find(quota->meta.namespace_name);
    const api::ElasticQuota* stored = tenant != nullptr ? find_in(tenant->quotas, quota->meta.name) : nullptr;
    return stored != nullptr && *stored == *quota;
  }
  if (const auto* group = std::get_if<api::PodGroup>(&object)) {
    const PodGroups::Entry* entry = cluster.groups().find(group->meta.key());
    return entry != nullptr && entry->group == *group;
  }
  if (const auto* zones = std::get_if<api::NodeTopology>(&object)) {
    const ZoneReport* report = find_in(cluster.zone_reports(), zones->meta.name);
    return report != nullptr && report->topology.version == zones->version;
  }
  return is_known<api::Claim>(cluster, object) || is_known<api::PersistentVolume>(cluster, object);
}

Changes changes_of(const api::Object& object) {
  return std::visit(
      Overloaded{
          [](const api::Namespace&) { return Changes::catalog; },
          [](const api::PodGroup&) { return Changes::catalog; },
          [](const api::ElasticQuota&) { return Changes::catalog | Changes::pod_left; },  // Room may now be taken back.
          [](const api::SchedulingPolicy&) { return Changes::trust; },
          [](const api::ImageTrust&) { return Changes::trust; },
          [](const api::NodeLoad&) { return Changes::load; },
          [](const api::DeviceClass&) { return Changes::hardware; },
          [](const api::ResourceSlice&) { return Changes::hardware; },
          [](const api::NodeTopology&) { return Changes::hardware; },
          []<typename T>(const T&) { return StorageObject<T> ? Changes::storage : Changes::none; },
      },
      object);
}

}  // namespace

const std::string& LiveScheduler::scheduler_name_of(PodId id) const {
  return cluster_.pod(id).shape->spec->handling->scheduler_name;
}

PodReference LiveScheduler::reference_to(PodId id) const {
  const api::Meta& meta = cluster_.pod(id).object.meta;
  return {.namespace_name = meta.namespace_name, .name = meta.name, .uid = meta.uid};
}

std::optional<PodId> LiveScheduler::find(const PodReference& pod) const {
  const auto id = cluster_.find_pod(pod.key());
  return id && cluster_.pod(*id).object.meta.uid == pod.uid ? id : std::nullopt;
}

std::optional<PodId> LiveScheduler::find_waiting(const PodReference& pod) const {
  const auto id = find(pod);
  return id && !cluster_.pod(*id).node && !cluster_.pod(*id).object.meta.terminating ? id : std::nullopt;
}

void LiveScheduler::take(StoredObject stored, Instant now) {
  set_time(now);
  if (stored.problem && stored.exists) {
    spdlog::error("cannot understand {} {}: {}", api::kind_name(stored.object), api::meta_of(stored.object).key(),
                  printable(stored.problem->to_string()));
    quarantine(stored.object, *stored.problem);
  }
  if (auto* pod = std::get_if<api::Pod>(&stored.object)) {
    if (const std::optional<PodId> id = take_pod(std::move(*pod), stored.exists); id && peering_) {
      peering_->take_pod(*id, stored.proposal);
    }
  } else if (auto* node = std::get_if<api::Node>(&stored.object)) {
    take_node(std::move(*node), stored.exists);
  } else if (auto* claim = std::get_if<api::ResourceClaim>(&stored.object)) {
    take_claim(std::move(*claim), stored.exists);
  } else {
    take_other(std::move(stored));
  }
}

void LiveScheduler::take_other(StoredObject stored) {
  if (stored.exists && is_unchanged(cluster_, stored.object)) {
    return;
  }
  const std::uint64_t siblings_before = cluster_.catalog().sibling_version();
  const Changes changes = changes_of(stored.object);
  have_quotas_changed_ = have_quotas_changed_ || std::holds_alternative<api::ElasticQuota>(stored.object);
  store(cluster_, std::move(stored.object), stored.exists);
  queue_.notify(changes | (cluster_.catalog().sibling_version() != siblings_before ? Changes::catalog : Changes::none));
  if (changes == Changes::storage) {
    next_volume_check_ = Instant();
  }
}

void LiveScheduler::take_node(api::Node node, bool exists) {
  const auto id = cluster_.nodes().find(node.meta.name);
  const api::Node* before = id && exists ? &cluster_.nodes()[*id] : nullptr;
  if (before != nullptr && *before == node) {
    return;  // A heartbeat.
  }
  const bool offers_the_same =
      before != nullptr && std::tie(before->meta, before->unschedulable, before->taints, before->allocatable) ==
                               std::tie(node.meta, node.unschedulable, node.taints, node.allocatable);
  const bool has_new_load = before != nullptr && before->load != node.load;
  if (peering_) {
    peering_->take_node(node, exists);
  }
  const std::string name = node.meta.name;
  store(cluster_, std::move(node), exists);
  if (!offers_the_same) {
    const std::optional<NodeId> stored = cluster_.nodes().find(name);
    stored ? notify({.change = Changes::node, .node = *stored}) : queue_.notify(Changes::node);
    next_volume_check_ = Instant();
  }
  if (has_new_load) {
    queue_.notify(Changes::load);
  }
}

std::optional<PodId> LiveScheduler::take_pod(api::Pod pod, bool exists) {
  auto id = cluster_.find_pod(pod.meta.key());
  const bool is_gone = !exists || pod.status.finished;
  if (id && (is_gone || cluster_.pod(*id).object.meta.uid != pod.meta.uid)) {
    remove_pod(*id);
    id.reset();
  }
  if (id) {
    note_progress(*id, pod);
    update_pod(*id, std::move(pod));
  } else if (!is_gone) {
    const PodId added = cluster_.add_pod(std::move(pod), arrivals_++);
    doings_.resize(std::max(doings_.size(), index(added) + 1));
    doings_[index(added)] = {.verdict = cluster_.pod(added).object.status.verdict};
    cluster_.pod(added).node ? notify(Changes::pod_placed, cluster_.pod(added)) : enqueue(added);
    id = added;
  }
  return id;
}

void LiveScheduler::note_progress(PodId id, const api::Pod& pod) {
  if (pod.node_name.empty()) {
    return;
  }
  if (shadow_ && !cluster_.pod(id).node) {
    shadow_->judge(id, pod.node_name, now_);
  }
  Journey* journey = find_in(journeys_, id);
  if (journey == nullptr) {
    return;
  }
  const Instant bound = journey->seen_bound.value_or(now_);
  journey->seen_bound = bound;
  if (pod.status.running_since != api::not_yet) {
    const api::Time waited = cluster_.loads().now() - std::min(pod.meta.created, cluster_.loads().now());
    starts_.push_back({.pod = reference_to(id), .bound = bound, .since_creation = waited});
    journeys_.erase(id);
  }
}

void LiveScheduler::update_pod(PodId id, api::Pod pod) {
  if (doings_[index(id)].evicting) {
    doings_[index(id)].is_terminating = std::exchange(pod.meta.terminating, true);
    pod.status.preempted = true;
  }
  const PodRecord& record = cluster_.pod(id);
  const bool changed = pod.spec != record.object.spec || pod.meta != record.object.meta ||
                       pod.status.claim_names != record.object.status.claim_names;
  if (queue_.attempts(id) == 0) {  // Until we have tried it, whatever its condition says was written by another.
    doings_[index(id)].verdict = pod.status.verdict;
  }
  const std::optional<NodeId> node = record.node;
  const std::optional<NodeId> nominated = record.nominated;
  if (node && (changed || (!pod.node_name.empty() && pod.node_name != cluster_.nodes().name(*node)))) {
    notify(Changes::pod_left, record);
  }
  cluster_.update_pod(id, std::move(pod));
  if (!record.object.node_name.empty()) {
    end_volume_wait(id);
    claim_waits_.erase(id);
    await_claim(id, "");
    queue_.remove(id);
    refusals_.erase(id);
  } else if (record.node) {
    // It is assumed, and the outcome of its binding decides what comes next.
  } else if (changed) {
    enqueue(id);
  }
  if (record.node && (changed || record.node != node)) {
    notify(Changes::pod_placed, record);
  }
  if (nominated && record.nominated != nominated) {
    queue_.notify(Changes::pod_left);
  }
}

void LiveScheduler::remove_pod(PodId id) {
  if (const PodRecord& pod = cluster_.pod(id); pod.nominated) {
    queue_.notify(Changes::pod_left);
  } else {
    notify(Changes::pod_left, pod);
  }
  end_volume_wait(id);
  claim_waits_.erase(id);
  await_claim(id, "");
  queue_.remove(id);
  if (const PodRecord& pod = cluster_.pod(id); pod.node && pod.object.status.preempted) {
    hasten_nominees(*pod.node);
  }
  journeys_.erase(id);
  refusals_.erase(id);
  if (shadow_) {
    shadow_->forget(id);
  }
  if (peering_) {
    peering_->forget(id);
  }
  cluster_.remove_pod(id);
}

void LiveScheduler::notify(const ClusterEvent& event) {
  queue_.notify(event.change, [&](PodId parked) {
    const std::vector<std::string_view>* refused_by = find_in(refusals_, parked);
    return refused_by == nullptr || scheduler_.queueing_hint(parked, *refused_by, event);
  });
}

void LiveScheduler::notify(Changes change, const PodRecord& pod) {
  if (pod.node) {
    notify({.change = change, .node = *pod.node, .pod = pod.shape});
  }
}

// Room that was made by evicting pods is not left idle.
void LiveScheduler::hasten_nominees(NodeId node) {
  for (const PodId nominee : cluster_.nominees().pods_on(node)) {
    enqueue(nominee);
  }
}

void LiveScheduler::enqueue(PodId id) {
  const api::Pod& pod = cluster_.pod(id).object;
  const std::optional<Awaited> awaited = scheduler_.awaited(pod);
  await_claim(id, awaited ? awaited->key : "");
  if (scheduler_.profile_of(pod) == nullptr || pod.meta.terminating || shadow_ ||
      (peering_ && !peering_->is_home_to(id))) {
    queue_.remove(id);
    refusals_.erase(id);
  } else if (!pod.spec->handling->gates.empty() || awaited) {
    queue_.gate(id);  // It gets no condition from us, and a change to its gates or its claims brings it here again.
  } else {
    queue_.push(id, scheduler_.rank(id));
  }
}

}  // namespace berth
