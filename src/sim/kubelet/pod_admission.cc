#include "sim/kubelet/pod_admission.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/resources.h"

namespace berth {
namespace {

std::optional<StartFailure> check_resources(const ClusterState& cluster, const PodShape& pod, NodeId node) {
  for (const Demand& demand : pod.demands) {
    const std::int64_t free = cluster.resources()[demand.resource].free[index(node)] + demand.held;
    if (demand.asked > 0 && demand.asked > free) {
      const std::string name(cluster.resources().name(demand.resource));
      return StartFailure{
          .reason = "OutOf" + name,
          .message = fmt::format("it asks for {} {}, and the node has {} free", api::format_amount(name, demand.asked),
                                 name, api::format_amount(name, std::max<std::int64_t>(0, free)))};
    }
  }
  return std::nullopt;
}

std::optional<StartFailure> check_ports(const ClusterState& cluster, const PodShape& pod, NodeId node) {
  for (const api::Port& port : pod.host_ports) {
    std::int64_t users =
        -std::ranges::count_if(pod.host_ports, [&](const api::Port& own) { return collide(own, port); });
    cluster.ports().for_each_collision(port, [&](const NodeCounts& counts) { users += counts.on(node).live; });
    if (users > 0) {
      return StartFailure{.reason = "NodePorts", .message = fmt::format("host port {} is taken", port.host_port)};
    }
  }
  return std::nullopt;
}

std::optional<StartFailure> check_placement(const ClusterState& cluster, const api::PodSpec& pod, NodeId node) {
  if (!cluster.matcher().match(pod.node_rules).allowed.contains(node)) {
    return StartFailure{.reason = "NodeAffinity", .message = "the node does not match its node selector or affinity"};
  }
  for (const api::Taint& taint : cluster.nodes()[node].taints) {
    if (taint.effect == api::Effect::no_execute && !api::tolerates(*pod.tolerations, taint)) {
      return StartFailure{.reason = "TaintToleration", .message = "it does not tolerate " + taint.to_string()};
    }
  }
  return std::nullopt;
}

bool attaches_to_one_node(const Storage& storage, const api::PersistentVolumeClaim& claim) {
  const auto* volume = storage.find<api::PersistentVolume>(claim.spec.volume_name);
  if (volume == nullptr || !volume->disk || volume->traits.access_modes == 0 ||
      (volume->traits.access_modes & (api::access::read_only_many | api::access::read_write_many)) != 0) {
    return false;
  }
  const auto* driver = storage.find<api::CsiDriver>(volume->disk->driver);
  return driver == nullptr || driver->attaches;
}

}  // namespace

std::optional<StartFailure> kubelet_rejection(const ClusterState& cluster, PodId pod) {
  const PodRecord& record = cluster.pod(pod);
  const NodeId node = record.node.value();
  if (!cluster.nodes().present().contains(node)) {
    return StartFailure{.reason = "NodeNotFound", .message = "the node that it names is not in the cluster"};
  }
  const std::string& wanted = record.object.spec->containers->os;
  const std::string* os = wanted.empty() ? nullptr : cluster.nodes()[node].meta.labels->find(api::os_label);
  if (os != nullptr && *os != wanted) {
    return StartFailure{
        .reason = "PodOSNotSupported",
        .message = fmt::format("its spec.os is {0} and the node runs {1}; the scheduler does not read that field, so "
                               "add the node selector kubernetes.io/os={0}",
                               wanted, *os)};
  }
  if (record.object.node_name.empty() || record.object.meta.owner->is_node()) {
    return std::nullopt;
  }
  return check_resources(cluster, *record.shape, node)
      .or_else([&] { return check_placement(cluster, *record.object.spec, node); })
      .or_else([&] { return check_ports(cluster, *record.shape, node); });
}

std::optional<StartFailure> attach_failure(const ClusterState& cluster, PodId pod,
                                           const std::function<bool(PodId)>& is_waiting) {
  const PodRecord& record = cluster.pod(pod);
  const api::Meta& meta = record.object.meta;
  for (const api::PodVolume& volume : *record.object.spec->volumes) {
    const api::PersistentVolumeClaim* claim = cluster.storage().claim_of(meta, volume);
    const NodeCounts* users = claim != nullptr ? cluster.storage().claim_users(claim->meta.key()) : nullptr;
    if (users == nullptr || !attaches_to_one_node(cluster.storage(), *claim)) {
      continue;
    }
    const auto holds_it = [&](const PodInfo& other) {
      return other.shape->namespace_name == meta.namespace_name &&
             std::ranges::count(*other.shape->spec->volumes, claim->meta.name, &api::PodVolume::claim) > 0 &&
             !cluster.pod(other.pod).object.meta.terminating && !is_waiting(other.pod);
    };
    for (const NodeCount& user : *users) {
      const std::span<const PodInfo> others = cluster.pod_infos(user.node);
      if (const auto holder = std::ranges::find_if(others, holds_it);
          user.node != record.node && holder != others.end()) {
        return StartFailure{
            .reason = "FailedAttachVolume",
            .message = fmt::format("Multi-Attach error: the ReadWriteOnce volume of claim {} is in use by {} on {}",
                                   claim->meta.name, cluster.pod(holder->pod).object.meta.name,
                                   cluster.nodes().name(user.node))};
      }
    }
  }
  return std::nullopt;
}

}  // namespace berth
