#pragma once

#include <span>

#include "sim/admission/policy_cache.h"

namespace berth {

/// The commit that a pod runs, and the binding that it comes under.
struct Provenance {
  const api::SchedulingPolicy* policy = nullptr;  ///< Null, as is the binding, for a pod that comes under none.
  const api::RepositoryBinding* binding = nullptr;
  std::string commit;
  std::vector<const api::Placement*> exclusive;  ///< The exclusive policies that the binding opens.
  std::vector<std::string> doubts;   ///< Why an image that some binding names has not brought the pod under it.
  std::set<std::string> unrecorded;  ///< The repositories in which a newer record might have the commit.

  /// One of `wanted` that is not among `exclusive`, or null.
  [[nodiscard]] const api::Placement* first_missing(std::span<const api::Placement* const> wanted) const;
};

/// It goes by the pod's namespace and its images, and by nothing else that it says.
Provenance trace(const api::Pod& pod, const PolicyCache& cache);

}  // namespace berth
