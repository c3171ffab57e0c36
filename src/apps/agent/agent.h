#pragma once

#include <stop_token>
#include <string>

#include "apps/agent/pacer.h"
#include "io/http/http_server.h"
#include "io/kube/kubeconfig.h"

namespace berth::agent {

struct Settings {
  std::string node;
  std::string node_id;  ///< For the metrics. Empty for the node's name.
  std::string role;     ///< Likewise. Empty for what the node's labels say.
  Roots roots;
  bool reports_topology = false;
  std::filesystem::path kubelet_root = "/var/lib/kubelet";
  std::filesystem::path kubelet_config;  ///< Empty to ask the kubelet.
  bool enforces_cache_ways = false;
  Seconds interval{5};
  Pace pace;
  Listener listener{.port = 10261, .port_flag = "--metrics-port"};  ///< Port zero for none.
  std::vector<std::string> open_paths{"/healthz", "/readyz"};  ///< For others the API server is asked about the caller.
};

/// Measures the node and publishes its load until it is told to stop.
/// Errors are those of starting; once running, it waits out whatever the API server does.
Result<> run(const Settings& settings, const ClusterAccess& access, const std::stop_token& stop);

/// Deletes the NodeResourceTopologies that agents have published.
Result<> remove_topologies(const ClusterAccess& access);

}  // namespace berth::agent
