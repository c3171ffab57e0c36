#include "advice/sizing/scale_down.h"

#include <algorithm>

#include "sim/controllers/displacement.h"

namespace berth::sizing {

double fullness_of(const ClusterState& cluster, NodeId node) {
  double most = 0;
  for (std::size_t position = 0; position < cluster.resources().size(); ++position) {
    if (const auto id = static_cast<ResourceId>(position);
        id == resource::cpu || id == resource::memory || resource::is_scalar(id)) {
      const ResourceColumns& columns = cluster.resources()[id];
      most = std::max(most, columns.requested_real[index(node)] / std::max(1.0, columns.allocatable_real[index(node)]));
    }
  }
  return most;
}

std::vector<NodeId> Drainer::emptiest_first() const {
  std::vector<NodeId> nodes;
  nodes.reserve(cluster_.nodes().size());
  for (const NodeId node : cluster_.nodes().present()) {
    nodes.push_back(node);
  }
  std::ranges::stable_sort(nodes, {}, [&](NodeId node) { return fullness_of(cluster_, node); });
  return nodes;
}

std::expected<std::vector<PodId>, std::string> Drainer::remove(NodeId node) {
  if (cluster_.nodes()[node].is_kept) {
    return std::unexpected("its annotation forbids scaling it down");
  }
  const auto is_replaced = [&](PodId pod) {
    const EvictionOutcome eviction_outcome = eviction_outcome_of(cluster_.pod(pod).object.meta);
    return eviction_outcome != EvictionOutcome::tied && eviction_outcome != EvictionOutcome::departing;
  };
  const auto blame = [&](PodId pod, std::string_view why) {
    return std::unexpected(fmt::format("{}: {}", cluster_.pod(pod).object.meta.key(), why));
  };
  std::vector<PodId> moved;
  std::vector<PodId> dropped;
  std::ranges::partition_copy(cluster_.pods_on(node), std::back_inserter(moved), std::back_inserter(dropped),
                              is_replaced);
  for (const PodId pod : moved) {
    if (const std::optional<std::string> spared = eviction_filter_.reason(pod, {})) {
      return blame(pod, *spared);
    }
  }
  std::ranges::stable_sort(moved, std::greater{}, [&](PodId pod) { return nominal_use(*cluster_.pod(pod).shape); });

  Transaction transaction(cluster_.journal());
  std::ranges::for_each(moved, [&](PodId pod) { replace_pod(cluster_, pod); });
  std::ranges::for_each(dropped, [&](PodId pod) { cluster_.remove_pod(pod); });
  cluster_.remove_node(std::string(cluster_.nodes().name(node)));
  for (const PodId pod : moved) {
    if (!scheduler_.place_alone(pod)) {
      return blame(pod, "its replacement would fit nowhere");
    }
  }
  transaction.commit();
  return moved;
}

}  // namespace berth::sizing
