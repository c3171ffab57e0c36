#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "apps/agent/machine.h"

namespace berth::agent {

struct ContainerGroup {
  std::filesystem::path folder;
  std::string id;
  std::string pod_uid;  ///< Empty for a container that Kubernetes does not run.
};

/// The containers of a cgroup v2 tree, under the systemd or the cgroupfs driver of containerd, Docker or CRI-O.
std::vector<ContainerGroup> find_containers(const std::filesystem::path& root);

// crun keeps a container's processes in a cgroup below its own, and a container may make more. These two look there
// too.
Cpus cpus_of(const std::filesystem::path& cgroup);
std::vector<std::string> threads_of(const std::filesystem::path& cgroup);

}  // namespace berth::agent
