#pragma once

#include <map>
#include <set>

#include "api/objects.h"
#include "plugins/trust/policy.h"

namespace berth {

/// All of a cluster that applying a policy to a pod depends on.
struct PolicyCache {
  struct Node {
    Shared<api::Labels> labels;
    std::vector<api::Taint> taints;
  };

  /// It has the two classes that every cluster does.
  PolicyCache();

  /// Keeps the object if it is of one of these kinds or, with `exists` false, forgets it.
  void learn(const api::Object& object, bool exists = true);

  /// That of `own_policy` first, and then any other's. Null if there is none.
  [[nodiscard]] const api::Placement* find_placement(const std::string& name,
                                                     const api::SchedulingPolicy& own_policy) const;

  /// The exclusive policies of all the SchedulingPolicies.
  [[nodiscard]] std::vector<const api::Placement*> exclusive_placements() const;

  api::ImageTrustStore trust_store;
  std::map<std::string, api::Repository> repositories;  ///< By the object's name.
  std::map<std::string, api::PriorityClass> classes;
  std::map<std::string, Node> nodes;
};

}  // namespace berth
