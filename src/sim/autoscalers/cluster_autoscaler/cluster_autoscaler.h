#pragma once

#include "sim/autoscalers/cluster_autoscaler/estimator.h"
#include "sim/autoscalers/node_autoscaler.h"

namespace berth::cluster_autoscaler {

/// Resizes pools whose nodes are all alike.
class ClusterAutoscaler final : public scaling::NodeAutoscaler {
 public:
  ClusterAutoscaler(SimulatedCluster& cluster, Settings settings);

  /// `coming` is how many nodes it has asked for that have yet to join.
  void add_pool(scaling::NodePool pool, std::size_t coming = 0);

  [[nodiscard]] std::string_view name() const override {
    return settings_.is_from_file ? "The autoscaler" : "The cluster autoscaler";
  }
  std::vector<scaling::Launch> under_way() override;
  std::vector<scaling::Launch> scale_up(std::span<const PodId> pending) override;
  std::optional<scaling::NoScaleUp> why_not(PodId pod, std::size_t pool) override;
  std::vector<NodeId> candidates() override;
  std::vector<scaling::Obstacle> obstacles(NodeId node) override;
  std::expected<scaling::Removal, scaling::Obstacle> remove(NodeId node, bool may_replace) override;
  std::vector<std::string> delays(NodeId node) override;

 private:
  [[nodiscard]] bool has_halted() const;
  /// What keeps it from adding a node of this offer. Empty if nothing does.
  [[nodiscard]] std::string limit_on(const scaling::Offer& offer) const;
  [[nodiscard]] bool is_expendable(PodId pod) const;

  SimulatedCluster& cluster_;
  scaling::Fleet& fleet_;
  Settings settings_;
  std::vector<std::size_t> pools_;
  std::map<std::size_t, std::size_t> coming_;  ///< By pool.
};

/// One offer of the machine for each zone.
std::vector<scaling::Offer> offers_of(const scaling::Fleet& fleet, scaling::Machine machine,
                                      std::span<const std::string> zones, std::optional<double> price);

}  // namespace berth::cluster_autoscaler
