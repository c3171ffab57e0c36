#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "report/explain/explain_report.h"
#include "report/explain/explain_words.h"
#include "report/plan/plan_report.h"
#include "report/plan/usage_table.h"
#include "report/shortfall_report.h"
#include "scheduler/explainer.h"

namespace berth::report {
namespace {

constexpr std::size_t most_workloads = 20;
constexpr std::size_t most_pending_groups = 6;
constexpr std::size_t most_preemptions = 10;
constexpr std::size_t most_names = 3;
constexpr std::size_t most_zones = 4;

/// A namespace, and a workload as kubectl names it.
using RowName = std::pair<std::string, std::string>;

RowName row_of(const WorkloadName& name) { return {name.namespace_name, name.resource()}; }

struct Row {
  std::size_t placed = 0;
  std::size_t pending = 0;
  std::size_t unmade = 0;
  std::map<NodeId, std::size_t> nodes;
};

class PlanTable {
 public:
  PlanTable(const Page& page, const Plan& plan, const ClusterState& cluster)
      : page_(page), plan_(plan), cluster_(cluster) {
    const auto is_bare = [&](const auto& entry) { return !meta(entry.pod).owner; };
    const auto bare = std::ranges::count_if(plan.placed, is_bare) + std::ranges::count_if(plan.pending, is_bare);
    lump_bare_pods_ = !page.complete && std::cmp_greater(bare, most_workloads);
  }

  void write_workloads() const {
    std::map<RowName, Row> outcomes;
    for (const Placement& placement : plan_.placed) {
      Row& outcome = outcomes[workload(placement.pod)];
      ++outcome.placed;
      ++outcome.nodes[node_of(placement)];
    }
    for (const CompletedPod& hook : plan_.completed) {
      Row& outcome = outcomes[row_of(hook.workload)];
      ++outcome.placed;
      ++outcome.nodes[hook.node];
    }
    for (const Pending& pending : plan_.pending) {
      ++outcomes[workload(pending.pod)].pending;
    }
    for (const UncreatedPods& unmade : plan_.shortfalls.not_created) {
      outcomes[row_of(unmade.workload)].unmade = unmade.count;
    }
    std::vector<const std::pair<const RowName, Row>*> rows;
    rows.reserve(outcomes.size());
    for (const auto& entry : outcomes) {
      rows.push_back(&entry);
    }
    std::ranges::stable_partition(rows, [](const auto* row) { return row->second.pending > 0; });

    Table table;
    table.header({"NAMESPACE", "WORKLOAD", "PLACED", "PENDING", "ZONES", "NODES"});
    const std::size_t shown = page_.shown(rows.size(), most_workloads);
    for (const auto* row : std::span(rows).first(shown)) {
      const auto& [name, outcome] = *row;
      const std::string unmade = outcome.unmade > 0 ? fmt::format(" (+{} not created)", outcome.unmade) : "";
      table.row(
          {{.text = name.first},
           {.text = name.second},
           {.text = std::to_string(outcome.placed), .tone = outcome.placed > 0 ? Tone::good : Tone::faint},
           {.text = std::to_string(outcome.pending) + unmade, .tone = outcome.pending > 0 ? Tone::bad : Tone::faint},
           {.text = zones(outcome)},
           {.text = nodes(outcome)}});
    }
    table.print(page_);
    page_.left_out(rows.size() - shown, "workload");
  }

  void write_pending(Scheduler& scheduler) const {
    const std::vector<PendingCase> groups = gather_cases(plan_, cluster_);
    const std::size_t shown = page_.shown(groups.size(), most_pending_groups);
    for (const PendingCase& group : std::span(groups).first(shown)) {
      page_.line("");
      page_.line("Pending: " + pods_of(group, cluster_), Tone::bad);
      if (const Explanation explanation = Explainer(scheduler).explain(group.pods.front()); explanation.was_tried) {
        write_causes(page_, first_causes(explanation, cluster_), cluster_);
      } else {
        page_.line("  " + group.message, Tone::warning);
      }
    }
    page_.left_out(groups.size() - shown, "Pending group");
    Shortfalls shortfalls = plan_.shortfalls;
    if (!plan_.pending.empty() || !shortfalls.not_running.empty()) {  // Those say what a controller waits for.
      std::erase_if(shortfalls.not_created, [](const UncreatedPods& pods) { return pods.refusal.empty(); });
    }
    write_shortfalls(page_, shortfalls);
  }

  void write_departures() const {
    std::vector<std::string> lines;
    for (const Placement& placement : plan_.placed) {
      if (!placement.victims.empty()) {
        lines.push_back(fmt::format(
            "  {} evicts {} from {}{}", meta(placement.pod).key(), page_.abridged(placement.victims, most_names),
            cluster_.nodes().name(node_of(placement)), placement.has_victims_elsewhere ? " and other nodes" : ""));
      }
    }
    if (!lines.empty()) {
      page_.line("");
      page_.line("Preempted:", Tone::warning);
      lines.resize(page_.shown(lines.size(), most_preemptions));
      std::ranges::for_each(lines, [&](const std::string& line) { page_.line(line); });
      page_.left_out(preemptions() - lines.size(), "preemption", "  ");
    }
    if (!plan_.deleted.empty()) {
      page_.line("");
      page_.line("Deleted in scaling down or rolling out: " + page_.abridged(plan_.deleted, most_names));
    }
  }

  void write_rollouts() const {
    for (const Rollout& rollout : plan_.rollouts) {
      page_.line("");
      const std::string name = rollout.workload.to_string();
      if (rollout.is_stuck) {
        page_.line(fmt::format("The rollout of {} stalls, with {} updated and {} still on the old version.", name,
                               counted(rollout.updated, "pod"), rollout.outdated),
                   Tone::bad);
      } else {
        page_.line(fmt::format("The rollout of {} ends with {} updated{}.", name, counted(rollout.updated, "pod"),
                               rollout.skewed.empty() ? "" : ", and skewed"),
                   rollout.skewed.empty() ? Tone::good : Tone::warning);
      }
      for (const SpreadCounts& counts : rollout.skewed) {
        page_.line(fmt::format("  By {}: {}; maxSkew is {}.", counts.constraint.topology_key, list_counts(counts),
                               counts.constraint.max_skew));
      }
    }
  }

  void write_nodes() const {
    std::vector<std::size_t> arrivals(cluster_.nodes().capacity());
    for (const Placement& placement : plan_.placed) {
      ++arrivals[index(node_of(placement))];
    }
    write_usage(page_, cluster_, arrivals);
  }

  void write_summary() const {
    const auto clause = [](std::size_t count, std::string_view what) {
      return count > 0 ? fmt::format(", {} {}", count, what) : "";
    };
    page_.headline(fmt::format("{} placed, {} Pending{}{}{}{}{}{}.", counted(plan_.pods_placed(), "pod"),
                               plan_.pending.size(), clause(plan_.shortfalls.pods_not_created(), "not created"),
                               clause(plan_.shortfalls.not_running.size(), "not running"),
                               clause(plan_.victims().size(), "preempted"), clause(plan_.deleted.size(), "deleted"),
                               clause(plan_.scenario_result.lost(), "lost"),
                               clause(plan_.scenario_result.blocked.size(), "not drained")),
                   plan_.is_complete() ? Tone::good : Tone::bad);
  }

 private:
  [[nodiscard]] const api::Meta& meta(PodId pod) const { return cluster_.pod(pod).object.meta; }
  [[nodiscard]] NodeId node_of(const Placement& placement) const { return cluster_.pod(placement.pod).node.value(); }

  [[nodiscard]] std::size_t preemptions() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(plan_.placed, [](const Placement& p) { return !p.victims.empty(); }));
  }

  [[nodiscard]] RowName workload(PodId pod) const {
    const api::Meta& found = meta(pod);
    return !found.owner && lump_bare_pods_ ? RowName{found.namespace_name, "(pods without an owner)"}
                                           : row_of(workload_of(found));
  }

  [[nodiscard]] std::string zones(const Row& outcome) const {
    std::map<std::string, std::size_t> counts;
    for (const auto& [node, count] : outcome.nodes) {
      counts[zone_of(cluster_, node)] += count;
    }
    if (counts.empty() || (counts.size() == 1 && counts.contains("-"))) {
      return "-";
    }
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [zone, count] : counts) {
      parts.push_back(fmt::format("{}:{}", zone == "-" ? "none" : zone, count));
    }
    return page_.abridged(parts, most_zones);
  }

  [[nodiscard]] std::string nodes(const Row& outcome) const {
    if (outcome.nodes.size() > most_names && !page_.complete) {
      const auto fullest = std::ranges::max_element(outcome.nodes, {}, [](const auto& entry) { return entry.second; });
      return fmt::format("{} nodes, {}", outcome.nodes.size(),
                         fullest->second == 1 ? "1 each" : fmt::format("up to {} each", fullest->second));
    }
    std::vector<std::string> parts;
    parts.reserve(outcome.nodes.size());
    for (const auto& [node, count] : outcome.nodes) {
      parts.push_back(cluster_.nodes().name(node) + (count > 1 ? fmt::format(":{}", count) : ""));
    }
    return parts.empty() ? "-" : list_of(parts, parts.size());
  }

  const Page& page_;
  const Plan& plan_;
  const ClusterState& cluster_;
  bool lump_bare_pods_ = false;
};

}  // namespace

void write_table(const Page& page, const Plan& plan, const ClusterState& cluster, Scheduler& scheduler) {
  const PlanTable table(page, plan, cluster);
  if (plan.pods_placed() > 0 || !plan.pending.empty() || !plan.shortfalls.not_created.empty()) {
    table.write_workloads();
    page.line("");
  }
  table.write_nodes();
  write_scenario_result(page, plan.scenario_result, cluster);
  table.write_departures();
  table.write_rollouts();
  table.write_pending(scheduler);
  page.line("");
  table.write_summary();
}

}  // namespace berth::report
