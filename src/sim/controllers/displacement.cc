#include "sim/controllers/displacement.h"

#include <fmt/format.h>

#include "sim/controllers/claims.h"

namespace berth {

EvictionOutcome eviction_outcome_of(const api::Meta& pod) {
  if (pod.terminating) {
    return EvictionOutcome::departing;
  }
  if (!pod.owner) {
    return EvictionOutcome::lost;
  }
  return pod.owner->ties_to_node() ? EvictionOutcome::tied : EvictionOutcome::replaced;
}

std::optional<NodeId> node_of_daemon(const ClusterState& cluster, PodId pod) {
  const PodRecord& record = cluster.pod(pod);
  const std::vector<api::NodeTerm>& terms = record.shape->spec->node_rules->required;
  if (record.node || terms.empty() || terms.front().name.empty()) {
    return record.node;
  }
  return cluster.nodes().find(terms.front().name.requirements().front().values.front());
}

api::Pod fresh_copy(api::Pod pod, std::string name) {
  if (const std::string pinned = pod.spec->handling->gang.pinned_label; !pinned.empty()) {
    revise(pod.spec, [&](api::PodSpec& spec) {
      revise(spec.node_rules, [&](api::NodeRules& rules) { rules.selector.erase(pinned); });
      revise(spec.handling, [](api::SchedulingSpec& handling) { handling.gang.pinned_label.clear(); });
    });
  }
  return {.meta = {.name = std::move(name),
                   .namespace_name = std::move(pod.meta.namespace_name),
                   .labels = std::move(pod.meta.labels),
                   .owner = std::move(pod.meta.owner),
                   .part_of = std::move(pod.meta.part_of)},
          .spec = std::move(pod.spec),
          .eviction_blockers = pod.eviction_blockers};
}

void replace_pod(ClusterState& cluster, PodId pod) {
  const api::Pod& object = cluster.pod(pod).object;
  replace_pod(cluster, pod, fresh_copy(object, object.meta.name));
}

void replace_pod(ClusterState& cluster, PodId pod, api::Pod successor) {
  const api::Pod& object = cluster.pod(pod).object;
  if (const std::optional<NodeId> node = cluster.pod(pod).node) {
    release_claims(cluster, object);
    if (object.meta.owner->ties_to_node()) {
      revise(successor.spec, [&](api::PodSpec& spec) {
        revise(spec.node_rules,
               [&](api::NodeRules& rules) { rules.required = {only_on(cluster.nodes().name(*node))}; });
      });
    }
  }
  cluster.unplace(pod);
  cluster.update_pod(pod, std::move(successor));
  apply_ephemeral_claims(cluster, object);
}

api::Pod stand_in_for(const ClusterState& cluster, PodId pod) {
  const PodRecord& record = cluster.pod(pod);
  api::Pod copy = record.object;
  while (cluster.find_pod(copy.meta.key())) {
    copy.meta.name += "-terminating";
  }
  copy.meta.uid.clear();
  copy.node_name = cluster.nodes().name(record.node.value());
  if (!copy.spec->volumes->empty() || !copy.spec->handling->claims.empty()) {
    revise(copy.spec, [](api::PodSpec& spec) {
      spec.volumes = {};
      revise(spec.handling, [](api::SchedulingSpec& handling) { handling.claims.clear(); });
    });
  }
  return copy;
}

std::string name_for_copy(const ClusterState& cluster, const std::string& node, std::int64_t number) {
  for (;; ++number) {
    if (std::string name = fmt::format("{}-copy-{}", node, number); !cluster.nodes().find(name)) {
      return name;
    }
  }
}

NodeId copy_node(ClusterState& cluster, NodeId model, const std::string& name) {
  const api::Node& original = cluster.nodes()[model];
  const std::string model_name = original.meta.name;
  api::Node copy{.meta = {.name = name},
                 .taints = original.taints,
                 .allocatable = original.allocatable,
                 .cpu_capacity = original.cpu_capacity,
                 .memory_capacity = original.memory_capacity,
                 .kubelet_version = original.kubelet_version,
                 .declared_features = original.declared_features};
  std::erase_if(copy.taints, [](const api::Taint& taint) { return taint.is_condition(); });
  api::Labels labels;
  for (const auto& [key, value] : *original.meta.labels) {  // Storage drivers too put a node's name in a label.
    labels[key] = key == api::hostname_label || value == model_name ? name : value;
  }
  copy.meta.labels = Shared(std::move(labels));
  const NodeId added = cluster.set_node(std::move(copy));

  if (const auto* drivers = cluster.storage().find<api::CsiNode>(model_name)) {
    api::CsiNode same = *drivers;
    same.meta = {.name = name};
    store(cluster, std::move(same));
  }
  for (const auto& extension : cluster.extensions()) {
    extension->copy_node(model_name, name);
  }
  for (const PodId id : cluster.pods_on(model)) {
    const PodRecord& pod = cluster.pod(id);
    if (eviction_outcome_of(pod.object.meta) != EvictionOutcome::tied) {
      continue;
    }
    api::Pod twin = fresh_copy(pod.object, fmt::format("{}-{}", pod.object.meta.owner->name, name));
    twin.node_name = name;
    while (cluster.find_pod(twin.meta.key())) {
      twin.meta.name += "-1";
    }
    for (const auto& extension : cluster.extensions()) {
      extension->copy_pod(pod.object, twin);
    }
    cluster.add_pod(std::move(twin), pod.arrival);
  }
  return added;
}

}  // namespace berth
