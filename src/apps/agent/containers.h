#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace berth::agent {

struct ContainerGroup {
  std::filesystem::path folder;
  std::string id;
  std::string pod_uid;  ///< Empty for a container that Kubernetes does not run.
};

/// The containers of a cgroup v2 tree, under the systemd or the cgroupfs driver of containerd, Docker or CRI-O.
std::vector<ContainerGroup> find_containers(const std::filesystem::path& root);

}  // namespace berth::agent
