#pragma once

#include <cstdint>

namespace berth {

/// What about a pod or a node a refusal comes from. Code goes by this, and never by a message or a plugin's name.
enum class ReasonCode : std::uint8_t {
  other,
  node_unschedulable,
  untolerated_taint,
  node_affinity,
  host_port,
  insufficient_resource,
  volume_in_use,
  volume_location,
  topology_spread,
  pod_affinity,            ///< The pod's own affinity or anti-affinity.
  existing_anti_affinity,  ///< Another pod's.
  require_annotation,
  topology_annotation,
};

}  // namespace berth
