// All that is Pending, on one screen.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "report/explain/explain_report.h"
#include "report/explain/explain_words.h"
#include "report/shortfall_report.h"
#include "report/sizing_report.h"

namespace berth::report {
namespace {

std::string name_of_case(const PendingCase& one, const ClusterState& cluster) {
  return workload_of(cluster.pod(one.pods.front()).object.meta).to_string();
}

void write_case(const Page& page, const PendingCase& one, const ReportContext& scene) {
  const std::string age = age_of(one, scene.cluster());
  page.line(fmt::format("{} {} Pending{}.", pods_of(one, scene.cluster()), one.pods.size() > 1 ? "stay" : "stays",
                        age == "-" ? "" : fmt::format(", after {}", age)),
            Tone::bad);
  write_answer(page, *one.answer, scene);
}

void write_harm(const Page& page, const Plan& plan) {
  constexpr std::size_t most_named = 3;
  std::vector<std::string> victims = plan.victims();
  std::vector<std::string> lost;
  for (const ScenarioResult::Displaced& pod : plan.scenario_result.displaced) {
    pod.eviction_outcome == EvictionOutcome::lost ? lost.push_back(pod.pod) : void();
  }
  std::vector<std::string> blocked;
  std::ranges::transform(plan.scenario_result.blocked, std::back_inserter(blocked), &Blocked::pod);
  if (!victims.empty() || !plan.scenario_result.is_harmless()) {
    page.line("");
  }
  std::erase_if(victims, [gone = std::set(lost.begin(), lost.end())](const auto& pod) { return gone.contains(pod); });
  for (const auto& [pods, fate] :
       {std::pair(&victims, "be preempted"), std::pair(&lost, "be evicted and not recreated, for lack of a controller"),
        std::pair(&blocked, "block the drain")}) {
    if (!pods->empty()) {
      page.line(
          fmt::format("{} would {}: {}.", counted(pods->size(), "running pod"), fate, page.abridged(*pods, most_named)),
          pods == &victims ? Tone::warning : Tone::bad);
    }
  }
  for (const auto& [budget, evicted] : plan.scenario_result.broken_budgets) {
    page.line(fmt::format("Preemption would break the disruption budget {}.", budget), Tone::bad);
  }
}

/// `waiting` is about the pods of other schedulers.
void write_none_pending(const Page& page, const Plan& plan, const std::string& waiting) {
  if (!waiting.empty()) {
    page.line(waiting, Tone::warning);
  } else if (!plan.shortfalls.empty()) {
    page.line("No pod is Pending, but some do not run.", Tone::bad);
  } else if (!plan.scenario_result.is_harmless()) {
    page.line("No pod is Pending, but there is other harm.", Tone::bad);
  } else if (plan.pods_placed() == 0) {
    page.line("No pod is Pending.", Tone::good);
  } else {
    page.line(fmt::format("No pod stays Pending: the scheduler would place {}.", counted(plan.pods_placed(), "pod")),
              Tone::good);
  }
}

}  // namespace

void write_overview(const Page& page, const std::vector<PendingCase>& cases, const ReportContext& scene) {
  const ClusterState& cluster = scene.cluster();
  page.line(count_pending(cases, cluster), Tone::bad);
  Table table;
  table.header({"WORKLOAD", "PODS", "AGE", "CAUSE AND BEST FIX"});
  std::size_t unanswered = 0;
  for (const PendingCase& one : cases) {
    unanswered += one.answer ? 0 : 1;
    if (one.answer) {
      table.row({{.text = name_of_case(one, cluster), .tone = Tone::warning},
                 {.text = std::to_string(one.pods.size())},
                 {.text = age_of(one, cluster)},
                 {.text = one.why(), .note = best_fix(*one.answer, scene)}});
    }
  }
  page.line("");
  table.print(page);
  page.left_out(unanswered, "workload");
  write_counted_launches(page, scene);
  page.line("");
  page.line(fmt::format("Each fix was simulated by itself, so apply one at a time. For the commands, {} a workload:",
                        page.is_web ? "open" : "name"));
  if (!page.is_web) {
    page.command({scene.berth({"explain", name_of_case(cases.front(), cluster)})}, 2);
  }
  for (const PendingCase& one : cases) {
    if (one.answer) {
      page.fold(name_of_case(one, cluster), [&](const Page& inner) { write_case(inner, one, scene); });
    }
  }
}

void write_table(const Page& page, const std::vector<PendingCase>& cases, const Plan& plan, bool is_named,
                 const ReportContext& scene) {
  if (cases.empty()) {
    write_none_pending(page, plan, is_named ? "" : count_left_to_others(scene));
  } else if (cases.size() > 1 && !is_named) {
    write_overview(page, cases, scene);
  } else {
    for (const PendingCase& one : cases) {
      if (one.answer) {
        &one == &cases.front() ? void() : page.line("");
        write_case(page, one, scene);
      }
    }
    page.left_out(static_cast<std::size_t>(
                      std::ranges::count(cases, false, [](const PendingCase& one) { return one.answer.has_value(); })),
                  "case");
  }
  if (!is_named) {
    write_waits(page, scene.simulated);
  }
  write_shortfalls(page, plan.shortfalls);
  write_harm(page, plan);
}

}  // namespace berth::report
