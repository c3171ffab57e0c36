#pragma once

#include <map>
#include <set>

#include "api/custom_workload.h"
#include "state/cluster_state.h"

namespace berth {

/// What sets one pod of a custom resource's part apart from the others.
struct Member {
  std::string name;
  api::Labels labels;
  api::Owner owner;
};

/// Requires a part with a pattern for names. Ordinals count through the members of each replica in turn.
Member member_at(const api::Workload& part, std::int64_t ordinal);

/// Which ordinals a part's pods have. A pod that is replaced hands on its own, and so its claims.
class MemberRoll {
 public:
  /// Pods whose names have a random suffix get none.
  void adopt(const ClusterState& cluster, const api::Workload& part, const std::vector<PodId>& pods);
  void forget(PodId pod);

  /// The lowest that was handed on, or else the lowest whose name no pod has.
  [[nodiscard]] std::int64_t next(const ClusterState& cluster, const api::Workload& part);
  void assign(PodId pod, std::int64_t ordinal);
  /// With the highest ordinals last, as operators give them up first.
  [[nodiscard]] std::vector<PodId> in_order(std::vector<PodId> pods) const;

 private:
  std::map<PodId, std::int64_t> ordinals_;
  std::set<std::int64_t> handed_on_;
  std::int64_t next_ = 0;
};

}  // namespace berth
