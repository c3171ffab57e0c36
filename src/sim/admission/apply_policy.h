#pragma once

#include "sim/admission/policy_cache.h"

namespace berth {

struct PolicyResult {
  api::Pod pod;
  std::vector<std::string> warnings;
};

/// Gives a new pod the policies that it is bound to, and what its scheduling annotations ask for. An error refuses
/// the pod. It reads nothing else, and applying it to its own result changes nothing.
/// Where there is no SchedulingPolicy at all, those annotations count only for a pod that `is_compose`.
Result<PolicyResult> apply_policy(const api::Pod& pod, const PolicyCache& cache, bool is_compose = false);

/// Refuses a change by which a pod that exists would get what apply_policy() withholds, or shed what it gave.
Result<> check_change(const api::Pod& before, const api::Pod& after, const PolicyCache& cache);

/// What a Binding does to its pod. The API server copies its labels.
struct BindingRequest {
  std::string node;
  api::Labels labels;
};

/// Whether check_assignment() could refuse it for some pod of this namespace.
bool may_refuse(const BindingRequest& assignment, const std::string& namespace_name, const PolicyCache& cache);

/// Refuses a Binding to a node that the pod could not have named in nodeName, or with a label that is berth's to set.
Result<> check_assignment(const api::Pod& pod, const BindingRequest& assignment, const PolicyCache& cache);

/// What the webhook would refuse a SchedulingPolicy for, beyond what decoding it does.
Result<> check_policy(const api::SchedulingPolicy& policy);

api::Labels without_policy_labels(api::Labels labels);

}  // namespace berth
