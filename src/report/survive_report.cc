#include "report/survive_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/footer.h"

namespace berth::report {
namespace {

constexpr std::size_t most_failing_workloads = 20;
constexpr std::size_t most_outage_names = 3;

struct Weakness {
  std::size_t replicas = 0;
  std::vector<std::string> fatal;      ///< The outages in which it loses every replica.
  std::vector<std::string> stranding;  ///< Those in which some are not rescheduled.
  std::size_t most_stranded = 0;
  std::string message;
};

std::map<WorkloadName, Weakness> by_workload(const Survival& survival) {
  std::map<WorkloadName, Weakness> all;
  for (const Outage& outage : survival.outages) {
    for (const AffectedWorkload& affected_workload : outage.affected_workloads) {
      Weakness& weakness = all[affected_workload.workload];
      weakness.replicas = affected_workload.replicas;
      if (affected_workload.loses_every_replica) {
        weakness.fatal.push_back(outage.name);
      }
      if (affected_workload.not_rescheduled > 0) {
        weakness.stranding.push_back(outage.name);
        weakness.message = weakness.message.empty() ? affected_workload.message : weakness.message;
        weakness.most_stranded = std::max(weakness.most_stranded, affected_workload.not_rescheduled);
      }
    }
  }
  return all;
}

}  // namespace

void write_table(const Page& page, const Survival& survival) {
  const std::size_t tried = survival.outages.size();
  const std::string what = survival.key.empty() ? "node" : survival.key;
  const std::size_t harmful = tried - survival.survived();
  page.line(harmful == 0 ? fmt::format("Every workload that has a node survives the loss of any one {}, in {}.", what,
                                       counted(tried, "case"))
                         : fmt::format("The loss of one {} hurts a workload in {} of {}.", what, harmful,
                                       counted(tried, "case")),
            harmful == 0 ? Tone::good : Tone::bad);
  if (const auto growing = std::ranges::count_if(survival.outages, [](const Outage& one) { return one.new_nodes > 0; });
      growing > 0) {
    page.line(fmt::format("In {}, pods wait for up to {}; --no-new-nodes judges without those.",
                          counted(static_cast<std::size_t>(growing), "case"),
                          counted(std::ranges::max(survival.outages, {}, &Outage::new_nodes).new_nodes, "new node")),
              Tone::warning);
  }
  if (survival.unlabelled > 0) {
    page.line(fmt::format("{} without that label stayed up throughout.", counted(survival.unlabelled, "node")),
              Tone::warning);
  }
  std::vector<std::vector<Cell>> fatal;
  std::vector<std::vector<Cell>> stranded;
  for (const auto& [workload, weakness] : by_workload(survival)) {
    if (!weakness.fatal.empty()) {
      fatal.push_back({{.text = workload.to_string(), .tone = Tone::bad},
                       {.text = std::to_string(weakness.replicas)},
                       {.text = page.abridged(weakness.fatal, most_outage_names)}});
    }
    if (!weakness.stranding.empty()) {
      stranded.push_back({{.text = workload.to_string(), .tone = Tone::warning},
                          {.text = fmt::format("{} of {}", weakness.most_stranded, weakness.replicas)},
                          {.text = page.abridged(weakness.stranding, most_outage_names)},
                          {.text = weakness.message, .tone = Tone::faint}});
    }
  }
  write_rows(page, {"LOSES EVERY REPLICA", "PODS", "WITHOUT"}, std::move(fatal), most_failing_workloads, "workload");
  write_rows(page, {"NOT RESCHEDULED", "PODS", "WITHOUT", "WHY"}, std::move(stranded), most_failing_workloads,
             "workload");
  std::vector<std::vector<Cell>> waiting;
  for (const Outage& outage : survival.outages) {
    if (!outage.waiting.empty()) {
      waiting.push_back(
          {{.text = page.abridged(outage.waiting, most_outage_names), .tone = Tone::warning}, {.text = outage.name}});
    }
  }
  write_rows(page, {"WAITS UNTIL ITS NODE IS DELETED", "WITHOUT"}, std::move(waiting), most_failing_workloads, "case");
}

Json describe(const Survival& survival, const ClusterState& cluster) {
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
  return report;
}

void write_json(const Page& page, const Survival& survival, const ClusterState& cluster) {
  print(page, describe(survival, cluster));
}

}  // namespace berth::report
