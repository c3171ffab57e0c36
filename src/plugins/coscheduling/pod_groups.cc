#include "plugins/coscheduling/pod_groups.h"

#include "api/decode/values.h"

namespace berth::api {
namespace {

Object decode_pod_group(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field spec = object["spec"];
  object.allow({"apiVersion", "kind", "metadata", "spec", "status"});
  spec.allow({"minMember", "minResources", "scheduleTimeoutSeconds"});
  return PodGroup{.meta = std::move(meta),
                  .min_members = spec["minMember"].int32(0).value_or(1),
                  .min_resources = decode_resource_list(spec["minResources"])};
}

}  // namespace

std::span<const Kind> pod_group_kinds() {
  static constexpr std::array all{Kind{PodGroup::kind, "scheduling.x-k8s.io/v1alpha1", "podgroups", true,
                                       decode_pod_group, Kind::Provider::definition}};
  return all;
}

}  // namespace berth::api

namespace berth::plugins {

bool PodGroups::store(const api::CustomObject& object, bool exists) {
  const auto* group = object.as<api::PodGroup>();
  return group != nullptr && set(object.meta.key(), exists ? std::optional(*group) : std::nullopt);
}

// A group's controller keeps writing its status, which is no change.
bool PodGroups::set(const std::string& key, std::optional<api::PodGroup> group) {
  Entry& entry = entries_[key];
  const bool is_new = entry.group != group;
  entry.status.min_members = group ? group->min_members : 1;
  cluster_.journal().record([this, key, before = std::exchange(entry.group, std::move(group))] { set(key, before); });
  drop_if_empty(key);
  return is_new;
}

void PodGroups::count_pod(PodId pod, int sign) {
  const PodRecord& record = cluster_.pod(pod);
  const std::string& key = record.shape->group;
  if (key.empty()) {
    return;
  }
  PodGroupStatus& members = entries_[key].status;
  const SchedulingStatus status = record.status();
  std::set<PodId>& pods = status == SchedulingStatus::placed ? members.placed : members.waiting;
  if (sign < 0) {
    pods.erase(pod);
  } else if (status != SchedulingStatus::idle && status != SchedulingStatus::leaving) {
    pods.insert(pod);
  }
  drop_if_empty(key);
}

void PodGroups::drop_if_empty(const std::string& key) {
  if (const Entry& entry = entries_.at(key);
      !entry.group && entry.status.waiting.empty() && entry.status.placed.empty()) {
    entries_.erase(key);
  }
}

}  // namespace berth::plugins
