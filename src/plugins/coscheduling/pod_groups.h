#pragma once

#include <optional>
#include <string>

#include "api/decode/kinds.h"
#include "base/string_map.h"
#include "framework/plugin.h"

namespace berth::api {

struct PodGroup {
  static constexpr std::string_view kind = "PodGroup";

  Meta meta;
  std::int32_t min_members = 1;
  ResourceList min_resources;

  bool operator==(const PodGroup&) const = default;
};

std::span<const Kind> pod_group_kinds();

}  // namespace berth::api

namespace berth::plugins {

/// Each PodGroup, and the pods that name it, by "namespace/name". Either may come first.
class PodGroups final : public StateExtension {
 public:
  struct Entry {
    std::optional<api::PodGroup> group;
    PodGroupStatus status;
  };

  explicit PodGroups(ClusterState& cluster) : cluster_(cluster) {}

  /// Null if the pod names no group.
  [[nodiscard]] const Entry* find(const PodShape& pod) const {
    return pod.group.empty() ? nullptr : find_in(entries_, pod.group);
  }

  bool store(const api::CustomObject& object, bool exists) override;
  void count_pod(PodId pod, int sign) override;

 private:
  /// Returns whether it has changed.
  bool set(const std::string& key, std::optional<api::PodGroup> group);
  void drop_if_empty(const std::string& key);

  ClusterState& cluster_;
  StringMap<Entry> entries_;
};

}  // namespace berth::plugins
