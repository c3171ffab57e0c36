#pragma once

#include "sim/admission/policy_cache.h"

namespace berth {

/// The class for the priority "high" where no policy says otherwise. It is the template's.
inline const api::PriorityClass usual_high_class{.meta = {.name = "high-priority"}, .value = 1'000'000};

/// What a pod's scheduling annotations ask for. An error if one cannot be read, or if a policy does not allow it.
Result<api::Placement> placement_of_hints(const api::Pod& pod, const PolicyCache& cache);

/// The terms of which a node must meet one to meet one of `some` and one of `others`. Either may be empty, for none.
std::vector<api::NodeTerm> both_of(const std::vector<api::NodeTerm>& some, const std::vector<api::NodeTerm>& others);

}  // namespace berth
