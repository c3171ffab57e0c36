// The node groups of EKS, GKE and AKS. Their labels say which nodes belong together, and the cluster autoscaler's
// status which groups it resizes, and how far.

#include <fmt/ranges.h>

#include "sim/autoscalers/cluster_autoscaler/cluster_autoscaler.h"
#include "sim/autoscalers/cluster_autoscaler/status.h"
#include "sim/autoscalers/node_autoscaling.h"
#include "sim/simulated_cluster.h"

namespace berth::cluster_autoscaler {
namespace {

constexpr auto group_labels =
    std::to_array<std::string_view>({"eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
                                     "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "agentpool"});

struct Group {
  api::Labels::Entry label;
  std::vector<NodeId> nodes;
};

std::vector<Group> groups_among(const ClusterState& cluster, std::span<const NodeId> nodes) {
  std::map<api::Labels::Entry, std::vector<NodeId>> by_label;
  for (const NodeId node : nodes) {
    const api::Labels& labels = *cluster.nodes()[node].meta.labels;
    const auto* key = std::ranges::find_if(group_labels, [&](std::string_view one) { return labels.contains(one); });
    if (key != group_labels.end() && !labels.contains(api::node_pool_label)) {
      by_label[{std::string(*key), labels.value_or(*key, "")}].push_back(node);
    }
  }
  std::vector<Group> groups;
  groups.reserve(by_label.size());
  for (auto& [label, members] : by_label) {
    groups.push_back({.label = label, .nodes = std::move(members)});
  }
  return groups;
}

/// GKE has a group for each zone of a pool. Empty for the other clouds.
std::string zone_in(const std::string& group) {
  constexpr std::string_view before = "/zones/";
  const std::size_t start = group.find(before);
  return start == std::string::npos
             ? ""
             : group.substr(start + before.size(), group.find('/', start + before.size()) - start - before.size());
}

/// Whether the cloud's name for a group is that of this one, which has this node.
bool is_named(const Group& group, const std::string& node, const std::string& name) {
  constexpr std::size_t uuid_size = 36;
  const std::string& pool = group.label.second;
  const std::string base = name.substr(name.rfind('/') + 1);
  if (base.ends_with("-grp")) {  // gke-CLUSTER-POOL-HASH-grp has the node gke-CLUSTER-POOL-HASH-abcd, each cut short.
    const auto stem = [](const std::string& text) { return text.substr(0, text.rfind('-', text.rfind('-') - 1)); };
    return stem(base) == stem(node);
  }
  const std::string managed = fmt::format("eks-{}-", pool);
  return base == pool || (base.starts_with(managed) && base.size() == managed.size() + uuid_size) ||
         base.contains(fmt::format("-nodegroup-{}-NodeGroup", pool)) ||
         (base.starts_with(fmt::format("aks-{}-", pool)) && base.ends_with("-vmss"));
}

/// `zone` is empty for all that the group's nodes are in.
scaling::NodePool pool_of(const ClusterState& cluster, const scaling::Fleet& fleet, const Group& group,
                          const std::string& zone) {
  const auto sibling = scaling::sibling_among(cluster, group.nodes);
  std::set<std::string> zones;
  std::vector<NodeId> alike;
  for (const NodeId node : group.nodes) {
    const api::Labels& labels = *cluster.nodes()[node].meta.labels;
    zones.insert(zone.empty() ? labels.value_or(api::zone_label, "") : zone);
    if (api::instance_type_of(labels) == api::instance_type_of(*sibling->node.meta.labels)) {
      alike.push_back(node);
    }
  }
  api::Labels own{group.label};
  if (!zone.empty()) {
    own[api::zone_label] = zone;
  }
  return {.name = group.label.second,
          .claims = [members = api::Selector(own)](const api::Labels& node) { return members.matches(node); },
          .offers = offers_of(fleet,
                              {.labels = scaling::common_labels(cluster, alike),
                               .allocatable = sibling->node.allocatable,
                               .capacity = scaling::capacity_of(sibling->node),
                               .sibling = sibling,
                               .is_like_sibling = true},
                              std::vector(zones.begin(), zones.end()), std::nullopt),
          .taints = scaling::common_taints(cluster, group.nodes),
          .static_pods = sibling->static_pods,
          .cool_down = 600};
}

/// Two of GKE's pools may be cut to the same name. Then the hash in a node's name tells whose group it is.
bool is_status_of(const ClusterState& cluster, const Group& group, std::span<const Group> all,
                  const std::string& name) {
  const auto has_a_node_of = [&](const Group& one) {
    return std::ranges::any_of(one.nodes, [&](NodeId node) {
      const std::string& own = cluster.nodes().name(node);
      return name.ends_with(fmt::format("/{}-grp", own.substr(0, own.rfind('-'))));
    });
  };
  return is_named(group, cluster.nodes().name(group.nodes.front()), name) &&
         (has_a_node_of(group) || std::ranges::none_of(all, has_a_node_of));
}

/// Returns how many nodes are on their way. Some may have joined since the status was written.
std::size_t apply_status(const ClusterState& cluster, const Group& group, const GroupStatus& status,
                         scaling::NodePool& pool) {
  pool.least = status.least;
  pool.most = status.most;
  pool.is_topped_up = false;  // As without --enforce-node-group-min-size.
  if (status.is_unhealthy || status.is_backed_off) {
    pool.stopped = status.is_unhealthy ? "the cluster autoscaler finds too many nodes not ready"
                                       : "the cluster autoscaler has backed off from it, after a failure to add a node";
    return 0;
  }
  const auto present = static_cast<std::size_t>(
      std::ranges::count_if(group.nodes, [&](NodeId node) { return pool.claims(*cluster.nodes()[node].meta.labels); }));
  const std::size_t known = std::max(status.registered, present) + status.never_joined;
  return std::min(status.target - std::min(status.target, known), scaling::Fleet::most_launches);
}

std::unique_ptr<scaling::NodeAutoscaler> find_node_groups(SimulatedCluster& cluster, api::Input& input) {
  const ClusterState& state = cluster.state();
  scaling::Fleet& fleet = cluster.autoscaling().fleet();
  const Status* status = nullptr;
  for (const api::Manifest& manifest : input.manifests) {
    status = api::get_custom<Status>(manifest.object) != nullptr ? api::get_custom<Status>(manifest.object) : status;
  }
  std::vector<GroupStatus> unmatched = status != nullptr ? status->groups : std::vector<GroupStatus>();
  auto autoscaler = std::make_unique<ClusterAutoscaler>(cluster, settings_in(input));
  bool resizes_any = false;
  const std::vector<Group> groups = groups_among(state, fleet.unpooled());
  for (const Group& group : groups) {
    const std::size_t resized = std::erase_if(unmatched, [&](const GroupStatus& one) {
      if (!is_status_of(state, group, groups, one.name)) {
        return false;
      }
      scaling::NodePool pool = pool_of(state, fleet, group, zone_in(one.name));
      const std::size_t coming = apply_status(state, group, one, pool);
      if (pool.offers.size() > 1) {
        input.assumptions.insert(fmt::format(
            "The node group {:.200} gets each new node in the zone that needs it, though the cloud chooses.",
            pool.name));
      }
      autoscaler->add_pool(std::move(pool), coming);
      return true;
    });
    if (resized == 0) {
      fleet.add_pool(pool_of(state, fleet, group, ""));
    }
    resizes_any = resizes_any || resized > 0;
  }
  if ((status == nullptr || status->groups.empty()) && !groups.empty() && cluster.autoscaling().autoscalers().empty()) {
    input.assumptions.emplace(
        status == nullptr
            ? "No autoscaler resizes the node groups, since berth found no ConfigMap cluster-autoscaler-status."
            : "No autoscaler resizes the node groups, since the ConfigMap cluster-autoscaler-status names none.");
  }
  for (const GroupStatus& one : cluster.autoscaling().autoscalers().empty() ? unmatched : std::vector<GroupStatus>()) {
    input.assumptions.insert(fmt::format(
        "The node group {:.200} adds no node: none shows what it launches. Describe it with --node-pools.", one.name));
  }
  return resizes_any ? std::move(autoscaler) : nullptr;
}

}  // namespace
}  // namespace berth::cluster_autoscaler

namespace berth::scaling {

AutoscalerRegistration cluster_autoscaler_registration() {
  return {.kinds = cluster_autoscaler::status_kinds(), .make = cluster_autoscaler::find_node_groups};
}

}  // namespace berth::scaling
