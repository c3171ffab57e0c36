#pragma once

#include "api/custom_workload.h"
#include "base/error.h"
#include "sim/workload_name.h"

namespace berth {

/// Of the parts that a user has named, those whose replicas change together: the one, or those that follow their custom
/// resource's scale. It is an error if that leaves none, or several that each have a count of their own.
template <typename Part>
Result<std::vector<Part*>> scaled_together(std::vector<Part*> named) {
  std::vector<Part*> scaled = named;
  std::erase_if(scaled, [&](const api::Workload* one) { return named.size() > 1 && !one->part->follows_scale; });
  const auto is_in_a_group = [](const api::Workload* one) {
    return one->part->admission_unit == api::AdmissionUnit::replica;
  };
  if (named.empty() || scaled.size() == 1 || (!scaled.empty() && std::ranges::all_of(scaled, is_in_a_group))) {
    return scaled;
  }
  const WorkloadName last = name_of(*named.back());
  return fail("{} has several groups of pods; name one, as in {}:{}", last.resource(), last.resource(),
              last.owner.part);
}

}  // namespace berth
