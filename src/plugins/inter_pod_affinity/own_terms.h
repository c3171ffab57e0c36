#pragma once

#include <memory>
#include <vector>

#include "base/slot_cache.h"
#include "framework/plugin.h"

namespace berth::plugins {

/// The terms of the pod that is being scheduled, each with the selector count of the pods that it means.
struct OwnTerms {
  struct Term {
    const api::PodTerm* term;  ///< Lives as long as the shape.
    std::shared_ptr<const SelectorCounts> selector_counts;
  };

  /// These all share one selector count, because a pod must match every required term to count for any.
  std::vector<Term> attracting;
  std::vector<Term> repelling;
  std::vector<Term> preferred;
};

class OwnTermCache {
 public:
  /// Valid until the next call for another shape.
  const OwnTerms& terms_of(const CycleState& cycle);

 private:
  OwnTerms none_;
  SlotCache<std::uint64_t, OwnTerms> cache_{8192};
};

}  // namespace berth::plugins
