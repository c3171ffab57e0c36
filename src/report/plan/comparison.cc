#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "report/footer.h"
#include "report/plan/plan_report.h"

namespace berth::report {
namespace {

constexpr std::size_t most_differences = 20;

/// Where each plan puts each pod that either had to decide. Empty for Pending, or not made.
using Fates = std::map<std::string, std::array<std::string, 2>>;

struct Footprint {
  std::size_t placed = 0;
  std::size_t pending = 0;
  std::set<NodeId> nodes;

  [[nodiscard]] std::string to_string() const {
    if (placed == 0 && pending > 0) {
      return fmt::format("{} Pending", pending);
    }
    return fmt::format("{} on {}{}", placed, counted(nodes.size(), "node"),
                       pending > 0 ? fmt::format(", {} Pending", pending) : "");
  }
};

Fates differences(const ComparedPlan& first, const ComparedPlan& second) {
  Fates fates;
  for (const std::size_t side : {0U, 1U}) {
    const ComparedPlan& contender = side == 0 ? first : second;
    for (const Placement& placement : contender.plan.placed) {
      const std::string pod = contender.cluster.pod(placement.pod).object.meta.key();
      fates[pod].at(side) = final_node(contender.cluster, pod);
    }
  }
  std::erase_if(fates, [](const auto& entry) { return entry.second[0] == entry.second[1]; });
  return fates;
}

std::size_t nodes_in_use(const ClusterState& cluster) {
  std::size_t count = 0;
  for (const NodeId node : cluster.nodes().present()) {
    const auto is_movable = [&](const PodInfo& one) {
      return eviction_outcome_of(cluster.pod(one.pod).object.meta) != EvictionOutcome::tied;
    };
    count += std::ranges::any_of(cluster.pod_infos(node), is_movable) ? 1U : 0U;
  }
  return count;
}

std::map<WorkloadName, std::array<Footprint, 2>> footprints(const ComparedPlan& first, const ComparedPlan& second) {
  std::map<WorkloadName, std::array<Footprint, 2>> all;
  for (const std::size_t side : {0U, 1U}) {
    const ComparedPlan& contender = side == 0 ? first : second;
    for (const Placement& placement : contender.plan.placed) {
      const PodRecord& pod = contender.cluster.pod(placement.pod);
      Footprint& footprint = all[workload_of(pod.object.meta)].at(side);
      ++footprint.placed;
      footprint.nodes.insert(pod.node.value());
    }
    for (const Pending& pending : contender.plan.pending) {
      ++all[workload_of(contender.cluster.pod(pending.pod).object.meta)].at(side).pending;
    }
  }
  return all;
}

}  // namespace

void write_comparison(const Page& page, const ComparedPlan& first, const ComparedPlan& second) {
  Table totals;
  totals.header({"", first.configuration, second.configuration});
  const auto add = [&](const std::string& name, auto count) {
    const Tone tone = count(first) != count(second) ? Tone::warning : Tone::plain;
    totals.row({{.text = name},
                {.text = std::to_string(count(first)), .tone = tone},
                {.text = std::to_string(count(second)), .tone = tone}});
  };
  add("Placed", [](const ComparedPlan& one) { return one.plan.placed.size(); });
  add("Pending",
      [](const ComparedPlan& one) { return one.plan.pending.size() + one.plan.shortfalls.pods_not_created(); });
  add("Preempted", [](const ComparedPlan& one) { return one.plan.victims().size(); });
  add("Nodes in use", [](const ComparedPlan& one) { return nodes_in_use(one.cluster); });
  if (first.plan.scenario_result.was_asked) {
    add("Lost or not drained", [](const ComparedPlan& one) {
      return one.plan.scenario_result.lost() + one.plan.scenario_result.blocked.size();
    });
  }
  totals.print(page);

  std::vector<std::vector<Cell>> rows;
  for (const auto& [workload, sides] : footprints(first, second)) {
    const Tone tone = sides[0].to_string() != sides[1].to_string() ? Tone::warning : Tone::plain;
    rows.push_back({{.text = workload.to_string()},
                    {.text = sides[0].to_string(), .tone = tone},
                    {.text = sides[1].to_string(), .tone = tone}});
  }
  std::ranges::stable_sort(rows, std::greater{}, [](const std::vector<Cell>& row) { return row.back().tone; });
  write_rows(page, {"WORKLOAD", first.configuration, second.configuration}, std::move(rows), most_differences,
             "workload");
  page.line("");
  page.line(first.plan.pods_placed() + first.plan.pending.size() == 0
                ? "No pod needs a node, so there is nothing to compare. Add pods with -f or --scale."
                : fmt::format("The two configurations place {} differently.",
                              counted(differences(first, second).size(), "pod")));
}

void write_comparison_json(const Page& page, const ComparedPlan& first, const ComparedPlan& second) {
  Json report = describe(first.plan, first.cluster);
  report["compared"] = describe(second.plan, second.cluster);
  report["summary"]["nodesInUse"] = nodes_in_use(first.cluster);
  report["compared"]["summary"]["nodesInUse"] = nodes_in_use(second.cluster);
  Json& all = report["differences"] = Json::array();
  for (const auto& [pod, nodes] : differences(first, second)) {
    const auto or_null = [](const std::string& node) { return node.empty() ? Json() : Json(node); };
    all.push_back({{"pod", pod}, {"node", or_null(nodes[0])}, {"comparedNode", or_null(nodes[1])}});
  }
  print(page, report);
}

}  // namespace berth::report
