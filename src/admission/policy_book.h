#pragma once

#include <map>
#include <set>

#include "api/objects.h"

namespace berth {

/// All of a cluster that applying a policy to a pod depends on.
struct PolicyBook {
  struct Node {
    Shared<api::Labels> labels;
    std::vector<api::Taint> taints;
  };

  /// It has the two classes that every cluster does.
  PolicyBook();

  /// Keeps the object if it is of one of these kinds or, with `exists` false, forgets it.
  void learn(const api::Object& object, bool exists = true);

  /// That of `home` first, and then any other's. Null if there is none.
  [[nodiscard]] const api::Placement* find_placement(const std::string& name, const api::SchedulingPolicy& home) const;

  /// The exclusive policies of all the SchedulingPolicies.
  [[nodiscard]] std::vector<const api::Placement*> exclusive_placements() const;

  api::Dossier dossier;
  std::map<std::string, api::Repository> repositories;  ///< By the object's name.
  std::map<std::string, api::PriorityClass> classes;
  std::map<std::string, Node> nodes;
};

}  // namespace berth
