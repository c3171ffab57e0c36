#pragma once

#include "sim/autoscalers/estimate/topology_rules.h"

namespace berth::karpenter {

/// Karpenter takes a pod's preferences for requirements, and gives them up one by one. This is one step of that.
struct Attempt {
  api::Selector nodes;  ///< The node selector, with one term of the required affinity and at most one preferred.
  std::vector<scaling::Constraint> constraints;
  bool tolerates_soft_taints = false;  ///< Those with the effect PreferNoSchedule.
};

/// The strictest first. None for a pod that Karpenter does not provision for.
std::vector<Attempt> attempts_of(const api::PodSpec& pod, std::vector<scaling::Constraint> constraints);

/// Why Karpenter passes over such a pod. Empty if it does not.
std::string_view why_passed_over(const api::PodSpec& pod);

}  // namespace berth::karpenter
