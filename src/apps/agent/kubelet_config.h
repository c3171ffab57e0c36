#pragma once

#include <filesystem>
#include <string>

#include "io/kube/kubeconfig.h"

namespace berth::agent {

/// The settings of a kubelet's Topology Manager.
struct KubeletConfig {
  std::string policy;
  std::string scope;
  bool prefers_closest = false;
};

/// From /configz, which has the flags and drop-ins too. `url` must be on this machine: the kubelet gets the credentials
/// of `access`, and its certificate, which on many clusters no one has signed, is not verified.
Result<KubeletConfig> ask_kubelet_config(const std::string& url, ClusterAccess access);
Result<KubeletConfig> read_kubelet_config(const std::filesystem::path& path);

}  // namespace berth::agent
