#pragma once

#include <absl/container/flat_hash_set.h>

#include "sim/autoscalers/estimate/spare_room.h"
#include "sim/autoscalers/fleet/allowance.h"
#include "sim/autoscalers/karpenter/objects.h"
#include "sim/autoscalers/karpenter/preferences.h"
#include "sim/simulated_cluster.h"

namespace berth::karpenter {

/// A NodePool with its place in the Fleet.
struct ManagedPool {
  NodePool spec;
  std::size_t position = 0;
};

/// A node that is yet to be launched. Each pod that it is given narrows the offers that it can be.
struct Claim {
  const ManagedPool* pool = nullptr;
  std::vector<scaling::OfferId> options;  ///< The cheapest first.
  scaling::Load load;
  std::vector<PodId> pods;
  std::int32_t host = 0;
};

/// The requirement whose minValues these offers do not meet. Null if there is none.
const Requirement* unmet_min_values(const scaling::Offers& offers, const NodePool& pool,
                                    std::span<const scaling::OfferId> options);

/// Karpenter's scheduler. It takes the largest pods first, and tries each on the nodes that there are, then on the
/// claims that it has made, and then on a new claim of each pool. It changes nothing.
class Provisioner {
 public:
  /// `pools` are by weight. Of the cluster's nodes, only `nodes` take pods.
  Provisioner(SimulatedCluster& cluster, std::span<const ManagedPool> pools, std::span<const PodId> pods,
              NodeSet nodes);

  /// Returns the pods that it has found no place for.
  std::vector<PodId> solve();
  [[nodiscard]] std::vector<Claim>& claims() { return claims_; }
  /// For each claim, what the cloud would launch.
  [[nodiscard]] std::vector<scaling::Launch> launches() const;

 private:
  /// An Attempt, with the offers and the nodes that it leaves.
  struct Step {
    std::vector<scaling::Constraint> constraints;
    scaling::OfferSet offers;
    std::vector<NodeId> nodes;
    absl::flat_hash_set<std::int32_t> full;  ///< The hosts of the claims that have no offer left with room for it.
  };

  [[nodiscard]] std::vector<Step> steps_of(std::size_t batch) const;
  bool place(std::size_t batch, PodId pod);
  bool join_claim(std::size_t batch, Step& step, PodId pod);
  bool open_claim(std::size_t batch, Step& step, PodId pod);
  /// If the pod can join the claim, it does.
  bool try_claim(Claim& claim, std::size_t batch, Step& step, PodId pod);
  void keep_admitted(const scaling::Constraint& constraint);
  void record(const Claim& claim, std::size_t batch) const;

  SimulatedCluster& cluster_;
  const scaling::Fleet& fleet_;
  const scaling::Offers& offers_;
  std::span<const ManagedPool> pools_;
  NodeSet nodes_;
  scaling::OfferSet launchable_;
  std::vector<scaling::Batch> batches_;
  scaling::TopologyRules rules_;
  scaling::SpareRoom spare_;
  std::vector<std::vector<Step>> steps_;        ///< By batch.
  std::vector<scaling::Allowance> allowances_;  ///< By pool.
  std::vector<Claim> claims_;                   ///< Those with the fewest pods first.
  std::vector<scaling::OfferId> kept_;          ///< The options of the claim that is being tried.
};

}  // namespace berth::karpenter
