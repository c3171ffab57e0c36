#pragma once

#include <span>

#include "admission/policy_book.h"

namespace berth {

/// What a pod has that an exclusive policy might keep for its own.
struct Pretensions {
  api::Tolerations tolerations;
  std::string priority_class;
  api::Labels node_selector;
  std::string node_name;
  bool is_placed = false;  ///< It is on that node already, and does not ask for it.
};

/// `granted` are the pod's own policies, whose tolerations, class and nodes it may have.
Result<> check_exclusive(const Pretensions& pod, std::span<const api::Placement* const> granted,
                         const PolicyBook& book);

}  // namespace berth
