#pragma once

#include <string>
#include <vector>

#include "api/pod.h"

namespace berth {

/// What a cluster's webhooks add to a pod, as far as it bears on where the pod can run.
struct Mutation {
  std::vector<api::Container> containers;
  std::vector<api::Container> resources;  ///< By a container's name, the requests and limits that it did not state.
  api::Tolerations tolerations;
  api::Labels node_selector;
  std::vector<api::NodeTerm> node_affinity;  ///< For a pod that requires none.

  /// What `stored` has and `sent` lacks.
  static Mutation between(const api::PodSpec& sent, const api::PodSpec& stored);

  [[nodiscard]] bool empty() const;
  /// Drops what this pod does not have.
  void keep_shown_by(const api::PodSpec& pod);
  /// Adds what the pod lacks, and names each thing that it added.
  std::vector<std::string> apply(api::Containers& own, api::Tolerations& tolerated, api::NodeRules& rules) const;
};

}  // namespace berth
