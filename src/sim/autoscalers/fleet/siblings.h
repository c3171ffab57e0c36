#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>

#include "state/cluster_state.h"

/// What the nodes that a cluster has tell about those that it will get.
namespace berth::scaling {

/// A node as the input had it, which a new one takes after.
struct Sibling {
  api::Node node;
  std::optional<api::CsiNode> drivers;
  std::vector<api::Pod> static_pods;
};

/// The youngest that is healthy, if any is. Null if there are no nodes.
std::shared_ptr<const Sibling> sibling_among(const ClusterState& cluster, std::span<const NodeId> nodes);

/// Those that all of the nodes have, other than the ones that say which node it is or where.
api::Labels common_labels(const ClusterState& cluster, std::span<const NodeId> nodes);
/// Those that all of them have, other than the ones that come and go.
std::vector<api::Taint> common_taints(const ClusterState& cluster, std::span<const NodeId> nodes);

/// The labels that a node gets for being in a zone: Kubernetes' own, and those of CSI drivers and clouds.
class Zones {
 public:
  Zones() = default;
  explicit Zones(const ClusterState& cluster);

  /// Those that have nodes, sorted.
  [[nodiscard]] std::vector<std::string> names() const;
  /// `zone` is empty in a cluster that has none.
  [[nodiscard]] api::Labels labels_of(const std::string& zone) const;

 private:
  void note_keys_in(const std::vector<api::NodeTerm>& terms);

  std::map<std::string, api::Labels> seen_;
  std::set<std::string> aliases_;  ///< The keys whose value is the zone's name.
  api::Labels region_;
};

}  // namespace berth::scaling
