#include "serve/peers/rule_scope.h"

#include <algorithm>

namespace berth::peers {
namespace {

/// Apart from the pod's own.
ShardLeases shards_in(const Selection& selection, const std::string& own_namespace) {
  ShardLeases shards;
  for (const Scope& scope : selection) {
    if (scope.namespace_selector) {
      return all_shards();  // A namespace can come to match at any moment.
    }
    for (const std::string& name : scope.namespaces) {
      shards.insert(shard_of(name));
    }
  }
  shards.erase(shard_of(own_namespace));
  return shards;
}

}  // namespace

RuleScope reach_of(const PodShape& pod, const std::vector<CrossNodeRule>& cross_node_rules,
                   std::string_view partition_label) {
  RuleScope reach;
  for (const auto& [pods, topology_key, only_repels] : cross_node_rules) {
    // One holder sees every pod in such a domain, and checks the rule for whichever of two comes second.
    if (only_repels && (topology_key == api::hostname_label || topology_key == partition_label)) {
      continue;
    }
    reach.shards.merge(shards_in(pods->selection, pod.namespace_name));
    if (!only_repels) {
      reach.relies_on.push_back(pods);
    }
  }
  // A device can serve nodes of several partitions, and claims of any namespace.
  if (!reach.shards.empty() || !pod.spec->handling->claims.empty()) {
    reach.shards.insert(shard_of(pod.namespace_name));
  }
  return reach;
}

}  // namespace berth::peers
