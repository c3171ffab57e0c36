#pragma once

#include <span>

#include "api/decode/kinds.h"

namespace berth::cluster_autoscaler {

struct GroupStatus {
  std::string name;  ///< The cloud's: an Auto Scaling group, an instance group's URL, or a scale set.
  std::size_t least = 0;
  std::size_t most = 0;
  std::size_t target = 0;
  std::size_t registered = 0;
  std::size_t never_joined = 0;
  bool is_backed_off = false;
  bool is_unhealthy = false;  ///< It, or the whole cluster.
};

/// The ConfigMap cluster-autoscaler-status.
struct Status {
  static constexpr std::string_view kind = "ConfigMap";

  api::Meta meta;
  std::vector<GroupStatus> groups;
};

std::span<const api::Kind> status_kinds();

}  // namespace berth::cluster_autoscaler
