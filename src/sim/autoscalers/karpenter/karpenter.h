#pragma once

#include "sim/autoscalers/karpenter/cloud.h"
#include "sim/autoscalers/karpenter/provisioner.h"
#include "sim/autoscalers/node_autoscaler.h"

namespace berth::karpenter {

/// Karpenter, with its default settings.
class Karpenter final : public scaling::NodeAutoscaler {
 public:
  Karpenter(SimulatedCluster& cluster, api::Input& input, std::vector<NodePool> pools);

  /// Null if the cluster has no NodePool.
  static Karpenter* of(SimulatedCluster& cluster);

  [[nodiscard]] std::string_view name() const override { return "Karpenter"; }
  std::vector<scaling::Launch> under_way() override;
  std::vector<scaling::Launch> scale_up(std::span<const PodId> pending) override;
  std::optional<scaling::NoScaleUp> why_not(PodId pod, std::size_t pool) override;
  std::vector<NodeId> candidates() override;
  std::vector<scaling::Obstacle> obstacles(NodeId node) override;
  std::expected<scaling::Removal, scaling::Obstacle> remove(NodeId node, bool may_replace) override;
  std::optional<scaling::Removal> merge(std::span<const NodeId> candidates) override;
  std::vector<std::string> delays(NodeId node) override;

  /// By weight.
  [[nodiscard]] const std::vector<ManagedPool>& pools() const { return pools_; }
  /// Takes the place of the NodePool of its name.
  void update(NodePool pool);
  /// Replaces the nodes that no longer meet their pool's requirements, and that it may disrupt. Returns whether it has
  /// found new ones for all their pods.
  bool replace_drifted();

 private:
  [[nodiscard]] const ManagedPool& pool_at(std::size_t position) const;
  [[nodiscard]] const ManagedPool& pool_of(NodeId node) const;
  [[nodiscard]] bool has_drifted(NodeId node) const;
  /// How many of its nodes may go at once, for this reason.
  [[nodiscard]] std::int64_t allowed_disruptions(const ManagedPool& pool, std::string_view reason) const;
  void add_pool_obstacles(NodeId node, std::vector<scaling::Obstacle>& found);
  void finish_starting(const NodeClaim& claim);
  [[nodiscard]] std::optional<scaling::Offer> offer_for(const NodeClaim& claim) const;

  SimulatedCluster& cluster_;
  scaling::Fleet& fleet_;
  Cloud cloud_;
  std::vector<ManagedPool> pools_;
  std::vector<NodeClaim> claims_;
};

}  // namespace berth::karpenter
