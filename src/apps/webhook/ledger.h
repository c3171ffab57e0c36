#pragma once

#include "base/error.h"
#include "plugins/trust/policy.h"

/// The record of pushes: one Repository object for each repository.
namespace berth::webhook {

class PolicyInformer;

inline constexpr std::size_t most_pushes = 1000;

struct Delivery {
  std::string repository;  ///< "owner/name", in lower case.
  bool is_private = false;
  api::Push push;
};

std::string object_name(const std::string& repository);

/// Deliveries that are repeated or out of order leave the same record. When it is full, each of the repository's
/// bindings keeps an equal share of its newest pushes, so that busy branches cannot push production's commit out.
void enter(const Delivery& delivery, const api::SchedulingPolicies& policies, api::Repository& repository);

/// Enters it in the cluster. False if it was there already.
Result<bool> record(const Delivery& delivery, PolicyInformer& cache);

}  // namespace berth::webhook
