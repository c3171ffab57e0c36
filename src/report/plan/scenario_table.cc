#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "report/plan/plan_report.h"

namespace berth::report {
namespace {

constexpr std::size_t most_affected_rows = 12;

Cell destination(const ScenarioResult::Displaced& pod, const ClusterState& cluster) {
  if (pod.outlasts_node) {
    return {.text = "not replaced: it tolerates an unreachable node for ever", .tone = Tone::bad};
  }
  if (pod.eviction_outcome != EvictionOutcome::replaced) {
    return pod.eviction_outcome == EvictionOutcome::lost
               ? Cell{.text = "lost: it has no controller", .tone = Tone::bad}
               : Cell{.text = "gone: it is a DaemonSet's", .tone = Tone::faint};
  }
  if (pod.is_refused) {
    return {.text = "not created", .tone = Tone::bad};
  }
  if (!cluster.find_pod(pod.pod)) {
    return {.text = "deleted by its workload", .tone = Tone::faint};
  }
  const std::string node = final_node(cluster, pod.pod);
  if (node.empty()) {
    return {.text = "Pending", .tone = Tone::bad};
  }
  return node == pod.node && pod.cause == "tainted"
             ? Cell{.text = node + ", to be evicted again", .tone = Tone::warning}
             : Cell{.text = node};
}

}  // namespace

std::string final_node(const ClusterState& cluster, const std::string& pod) {
  const auto id = cluster.find_pod(pod);
  const std::optional<NodeId> node = id ? cluster.pod(*id).node : std::nullopt;
  return node ? cluster.nodes().name(*node) : "";
}

void write_scenario_result(const Page& page, const ScenarioResult& scenario_result, const ClusterState& cluster) {
  std::vector<std::vector<Cell>> rows;
  for (const ScenarioResult::Displaced& pod : scenario_result.displaced) {
    const std::string delay = pod.after_seconds > 0 ? fmt::format(", after {} s", pod.after_seconds) : "";
    rows.push_back(
        {{.text = pod.pod}, {.text = fmt::format("{} ({}{})", pod.node, pod.cause, delay)}, destination(pod, cluster)});
  }
  std::ranges::stable_sort(rows, std::greater{},
                           [](const std::vector<Cell>& row) { return row.back().tone == Tone::bad; });
  write_rows(page, {"DISPLACED", "FROM", "TO"}, std::move(rows), most_affected_rows, "pod");

  std::vector<std::string> with_data;
  for (const ScenarioResult::Displaced& pod : scenario_result.displaced) {
    if (pod.loses_local_data) {
      with_data.push_back(pod.pod);
    }
  }
  if (!with_data.empty()) {
    page.line("");
    page.line(
        fmt::format(
            "Local data is deleted, in the emptyDir volumes of {}.{}", page.abridged(with_data, most_affected_rows),
            scenario_result.drained_nodes.empty() ? "" : " kubectl drain needs --delete-emptydir-data for that."),
        Tone::warning);
  }
  for (const auto& [budget, victims] : scenario_result.broken_budgets) {
    page.line("");
    page.line(fmt::format("Preemption breaks the disruption budget {}, which does not allow evicting {}.", budget,
                          page.abridged(victims, most_affected_rows)),
              Tone::bad);
  }

  rows.clear();
  for (const Blocked& pod : scenario_result.blocked) {
    rows.push_back({{.text = pod.pod},
                    {.text = pod.node},
                    {.text = fmt::format("{}: {}", pod.budget, pod.reason), .tone = Tone::bad}});
  }
  write_rows(page, {"BLOCKS THE DRAIN", "NODE", "DISRUPTION BUDGET"}, std::move(rows), most_affected_rows, "pod");
}

}  // namespace berth::report
