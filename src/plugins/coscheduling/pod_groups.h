#pragma once

#include <optional>
#include <string>

#include "api/decode/kinds.h"
#include "base/string_map.h"
#include "framework/plugin.h"
#include "framework/status_writes.h"

namespace berth::api {

struct PodGroup {
  static constexpr std::string_view kind = "PodGroup";

  enum class Project : std::uint8_t { scheduler_plugins, volcano, kubernetes };
  /// As its status has it.
  enum class Progress : std::uint8_t { waiting, begun, over };

  Meta meta;
  Project project = Project::scheduler_plugins;
  std::int32_t min_members = 1;
  ResourceList min_resources;
  GangDomain domain;
  bool needs_every_member = false;  ///< It has a minimum for each task, which is kept by starting all its pods at once.
  std::string unsupported_need;
  Progress progress = Progress::waiting;

  /// All but its status.
  [[nodiscard]] auto wishes() const {
    return std::tie(meta, min_members, min_resources, domain, needs_every_member, unsupported_need);
  }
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
    bool is_implied = false;  ///< There is no object, and its pods state their number.
  };

  explicit PodGroups(ClusterState& cluster) : cluster_(cluster) {}

  /// Null if the pod names no group.
  [[nodiscard]] const Entry* find(const PodShape& pod) const {
    return pod.group.empty() ? nullptr : find_in(entries_, pod.group);
  }

  void write_statuses(BindingHandle& handle);

  bool store(const api::CustomObject& object, bool exists) override;
  void count_pod(PodId pod, int sign) override;

 private:
  /// Returns whether it has changed.
  bool set(const std::string& key, std::optional<api::PodGroup> group);
  void drop_if_empty(const std::string& key);

  ClusterState& cluster_;
  StringMap<Entry> entries_;
  StatusWrites statuses_;
};

}  // namespace berth::plugins
