#include "advice/rebalance/faults.h"

#include "scheduler/explainer.h"

#include <algorithm>

namespace berth::rebalance {
namespace {

bool names(const std::vector<std::string>& list, const api::Taint& taint) {
  return std::ranges::count(list, taint.key) + std::ranges::count(list, taint.key + "=" + taint.value) > 0;
}

bool is_under_affinity(const PodShape& shape) {
  const auto repels = [](const HeldTerm& term) { return term.weight == 0 && term.repels && !term.holders.empty(); };
  return std::ranges::any_of(*shape.spec->pod_terms, &api::PodTerm::required) ||
         std::ranges::any_of(shape.selected_by, [&](const SelectorCounts* selector_counts) {
           return std::ranges::any_of(selector_counts->held, repels);
         });
}

std::optional<std::string> affinity_fault(ClusterState& cluster, Scheduler& scheduler, PodId id) {
  const std::optional<NodeId> node = cluster.pod(id).node;
  if (!node || !is_under_affinity(*cluster.pod(id).shape)) {
    return std::nullopt;
  }
  const Transaction undone(cluster.journal());
  cluster.unplace(id);
  for (const Refusal& refusal : Explainer(scheduler).refusals(id, *node)) {
    if (refusal.code == ReasonCode::pod_affinity || refusal.code == ReasonCode::existing_anti_affinity) {
      return refusal.detail;
    }
  }
  return std::nullopt;
}

/// Adds those of the term's holders that share the pod's domain, unless others like the pod are there too.
void add_dependants(const ClusterState& cluster, PodId id, const HeldTerm& term, std::set<PodId>& dependants) {
  const Topology& topology = cluster.nodes().topology(term.topology_key);
  const std::optional<Domain> origin = topology.domain_of(cluster.pod(id).node.value());
  const auto is_near = [&](const NodeCount& count) { return origin && topology.domain_of(count.node) == origin; };
  std::int32_t twins = -1;
  for (const NodeCount& count : cluster.pod(id).shape->placed) {
    twins += is_near(count) ? count.live : 0;
  }
  if (twins >= 2) {
    return;  // One of them would do for any other pod, and they do for each other.
  }
  const auto holds = [&](const PodShape::Term& own) { return &own.held() == &term; };
  for (const NodeCount& count : term.holders) {
    for (const PodInfo& other : is_near(count) ? cluster.pod_infos(count.node) : std::span<const PodInfo>()) {
      if (other.pod != id && std::ranges::any_of(other.shape->terms, holds)) {
        dependants.insert(other.pod);
      }
    }
  }
}

/// The pods around `id` whose required affinity selects it, by the key of the domain that they share.
std::map<std::string, std::set<PodId>> dependants_of(const ClusterState& cluster, PodId id) {
  std::map<std::string, std::set<PodId>> dependants;
  for (const SelectorCounts* selector_counts : cluster.pod(id).shape->selected_by) {
    for (const HeldTerm& term : selector_counts->held) {
      if (term.weight == 0 && !term.repels) {
        add_dependants(cluster, id, term, dependants[term.topology_key]);
      }
    }
  }
  std::erase_if(dependants, [](const auto& entry) { return entry.second.empty(); });
  return dependants;
}

}  // namespace

const api::Taint* offending_taint(const api::Node& node, const api::PodSpec& pod, const Strategy& strategy) {
  const auto found = std::ranges::find_if(node.taints, [&](const api::Taint& taint) {
    return (taint.forbids_scheduling() || strategy.mends_soft) &&
           (strategy.taints.empty() ? !taint.is_condition() : names(strategy.taints, taint)) &&
           !names(strategy.excluded_taints, taint) && !api::tolerates(*pod.tolerations, taint);
  });
  return found != node.taints.end() ? &*found : nullptr;
}

std::optional<std::string> fault_of(ClusterState& cluster, Scheduler& scheduler, PodId id, const Strategy& strategy) {
  const PodRecord& pod = cluster.pod(id);
  if (!pod.node || !cluster.nodes().present().contains(*pod.node) || pod.object.meta.terminating ||
      pod.object.meta.owner->ties_to_node()) {
    return std::nullopt;
  }
  const api::PodSpec& spec = *pod.shape->spec;
  if (strategy.goal == Goal::taints) {
    const api::Taint* taint = offending_taint(cluster.nodes()[*pod.node], spec, strategy);
    return taint != nullptr ? std::optional("it does not tolerate " + taint->to_string()) : std::nullopt;
  }
  if (strategy.goal == Goal::node_affinity) {
    return cluster.matcher().match(spec.node_rules).allowed.contains(*pod.node)
               ? std::nullopt
               : std::optional<std::string>("its node does not match its selector or affinity");
  }
  return affinity_fault(cluster, scheduler, id);
}

NodeSet leash_of(ClusterState& cluster, Scheduler& scheduler, PodId id) {
  NodeSet allowed = cluster.nodes().present();
  const NodeId origin = cluster.pod(id).node.value();
  for (auto& [key, pods] : dependants_of(cluster, id)) {
    const auto is_at_fault = [&](PodId pod) { return affinity_fault(cluster, scheduler, pod).has_value(); };
    std::erase_if(pods, is_at_fault);
    const Transaction undone(cluster.journal());
    cluster.unplace(id);
    if (std::ranges::any_of(pods, is_at_fault)) {
      const Topology& topology = cluster.nodes().topology(key);
      NodeSet near(allowed.capacity());
      near |= topology.nodes_in(topology.domain_of(origin).value_or(Domain{}));
      allowed &= near;
    }
  }
  return allowed;
}

}  // namespace berth::rebalance
