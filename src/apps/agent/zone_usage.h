#pragma once

#include "apps/agent/exposition.h"
#include "apps/agent/kubelet_config.h"
#include "apps/agent/pod_resources.h"

namespace berth::agent {

/// What one NUMA node has of the resources that the kubelet ties to such nodes. CPUs are whole here.
struct ZoneUsage {
  struct Amounts {
    std::int64_t capacity = 0;
    std::int64_t allocatable = 0;
    std::int64_t available = 0;
  };

  std::map<std::string, Amounts> resources;
  std::set<NumaNodes> memory_groups;  ///< The sets of nodes over which containers have memory, and which include this.
};

/// All that is known of a node's pods and hardware at one moment.
struct NodeFacts {
  const Machine& machine;
  const KubeletConfig& config;
  const PodResources& resources;
  const std::map<std::string, PodNames>& pods;
  Cpus shared_pool;  ///< The CPUs of the containers that have none of their own. Empty if that is not known.
};

/// By NUMA node. The kubelet does not tell what it keeps for init containers, so that is estimated.
std::map<unsigned, ZoneUsage> reckon_usage(const NodeFacts& facts);

}  // namespace berth::agent
