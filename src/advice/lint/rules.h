#pragma once

#include <algorithm>
#include <ranges>

#include "advice/lint/lint.h"

/// What a rule is given, and the rules themselves. lint.cc has their ids and summaries.
namespace berth::lint {

/// One rule's pass over the material.
class RuleContext {
 public:
  RuleContext(const LintInput& given, const Settings& settings, const Rule& rule, std::vector<Finding>& findings)
      : material(given),
        inventory(given.inventory),
        thresholds(settings.thresholds),
        settings_(settings),
        rule_(rule),
        findings_(findings) {}

  [[nodiscard]] auto templates() const { return std::views::values(inventory.templates); }
  /// Only for a rule that needs nodes.
  [[nodiscard]] ClusterState& cluster() const { return material.cluster->state(); }

  /// With no `line`, it points at the start of the object.
  void report(const Source& source, std::string message, std::uint32_t line = 0) {
    if (std::ranges::count(source.ignored, rule_.id) == 0 && (source.is_applied || !settings_.applied_only)) {
      findings_.push_back({.rule = &rule_,
                           .file = *source.origin.source,
                           .line = line != 0 ? line : source.origin.line,
                           .object = source.name,
                           .message = std::move(message)});
    }
  }
  /// `field` is a key of Template::lines.
  void report(const Template& found, std::string_view field, std::string message) {
    report(found.source, std::move(message), found.lines.value_or(field, 0));
  }

  const LintInput& material;
  const ObjectIndex& inventory;
  const Thresholds& thresholds;

 private:
  const Settings& settings_;
  const Rule& rule_;
  std::vector<Finding>& findings_;
};

// resource_rules.cc
void missing_requests(RuleContext& review);
void missing_limits(RuleContext& review);
void limits_without_requests(RuleContext& review);
void limit_ratio(RuleContext& review);
void tiny_memory(RuleContext& review);
void jvm_heap(RuleContext& review);
void node_overcommit(RuleContext& review);
void priority_without_guarantee(RuleContext& review);
void mostly_high_priority(RuleContext& review);
void two_global_defaults(RuleContext& review);

// placement_rules.cc
void replicas_not_spread(RuleContext& review);
void too_few_domains(RuleContext& review);
void no_room_to_surge(RuleContext& review);
void empty_selector(RuleContext& review);
void unknown_topology_key(RuleContext& review);
void circular_affinity(RuleContext& review);
void bad_annotation(RuleContext& review);
void unserved_scheduler(RuleContext& review);
void packing_undone(RuleContext& review);

// lifecycle_rules.cc
void no_budget(RuleContext& review);
void budget_leaves_too_few(RuleContext& review);
void budget_allows_none(RuleContext& review);
void budgets_overlap(RuleContext& review);
void hpa_on_cpu_alone(RuleContext& review);
void hpa_cannot_fit(RuleContext& review);
void hpa_and_vpa(RuleContext& review);
void job_without_failure_policy(RuleContext& review);

}  // namespace berth::lint
