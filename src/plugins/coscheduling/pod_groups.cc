#include "plugins/coscheduling/pod_groups.h"

#include "api/decode/gangs_and_shares.h"
#include "api/decode/pod.h"
#include "api/decode/values.h"
#include "plugins/coscheduling/group_status.h"

namespace berth::api {
namespace {

GangDomain decode_own_domain(const Field& object) {
  const GangSpec gang = decode_gang(object);
  return gang.spelling == GangSpec::Spelling::own ? gang.domain : GangDomain();
}

Object decode_pod_group(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field spec = object["spec"];
  object.allow({"apiVersion", "kind", "metadata", "spec", "status"});
  spec.allow({"minMember", "minResources", "scheduleTimeoutSeconds"});
  PodGroup group{.meta = std::move(meta),
                 .min_members = spec["minMember"].int32(0).value_or(1),
                 .min_resources = decode_resource_list(spec["minResources"]),
                 .domain = decode_own_domain(object)};
  if (const std::string_view phase = object["status"]["phase"].text(); phase == "Finished" || phase == "Failed") {
    group.progress = PodGroup::Progress::over;
  } else if (!phase.empty() && phase != "Pending") {
    group.progress = PodGroup::Progress::begun;
  }
  return group;
}

Object decode_volcano_group(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field spec = object["spec"];
  spec.allow({"minMember", "minResources", "minTaskMember", "networkTopology", "priorityClassName", "queue",
              "subGroupPolicy"});
  PodGroup group{.meta = std::move(meta),
                 .project = PodGroup::Project::volcano,
                 .min_members = spec["minMember"].int32(0).value_or(1),
                 .min_resources = decode_resource_list(spec["minResources"]),
                 .domain = decode_own_domain(object)};
  std::int64_t of_tasks = 0;
  for (const Field task : spec["minTaskMember"].members()) {
    of_tasks += task.int32(0).value_or(0);
  }
  group.needs_every_member = of_tasks > 0 && of_tasks <= group.min_members;  // Otherwise Volcano ignores them.
  if (spec["networkTopology"] && spec["networkTopology"]["mode"].text() != "soft") {
    group.unsupported_need = "networkTopology";
  } else if (spec["subGroupPolicy"].has_items()) {
    group.unsupported_need = "subGroupPolicy";
  }
  return group;
}

Object decode_native_group(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field spec = object["spec"];
  const Field policy = spec["schedulingPolicy"].required();
  policy.allow({"basic", "gang"});
  PodGroup group{.meta = std::move(meta),
                 .project = PodGroup::Project::kubernetes,
                 .min_members = policy["gang"] ? policy["gang"]["minCount"].required().int32(1).value_or(1) : 1,
                 .domain = decode_own_domain(object)};
  for (const Field constraint : spec["schedulingConstraints"]["topology"].items()) {
    group.domain = {.key = decode_label_key(constraint["key"]), .is_required = true};
  }
  if (spec["parentCompositePodGroupName"]) {
    group.unsupported_need = "parentCompositePodGroupName";
  } else if (spec["resourceClaims"].has_items()) {
    group.unsupported_need = "resourceClaims";
  }
  if (condition(object["status"], "PodGroupInitiallyScheduled")["status"].text() == "True") {
    group.progress = PodGroup::Progress::over;
  }
  return group;
}

}  // namespace

std::span<const Kind> pod_group_kinds() {
  using enum Kind::Provider;
  static constexpr auto alphas = std::to_array<std::string_view>({"scheduling.k8s.io/v1alpha2"});
  static constexpr std::array all{
      Kind{PodGroup::kind, "scheduling.x-k8s.io/v1alpha1", "podgroups", true, decode_pod_group, definition},
      Kind{PodGroup::kind, "scheduling.volcano.sh/v1beta1", "podgroups", true, decode_volcano_group, definition},
      Kind{.name = PodGroup::kind,
           .api_version = "scheduling.k8s.io/v1beta1",
           .resource = "podgroups",
           .namespaced = true,
           .decode_body = decode_native_group,
           .provider = definition,
           .older_versions = alphas}};
  return all;
}

}  // namespace berth::api

namespace berth::plugins {

bool PodGroups::store(const api::CustomObject& object, bool exists) {
  const auto* group = object.as<api::PodGroup>();
  if (group == nullptr) {
    return false;
  }
  using enum api::PodGroup::Project;
  const std::string key = object.meta.key();
  return set(group->project == scheduler_plugins ? key : api::qualified_group(key, group->project == kubernetes),
             exists ? std::optional(*group) : std::nullopt);
}

void PodGroups::write_statuses(BindingHandle& handle) {
  for (const auto& [key, entry] : entries_) {
    if (!entry.group) {
      continue;
    }
    if (std::optional<StatusWrite> write = status_of(cluster_, *entry.group, entry.status)) {
      statuses_.offer(entry.group->meta.uid, std::move(*write), handle);
    }
  }
  statuses_.end_round();
}

// A group's controller keeps writing its status, which is no change.
bool PodGroups::set(const std::string& key, std::optional<api::PodGroup> group) {
  Entry& entry = entries_[key];
  const bool is_new = entry.group && group ? entry.group->wishes() != group->wishes() : entry.group || group;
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
  Entry& entry = entries_[key];
  PodGroupStatus& members = entry.status;
  if (const std::int64_t size = record.shape->spec->handling->gang.size; size > 0 && !entry.group) {
    entry.is_implied = true;
    members.min_members = size;
  }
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
