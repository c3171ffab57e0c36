#include "report/survive_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/footer.h"

namespace berth::report {
namespace {

constexpr std::size_t most_failing_workloads = 12;
constexpr std::size_t most_outage_names = 2;

std::string outage_noun(const Survival& survival) {
  if (survival.key.empty() || survival.key == api::zone_label) {
    return survival.key.empty() ? "node" : "zone";
  }
  return survival.key;
}

void write_weaknesses(const Page& page, const Survival& survival, std::span<const Weakness> weaknesses) {
  std::vector<std::vector<Cell>> rows;
  rows.reserve(weaknesses.size());
  for (const Weakness& one : weaknesses) {
    const std::vector<std::string>& outages = one.stranding.empty() ? one.fatal : one.stranding;
    const bool is_any = outages.size() > 1 && outages.size() == survival.outages.size();
    rows.push_back({{.text = one.workload.to_string(), .tone = one.fatal.empty() ? Tone::warning : Tone::bad},
                    {.text = is_any ? "any " + outage_noun(survival) : page.abridged(outages, most_outage_names)},
                    {.text = harm_of(one) + " " + one.cause, .note = one.fix.empty() ? "" : "Fix: " + one.fix}});
  }
  write_rows(page, {"WORKLOAD", "WITHOUT", "WHAT HAPPENS, AND WHY"}, std::move(rows), most_failing_workloads,
             "workload");
}

void write_singles(const Page& page, std::span<const Weakness> singles) {
  constexpr std::size_t most_named = 6;
  std::vector<std::string> names(singles.size());
  std::ranges::transform(singles, names.begin(), [](const Weakness& one) { return one.workload.to_string(); });
  page.line("");
  page.line(fmt::format("{} a single replica, and would be down until that is replaced:",
                        counted(singles.size(), "workload") + (singles.size() == 1 ? " has" : " have")),
            Tone::warning);
  page.line("  " + page.abridged(names, most_named));
  page.line("  Fix: " + singles.front().fix, Tone::faint);
}

void write_waiting(const Page& page, const Survival& survival) {
  constexpr std::size_t most_named = 6;
  std::vector<std::string> waiting;
  for (const Outage& outage : survival.outages) {
    waiting.insert(waiting.end(), outage.waiting.begin(), outage.waiting.end());
  }
  if (!waiting.empty()) {
    std::ranges::sort(waiting);
    page.line("");
    page.line("A StatefulSet's pod is replaced only after its lost node is deleted. That would hold up:",
              Tone::warning);
    page.line("  " + page.abridged(waiting, most_named));
  }
}

}  // namespace

std::size_t weaknesses_shown(const Page& page, std::size_t count) { return page.shown(count, most_failing_workloads); }

std::string harm_of(const Weakness& weakness) {
  if (weakness.stranding.empty() || weakness.stays_down()) {
    return weakness.stays_down() ? "It goes down, and stays down." : "It is down until its pods are replaced.";
  }
  return fmt::format("{}{} of its {} {} not come back.", weakness.fatal.empty() ? "" : "It goes down, and ",
                     weakness.most_stranded, counted(weakness.replicas, "pod"),
                     weakness.most_stranded == 1 ? "does" : "do");
}

void write_table(const Page& page, const Survival& survival, const std::vector<Weakness>& weaknesses,
                 const ReportContext& scene) {
  const std::size_t tried = survival.outages.size();
  const std::string what = outage_noun(survival);
  const std::size_t harmful = tried - survival.survived();
  if (harmful == 0) {
    page.line(fmt::format("Every workload that has a node survives the loss of any one {}, in {}.", what,
                          counted(tried, "case")),
              Tone::good);
  } else {
    page.line(harmful == tried
                  ? fmt::format("Losing any one {} would hurt a workload.", what)
                  : fmt::format("Losing one {} would hurt a workload in {} of {} cases.", what, harmful, tried),
              Tone::bad);
  }
  if (const auto growing = std::ranges::count_if(survival.outages, [](const Outage& one) { return one.new_nodes > 0; });
      growing > 0) {
    page.line(fmt::format("Recovery needs up to {}, in {}. --no-new-nodes shows the result without new nodes.",
                          counted(std::ranges::max(survival.outages, {}, &Outage::new_nodes).new_nodes, "new node"),
                          counted(static_cast<std::size_t>(growing), "case")),
              Tone::warning);
  }
  if (survival.unlabelled > 0) {
    page.line(fmt::format("{} without that label stayed up throughout.", counted(survival.unlabelled, "node")),
              Tone::warning);
  }
  const auto singles = std::ranges::find_if(weaknesses, &Weakness::is_only_single);
  write_weaknesses(page, survival, {weaknesses.begin(), singles});
  if (singles != weaknesses.end()) {
    write_singles(page, {singles, weaknesses.end()});
  }
  write_waiting(page, survival);
  if (const auto worst = std::ranges::find_if(weaknesses, [](const Weakness& one) { return !one.stranding.empty(); });
      worst != weaknesses.end()) {
    const std::string& lost = worst->stranding.front();
    page.line("");
    page.line(std::ranges::find(survival.outages, lost, &Outage::name)->waiting.empty()
                  ? "For the detail of one outage, and the commands that fix it:"
                  : "For what is still Pending once the lost nodes are deleted, and the commands that fix it:");
    page.command({scene.berth({"explain", "-A", "--lose", survival.key.empty() ? lost : survival.key + "=" + lost})},
                 2);
  }
}

void write_json(const Page& page, const Survival& survival, const std::vector<Weakness>& weaknesses,
                const ClusterState& cluster) {
  Json report = roomy_object();
  report["by"] = survival.key.empty() ? "node" : survival.key;
  Json& outages = report["outages"] = Json::array();
  for (const Outage& outage : survival.outages) {
    Json entry{{"lost", outage.name},           {"displaced", outage.displaced},
               {"preempted", outage.preempted}, {"waitingForNodeDeletion", outage.waiting},
               {"newNodes", outage.new_nodes},  {"nodes", Json::array()},
               {"workloads", Json::array()}};
    for (const NodeId node : outage.nodes) {
      entry["nodes"].push_back(cluster.nodes().name(node));
    }
    for (const AffectedWorkload& affected_workload : outage.affected_workloads) {
      entry["workloads"].push_back({{"workload", affected_workload.workload.to_string()},
                                    {"replicas", affected_workload.replicas},
                                    {"losesEveryReplica", affected_workload.loses_every_replica},
                                    {"notRescheduled", affected_workload.not_rescheduled},
                                    {"message", affected_workload.message}});
    }
    outages.push_back(std::move(entry));
  }
  report["summary"] = {
      {"tried", survival.outages.size()}, {"survived", survival.survived()}, {"unlabelledNodes", survival.unlabelled}};
  Json& workloads = report["workloads"] = Json::array();
  for (const Weakness& one : weaknesses) {
    workloads.push_back(
        {{"workload", one.workload.to_string()}, {"harm", harm_of(one)}, {"why", one.cause}, {"fix", one.fix}});
  }
  print(page, std::move(report));
}

}  // namespace berth::report
