#pragma once

#include "api/decode/field.h"
#include "plugins/trust/judge.h"
#include "sim/admission/policy_cache.h"

namespace berth {

/// The images of a pod's containers of all three kinds, and of its volumes, by name.
using Images = std::map<std::string, std::string>;
Images images_of(const api::Field& pod);
Images images_of(const api::Containers& containers);

/// Keeps images off the nodes of tiers above their own, whoever chose the node.
class TrustGuard {
 public:
  enum class Mode : std::uint8_t {
    off,
    by_policy,  ///< While some policy has trust rules.
    always,     ///< By the default rules while none has.
  };

  explicit TrustGuard(Mode mode) : mode_(mode) {}

  /// Whether the checks below can refuse a pod of this namespace.
  [[nodiscard]] bool guards(const std::string& namespace_name, const PolicyCache& cache) const;
  /// A node that is not known counts as the most trusted, which it may turn out to be.
  Result<> check_arrival(const Images& images, const std::string& node, const PolicyCache& cache);
  /// Only the images that change are judged, so that a pod whose grade has expired can still be labelled or deleted.
  Result<> check_change(const Images& before, const Images& after, const std::string& node, const PolicyCache& cache);
  /// Node affinity that keeps a scheduler which knows no tiers from choosing a node that would be refused.
  std::vector<api::NodeTerm> terms_to_stay_below(const Images& images, const PolicyCache& cache);

 private:
  [[nodiscard]] trust::RuleSets rules_in(const PolicyCache& cache) const;
  trust::Verdict worst_of(const Images& images, const api::TrustRules& rules, const PolicyCache& cache);

  Mode mode_;
  trust::Judge judge_;
};

}  // namespace berth
