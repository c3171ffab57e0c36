#pragma once

#include <algorithm>
#include <ranges>

#include "advice/lint/lint.h"

/// What a rule is given, and the rules themselves. lint.cc has their ids and summaries.
namespace berth::lint {

/// One rule's pass over the material.
class Review {
 public:
  Review(const Material& given, const Settings& settings, const Rule& rule, std::vector<Finding>& findings)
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

  const Material& material;
  const Inventory& inventory;
  const Thresholds& thresholds;

 private:
  const Settings& settings_;
  const Rule& rule_;
  std::vector<Finding>& findings_;
};

// resource_rules.cc
void missing_requests(Review& review);
void missing_limits(Review& review);
void limits_without_requests(Review& review);
void limit_ratio(Review& review);
void tiny_memory(Review& review);
void jvm_heap(Review& review);
void node_overcommit(Review& review);
void priority_without_guarantee(Review& review);
void mostly_high_priority(Review& review);
void two_global_defaults(Review& review);

// placement_rules.cc
void replicas_not_spread(Review& review);
void too_few_domains(Review& review);
void no_room_to_surge(Review& review);
void empty_selector(Review& review);
void unknown_topology_key(Review& review);
void circular_affinity(Review& review);
void bad_annotation(Review& review);
void unserved_scheduler(Review& review);
void packing_undone(Review& review);

// lifecycle_rules.cc
void no_budget(Review& review);
void budget_leaves_too_few(Review& review);
void budget_allows_none(Review& review);
void budgets_overlap(Review& review);
void hpa_on_cpu_alone(Review& review);
void hpa_cannot_fit(Review& review);
void hpa_and_vpa(Review& review);
void job_without_failure_policy(Review& review);

}  // namespace berth::lint
