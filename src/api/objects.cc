#include "api/objects.h"

#include <array>

namespace berth::api {

const Meta& meta_of(const Object& object) {
  return std::visit([](const auto& typed) -> const Meta& { return typed.meta; }, object);
}

std::string_view kind_name(WorkloadKind kind) {
  static constexpr std::array<std::string_view, 8> names{
      "", "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job", "CronJob"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string_view kind_name(const Object& object) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"Pod", "Node", "Namespace", "Service", "PriorityClass", "RuntimeClass", "LimitRange", "ResourceQuota",
       "PodDisruptionBudget", "PersistentVolumeClaim", "PersistentVolume", "StorageClass", "CSINode", "CSIDriver",
       "CSIStorageCapacity", "VolumeAttachment"});
  static_assert(names.size() + 2 == std::variant_size_v<Object>);
  if (const auto* custom = std::get_if<CustomObject>(&object)) {
    return custom->kind;
  }
  const auto* workload = std::get_if<Workload>(&object);
  if (workload != nullptr && workload->part) {
    return workload->meta.part_of->kind_name;
  }
  return workload != nullptr ? kind_name(workload->kind) : names.at(object.index());
}

Owner owner_reference(WorkloadKind kind, std::string name) {
  return {.kind = kind, .kind_name = std::string(kind_name(kind)), .name = std::move(name)};
}

}  // namespace berth::api
