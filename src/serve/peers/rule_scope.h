#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "framework/filter_plugin.h"
#include "serve/peers/shard_lease.h"

namespace berth::peers {

/// How far a pod's hard rules reach, beyond what the holder of its node checks again.
struct RuleScope {
  /// The namespace shards that the holder of the global lease needs, to decide it. Empty if its own namespace shard
  /// will do.
  ShardLeases shards;
  /// Pods that it may need to be where they are thought to be. It waits while one of those is only proposed.
  std::vector<std::shared_ptr<const SelectorCounts>> relies_on;
};

RuleScope reach_of(const PodShape& pod, const std::vector<CrossNodeRule>& cross_node_rules,
                   std::string_view partition_label);

}  // namespace berth::peers
