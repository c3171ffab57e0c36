#pragma once

#include <map>
#include <string>
#include <vector>

#include "apps/agent/containers.h"
#include "plugins/load/node_load.h"

namespace berth::agent {

struct PodNames {
  std::string namespace_name;
  std::string name;
  std::map<std::string, std::string> containers;  ///< By id.
  bool is_finished = false;
  bool is_starting = false;  ///< Its init containers may not have ended.
  std::int64_t cache_ways = 0;
  /// The most that it holds, of what a kubelet ties to NUMA nodes, while an init container runs.
  api::ResourceList init_peak;
};

/// What the metrics' labels say.
struct Names {
  std::string node_id;
  std::string role;
  std::map<std::string, PodNames> pods;  ///< By the uid in their cgroups' names.
};

/// The node's signals and each container's counters as they are now, in Prometheus' text format.
std::string render_metrics(const Names& names, const api::Signals& signals,
                           const std::vector<ContainerGroup>& containers);

}  // namespace berth::agent
