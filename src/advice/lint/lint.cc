#include "advice/lint/lint.h"

#include <algorithm>
#include <array>

#include "advice/lint/rules.h"
#include "base/text.h"

namespace berth::lint {
namespace {

template <typename Entry>
Result<const Entry*> find_named(std::span<const Entry> entries, std::string_view Entry::* name, std::string_view wanted,
                                std::string_view noun) {
  if (const auto found = std::ranges::find(entries, wanted, name); found != entries.end()) {
    return &*found;
  }
  std::vector<std::string_view> known;
  std::ranges::transform(entries, std::back_inserter(known), name);
  const std::string hint = did_you_mean(wanted, known);
  return fail("there is no {} \"{:.64}\"{}", noun, wanted, hint.empty() ? "; berth lint --rules lists them" : hint);
}

Result<> assign(const std::string& assignment, Thresholds& thresholds) {
  const std::vector<std::string> parts = split(assignment, "=");
  const auto dial = find_named(dials(), &ThresholdFlag::name, parts.front(), "threshold");
  BERTH_TRY(dial);
  double& value = thresholds.*(*dial)->value;
  value = parse_number(parts.back()).value_or(-1);
  if (parts.size() != 2 || value < 0) {
    return fail("--set takes a threshold and a number from zero up, as in {}={}", parts.front(),
                Thresholds().*(*dial)->value);
  }
  return {};
}

}  // namespace

std::span<const Rule> rules() {
  using enum Rule::Level;
  static constexpr auto all = std::to_array<Rule>({
      {"missing-requests", warning, false, "A container requests no CPU or no memory", missing_requests},
      {"missing-limits", warning, false, "A container has no limit for CPU or for memory", missing_limits},
      {"limits-without-requests", warning, false, "A limit has no request, and so becomes one",
       limits_without_requests},
      {"limit-ratio", warning, false, "A limit is many times its request", limit_ratio},
      {"tiny-memory", warning, false, "An amount of memory is under 1Mi, such as 512m for 512Mi", tiny_memory},
      {"jvm-heap", warning, false, "A JVM's -Xmx leaves too little of the memory limit", jvm_heap},
      {"node-overcommit", warning, true, "The limits on a node add up to far more than it has", node_overcommit},
      {"replicas-not-spread", warning, false, "Replicas have neither anti-affinity nor zone spread",
       replicas_not_spread},
      {"no-budget", warning, false, "Replicas have no disruption budget", no_budget},
      {"budget-leaves-too-few", warning, false, "A budget lets a larger workload run on too few pods",
       budget_leaves_too_few},
      {"budget-allows-none", error, false, "A budget allows no disruption, and blocks every drain", budget_allows_none},
      {"budgets-overlap", error, false, "Two budgets cover one pod, and block every drain", budgets_overlap},
      {"too-few-domains", error, true, "Required anti-affinity has more replicas than domains", too_few_domains},
      {"no-room-to-surge", error, true, "Required anti-affinity leaves a rollout no room to surge", no_room_to_surge},
      {"empty-selector", error, false, "A labelSelector is empty or missing", empty_selector},
      {"unknown-topology-key", error, true, "Nodes lack a topologyKey", unknown_topology_key},
      {"circular-affinity", error, false, "Workloads require each other, so that none can start first",
       circular_affinity},
      {"bad-annotation", error, false, "A placement annotation, such as berth.dev/require, cannot be followed",
       bad_annotation},
      {"priority-without-guarantee", warning, false, "A pod of high priority is not of the Guaranteed QoS class",
       priority_without_guarantee},
      {"mostly-high-priority", warning, false, "Most workloads have a high priority", mostly_high_priority},
      {"two-global-defaults", error, false, "More than one PriorityClass is the globalDefault", two_global_defaults},
      {"unserved-scheduler", error, false, "No profile serves a schedulerName", unserved_scheduler},
      {"packing-undone", warning, false, "A profile packs, and its default spread undoes that", packing_undone},
      {"hpa-on-cpu-alone", warning, false, "An HPA scales on CPU alone", hpa_on_cpu_alone},
      {"hpa-cannot-fit", error, true, "An HPA's maxReplicas would not fit", hpa_cannot_fit},
      {"hpa-and-vpa", warning, false, "An HPA and a VPA act on the same resource", hpa_and_vpa},
      {"job-without-failure-policy", warning, false, "A Job cannot tell a passing failure from a fatal one",
       job_without_failure_policy},
  });
  return all;
}

std::span<const ThresholdFlag> dials() {
  static constexpr auto all = std::to_array<ThresholdFlag>({
      {"cpu-overcommit", &Thresholds::cpu_overcommit, "A node's CPU limits, as a multiple of what it has"},
      {"memory-overcommit", &Thresholds::memory_overcommit, "The same for memory"},
      {"limit-ratio", &Thresholds::limit_ratio, "A container's limit, as a multiple of its request"},
      {"jvm-heap", &Thresholds::heap_percent, "-Xmx, as a percentage of the memory limit"},
      {"least-available", &Thresholds::least_available, "The pods that a budget should keep of a larger workload"},
      {"high-priority", &Thresholds::high_priority, "The lowest priority that counts as high"},
      {"high-priority-share", &Thresholds::high_priority_percent, "The percentage of workloads that may have one"},
  });
  return all;
}

Result<Settings> make_settings(const std::vector<std::string>& only, const std::vector<std::string>& disabled,
                               const std::vector<std::string>& assignments) {
  Settings settings;
  for (const std::vector<std::string>* ids : {&only, &disabled}) {
    for (const std::string& id : *ids) {
      BERTH_TRY(find_named(rules(), &Rule::id, id, "rule"));
    }
  }
  for (const Rule& rule : rules()) {
    if ((only.empty() || std::ranges::count(only, rule.id) > 0) && std::ranges::count(disabled, rule.id) == 0) {
      settings.enabled.push_back(&rule);
    }
  }
  for (const std::string& assignment : assignments) {
    BERTH_TRY(assign(assignment, settings.thresholds));
  }
  return settings;
}

Report review(const LintInput& material, const Settings& settings) {
  Report report;
  for (const Rule* rule : settings.enabled) {
    if (rule->needs_nodes && material.cluster == nullptr) {
      report.skipped.push_back(rule);
    } else {
      RuleContext pass(material, settings, *rule, report.findings);
      rule->check(pass);
    }
  }
  std::ranges::stable_sort(report.findings, {},
                           [](const Finding& one) { return std::tie(one.file, one.line, one.object); });
  return report;
}

}  // namespace berth::lint
