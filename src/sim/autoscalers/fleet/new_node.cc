#include "sim/autoscalers/fleet/new_node.h"

#include <algorithm>

#include "api/resources.h"
#include "sim/controllers/displacement.h"

namespace berth::scaling {
namespace {

/// The matcher would answer the same, but for all nodes at once.
bool runs_on(const api::PodSpec& daemon, const api::Node& node) {
  const api::NodeRules& rules = *daemon.node_rules;
  const auto matches = [&](const api::NodeTerm& term) {
    return term != api::NodeTerm() && term.labels.matches(*node.meta.labels) &&
           term.name.matches({{"metadata.name", node.meta.name}});
  };
  const auto bars = [&](const api::Taint& taint) {
    return taint.forbids_scheduling() && !api::tolerates(*daemon.tolerations, taint);
  };
  return api::Selector(rules.selector).matches(*node.meta.labels) &&
         (rules.required.empty() || std::ranges::any_of(rules.required, matches)) &&
         std::ranges::none_of(node.taints, bars);
}

api::Node node_of(const std::string& name, const Offer& offer, const NodePool& pool) {
  const Machine& machine = *offer.machine;
  api::Labels labels = *offer.zone_labels;
  for (const api::Labels* layer : {&machine.labels, &*offer.pool_labels, &machine.later_labels}) {
    labels.fill_from(*layer);
  }
  labels[api::hostname_label] = name;
  api::Node node{.meta = {.name = name},
                 .taints = pool.taints,
                 .allocatable = machine.allocatable,
                 .cpu_capacity = machine.capacity.value_or(api::cpu, {}),
                 .memory_capacity = machine.capacity.value_or(api::memory, {})};
  if (machine.sibling) {
    const api::Node& sibling = machine.sibling->node;
    node.kubelet_version = sibling.kubelet_version;
    node.declared_features = sibling.declared_features;
    for (const auto& [key, value] : *sibling.meta.labels) {  // Storage drivers too put a node's name in a label.
      if (value == sibling.meta.name) {
        labels[key] = name;
      }
    }
  }
  node.meta.labels = Shared(std::move(labels));
  return node;
}

}  // namespace

// A pod that runs has been through the webhooks, but only the template says which nodes it is for: the controller has
// put the name of one in place of its affinity.
DaemonPods daemon_pods_in(const ClusterState& cluster) {
  DaemonPods daemons;
  for (const PodId id : cluster.all_pods()) {
    if (const api::Pod& pod = cluster.pod(id).object; pod.meta.owner->kind == api::WorkloadKind::daemon_set) {
      daemons.try_emplace(workload_of(pod.meta), pod);
    }
  }
  return daemons;
}

std::vector<api::Pod> daemons_of(const SimulatedCluster& simulated, const DaemonPods& earlier) {
  DaemonPods daemons = daemon_pods_in(simulated.state());
  daemons.insert(earlier.begin(), earlier.end());
  for (const auto& [name, manifest] : simulated.manifests().workloads()) {
    if (name.owner.kind != api::WorkloadKind::daemon_set || (daemons.contains(name) && !manifest.is_applied())) {
      continue;
    }
    if (const Result<api::Pod> pod = simulated.pod_from_template(manifest)) {
      daemons.insert_or_assign(name, *pod);
    }
  }
  std::vector<api::Pod> pods;
  pods.reserve(daemons.size());
  for (auto& [name, pod] : daemons) {
    const api::Workload* workload = simulated.manifests().find_workload(name);
    revise(pod.spec, [&](api::PodSpec& spec) {
      revise(spec.node_rules, [&](api::NodeRules& rules) {
        rules.required = workload != nullptr ? workload->pod.spec->node_rules->required : std::vector<api::NodeTerm>();
      });
    });
    pods.push_back(std::move(pod));
  }
  return pods;
}

NodeId start_node(ClusterState& cluster, const std::string& name, const Offer& offer, const NodePool& pool,
                  std::span<const api::Pod> daemons) {
  const NodeId node = cluster.set_node(node_of(name, offer, pool));
  const Sibling* sibling = offer.machine->sibling.get();
  if (sibling != nullptr && sibling->drivers) {
    api::CsiNode same = *sibling->drivers;
    same.meta = {.name = name};
    store(cluster, std::move(same));
  }
  for (const auto& extension : cluster.extensions()) {
    if (offer.machine->is_like_sibling) {
      extension->copy_node(sibling->node.meta.name, name);
    }
  }
  const auto run = [&](const api::Pod& model, const std::string& prefix) {
    api::Pod pod = fresh_copy(model, fmt::format("{}-{}", prefix, name));
    pod.node_name = name;
    if (!cluster.find_pod(pod.meta.key())) {
      cluster.add_pod(std::move(pod), 0);
    }
  };
  for (const api::Pod& daemon : daemons) {
    if (runs_on(*daemon.spec, cluster.nodes()[node])) {
      run(daemon, daemon.meta.owner->name);
    }
  }
  for (const api::Pod& pod : pool.static_pods) {
    run(pod, pod.meta.name.substr(0, pod.meta.name.rfind("-" + pod.node_name)));
  }
  return node;
}

}  // namespace berth::scaling
