#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"
#include "trust/judge.h"

namespace berth::plugins {

/// Sends a pod to the node group of its least trusted image. The tiers are the SchedulingPolicies', so that the
/// webhook goes by the same. It is in every profile, since a pod chooses its own, and does nothing without rules.
class ImageTrust final : public Filter, public Commentator {
 public:
  /// Has it go by the default rules while no policy has any.
  void use_default_rules() { fallback_ = trust::Fallback::default_rules; }
  [[nodiscard]] bool uses_default_rules() const { return fallback_ == trust::Fallback::default_rules; }

  void filter(const Cycle& cycle, Sieve& sieve) override;
  [[nodiscard]] std::string reason(const Cycle& cycle, std::size_t tag) const override;
  [[nodiscard]] std::string detail(const Cycle& cycle, std::size_t tag, NodeId node) const override;
  [[nodiscard]] Changes helped_by() const override { return Changes::node | Changes::trust; }
  void comment(const Cycle& cycle, std::vector<std::string>& notes) override;

 private:
  /// One policy's rules. Its position is the tag of its test.
  struct RuleSet {
    const api::TrustRules* rules = nullptr;
    std::vector<NodeSet> groups;  ///< By tier.
    trust::Verdict verdict;       ///< On the pod of this cycle.
  };

  void refresh(const ClusterState& cluster);
  void narrow(const Cycle& cycle, const RuleSet& set, NodeSet& passing);

  trust::Fallback fallback_ = trust::Fallback::no_rules;
  trust::Judge judge_;
  std::vector<RuleSet> sets_;
  std::pair<std::uint64_t, std::uint64_t> sets_version_;
  NodeSet allowed_;
};

std::unique_ptr<Plugin> make_image_trust(const api::Field& args);

}  // namespace berth::plugins
