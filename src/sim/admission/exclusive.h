#pragma once

#include <span>

#include "sim/admission/policy_cache.h"

namespace berth {

/// What a pod has that an exclusive policy might keep for its own.
struct PoolAccess {
  api::Tolerations tolerations;
  std::string priority_class;
  api::Labels node_selector;
  std::string node_name;
  bool is_placed = false;  ///< It is on that node already, and runs nothing new there.
};

/// `granted` are the pod's own policies, whose tolerations, class and nodes it may have.
Result<> check_exclusive(const PoolAccess& pod, std::span<const api::Placement* const> granted,
                         const PolicyCache& cache);

/// The exclusive policies that a binding names, or to whose pools it leads through another policy.
std::vector<const api::Placement*> opened_by(const api::RepositoryBinding& binding,
                                             const api::SchedulingPolicy& own_policy, const PolicyCache& cache);

/// Whether the node is in an exclusive pool or, being unknown, may turn out to be.
bool may_be_reserved(const std::string& node, const PolicyCache& cache);

/// The required node affinity that keeps a pod out of the exclusive pools that have no taint to do so. Without it a
/// scheduler would choose their nodes, and have each Binding refused.
std::vector<api::NodeTerm> terms_to_stay_out(const api::Pod& pod, std::span<const api::Placement* const> granted,
                                             const PolicyCache& cache);

}  // namespace berth
