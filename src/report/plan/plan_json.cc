#include <nlohmann/json.hpp>

#include "report/explain/explain_report.h"
#include "report/footer.h"
#include "report/gpu_report.h"
#include "report/plan/plan_report.h"
#include "report/shortfall_report.h"
#include "report/sizing_report.h"

namespace berth::report {
namespace {

void add_scenario_result(const ScenarioResult& scenario_result, const ClusterState& cluster, Json& report) {
  report["displaced"] = Json::array();
  for (const ScenarioResult::Displaced& pod : scenario_result.displaced) {
    const bool is_replaced = pod.eviction_outcome == EvictionOutcome::replaced;
    const std::string to = is_replaced ? final_node(cluster, pod.pod) : "";
    report["displaced"].push_back({{"pod", pod.pod},
                                   {"from", pod.node},
                                   {"to", to.empty() ? Json() : Json(to)},
                                   {"cause", pod.cause},
                                   {"afterSeconds", pod.after_seconds},
                                   {"comesBack", is_replaced && !pod.is_refused}});
    if (pod.loses_local_data) {
      report["displaced"].back()["losesLocalData"] = true;
    }
  }
  report["blocked"] = Json::array();
  for (const Blocked& pod : scenario_result.blocked) {
    report["blocked"].push_back({{"pod", pod.pod}, {"node", pod.node}, {"budget", pod.budget}, {"reason", pod.reason}});
  }
  report["brokenBudgets"] = Json::array();
  for (const auto& [budget, victims] : scenario_result.broken_budgets) {
    report["brokenBudgets"].push_back({{"budget", budget}, {"victims", victims}});
  }
  report["summary"].update({{"displaced", scenario_result.displaced.size()},
                            {"lost", scenario_result.lost()},
                            {"blocked", scenario_result.blocked.size()}});
}

Json describe(const Rollout& rollout) {
  Json json{{"workload", rollout.workload.to_string()},
            {"updated", rollout.updated},
            {"outdated", rollout.outdated},
            {"stuck", rollout.is_stuck},
            {"skewed", Json::array()}};
  for (const SpreadCounts& counts : rollout.skewed) {
    json["skewed"].push_back(report::describe(counts));
  }
  return json;
}

}  // namespace

Json describe(const Plan& plan, const ClusterState& cluster, const sizing::Sizing* sizing) {
  Json report = roomy_object();
  Json& placed = report["placed"] = Json::array();
  for (const CompletedPod& hook : plan.completed) {
    Json& entry =
        placed.emplace_back(Json{{"pod", hook.pod}, {"node", cluster.nodes().name(hook.node)}, {"hook", true}});
    if (!hook.victims.empty()) {
      entry["victims"] = hook.victims;
    }
  }
  for (const Placement& placement : plan.placed) {
    const PodRecord& pod = cluster.pod(placement.pod);
    Json& entry =
        placed.emplace_back(Json{{"pod", pod.object.meta.key()}, {"node", cluster.nodes().name(pod.node.value())}});
    if (const std::vector<std::size_t> gpus = gpus_of(cluster, placement.pod); !gpus.empty()) {
      entry["gpus"] = gpus;
    }
    if (!placement.victims.empty()) {
      entry["victims"] = placement.victims;
    }
  }
  Json& pending = report["pending"] = Json::array();
  for (const Pending& waiting : plan.pending) {
    Json& entry =
        pending.emplace_back(Json{{"pod", cluster.pod(waiting.pod).object.meta.key()}, {"message", waiting.message}});
    if (!waiting.no_preemption.empty()) {
      entry["noPreemption"] = waiting.no_preemption;
    }
  }
  report["deleted"] = plan.deleted;
  report["rollouts"] = Json::array();
  for (const Rollout& rollout : plan.rollouts) {
    report["rollouts"].push_back(describe(rollout));
  }
  report["summary"] = {{"placed", plan.pods_placed()},
                       {"pending", plan.pending.size()},
                       {"victims", plan.victims().size()},
                       {"deleted", plan.deleted.size()}};
  add_shortfalls(plan.shortfalls, report);
  if (plan.scenario_result.was_asked || !plan.scenario_result.displaced.empty()) {
    add_scenario_result(plan.scenario_result, cluster, report);
  }
  if (sizing != nullptr) {
    add_sizing(*sizing, report);
  }
  return report;
}

void write_json(const Page& page, const Plan& plan, const ClusterState& cluster, const sizing::Sizing* sizing) {
  print(page, describe(plan, cluster, sizing));
}

}  // namespace berth::report
