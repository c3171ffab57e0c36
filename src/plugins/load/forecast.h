#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "plugins/load/load_store.h"

namespace berth {

/// The load of each node as it will be: its latest sample, and an estimate for each pod that the sample cannot have
/// seen. Without a fresh sample, utilisation is requests over allocatable, and the other signals are NaN.
/// A pod that has left counts until the next sample.
class Forecast {
 public:
  struct Rules {
    std::chrono::seconds max_age{180};  ///< Three of an agent's heartbeats.
    /// Samples are smoothed, so a pod is estimated until one is taken this long after its start.
    std::chrono::seconds warm_up{60};
    std::function<Use(const PodShape&)> estimate = nominal_use;
  };

  Forecast(const LoadStore& loads, Rules rules) : loads_(loads), rules_(std::move(rules)) {}

  /// Call before any of the rest, in each cycle. It costs as much as there are nodes that have changed.
  void refresh(const ClusterState& cluster);

  [[nodiscard]] Use estimate(const PodShape& pod) const { return rules_.estimate(pod); }
  /// By node, from 0 to 1.
  [[nodiscard]] std::span<const double> shares(api::Signal signal) const { return shares_[index(signal)]; }
  // A utilisation as the two amounts that it is the quotient of. Both are whole, and the size is above zero.
  [[nodiscard]] std::span<const double> used(api::Signal signal) const { return amounts_[index(signal)].used; }
  [[nodiscard]] std::span<const double> size(api::Signal signal) const { return amounts_[index(signal)].size; }
  /// The nodes that have a fresh sample of it.
  [[nodiscard]] const NodeSet& sampled(api::Signal signal) const { return sampled_[index(signal)]; }
  /// Changes when a sample goes stale. All other changes are in the blocks that ResourceTable::catch_up() gives.
  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }

  /// "cpu.utilization is 0.82 (0.7 measured, the rest estimated)".
  [[nodiscard]] std::string describe(const ClusterState& cluster, api::Signal signal, NodeId node) const;
  /// A sentence on the nodes that have no fresh sample of it. Empty if all have.
  [[nodiscard]] std::string describe_gaps(const ClusterState& cluster, api::Signal signal) const;

 private:
  struct Amounts {
    std::vector<double> used;
    std::vector<double> size;
  };

  void grow(std::size_t capacity);
  void expire(const ClusterState& cluster);
  void update(const ClusterState& cluster, NodeId node);
  [[nodiscard]] Use unseen_use(const ClusterState& cluster, NodeId node, const std::array<api::Time, 2>& taken) const;

  const LoadStore& loads_;
  Rules rules_;
  std::array<std::vector<double>, api::signal_names.size()> shares_;
  std::array<NodeSet, api::signal_names.size()> sampled_;
  std::array<Amounts, 2> amounts_;
  std::vector<std::uint64_t> revisions_;
  std::vector<api::Time> expiries_;
  api::Time next_expiry_ = api::not_yet;
  std::uint64_t seen_ = 0;
  std::uint64_t epoch_ = 0;
};

}  // namespace berth
