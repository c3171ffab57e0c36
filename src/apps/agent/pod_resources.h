#pragma once

#include <filesystem>

#include "apps/agent/machine.h"

namespace berth::agent {

using NumaNodes = std::set<unsigned>;

/// What the kubelet's managers have given to one pod's containers, or all that they have to give.
struct Holdings {
  struct Memory {
    std::string resource;
    std::int64_t bytes = 0;
    NumaNodes nodes;

    bool operator==(const Memory&) const = default;
  };

  Cpus cpus;
  std::vector<Memory> memory;
  /// By resource and id, the first NUMA node of each device that has any.
  std::map<std::string, std::map<std::string, unsigned>> devices;

  bool operator==(const Holdings&) const = default;
};

struct PodResources {
  Holdings allocatable;
  /// By namespace/name. Init containers are left out. Before 1.34, pods that have ended are not.
  std::map<std::string, Holdings> pods;
};

/// Asks the kubelet's podresources API.
Result<PodResources> ask_pod_resources(const std::filesystem::path& socket);

}  // namespace berth::agent
