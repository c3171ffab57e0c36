#include <nlohmann/json.hpp>

#include "api/resources.h"
#include "report/explain/explain_report.h"
#include "report/explain/explain_words.h"
#include "report/footer.h"
#include "report/gpu_report.h"
#include "report/shortfall_report.h"
#include "report/sizing_report.h"

namespace berth::report {
namespace {

Json describe(const NodeVerdict& verdict, const ClusterState& cluster) {
  Json node{{"name", cluster.nodes().name(verdict.node)}, {"feasible", verdict.refusals.empty()}};
  if (verdict.refusals.empty()) {
    Json& scores = node["scores"] = Json::object();
    for (const PluginScore& score : verdict.scores) {
      scores[std::string(score.plugin)] = score.score;
    }
    node["total"] = verdict.total;
  }
  for (const Refusal& refusal : verdict.refusals) {
    Json& reason = node["reasons"].emplace_back(
        Json{{"plugin", refusal.plugin}, {"reason", refusal.reason}, {"detail", refusal.detail}});
    if (refusal.blocker) {
      reason["pod"] = cluster.pod(*refusal.blocker).object.meta.key();
    }
  }
  return node;
}

void add_diagnosis(const PodExplanation& answer, Json& report) {
  const Diagnosis& diagnosis = answer.diagnosis;
  std::vector<std::string> findings = other_findings(answer);
  findings.insert(findings.begin(), answer.cause.sentence);
  report["findings"] = findings;
  report["conflict"] = Json::array();
  for (const PodConstraint& constraint : diagnosis.conflict) {
    report["conflict"].push_back(constraint.words);
  }
  for (const ResourceShortage& scarcity : diagnosis.scarcities) {
    const std::string& name = scarcity.resource;
    report["resources"].push_back({{"resource", name},
                                   {"verdict", name_of(scarcity.kind)},
                                   {"needed", api::format_amount(name, scarcity.needed)},
                                   {"freeInSum", api::format_amount(name, scarcity.free_in_sum)},
                                   {"mostFree", api::format_amount(name, scarcity.most_free)},
                                   {"nodes", scarcity.nodes}});
  }
  for (const NearLabel& label : diagnosis.near_labels) {
    report["nearLabels"].push_back({{"wanted", {{label.wanted.first, label.wanted.second}}},
                                    {"found", {{label.found.first, label.found.second}}},
                                    {"nodes", label.nodes}});
  }
  for (const SpreadCounts& counts : diagnosis.spread) {
    report["spread"].push_back(report::describe(counts));
  }
}

void add_answer(const PodExplanation& answer, const ReportContext& scene, bool with_nodes, Json& report) {
  const ClusterState& cluster = scene.cluster();
  const api::Pod& pod = cluster.pod(answer.pod).object;
  const Decision& decision = answer.explanation.decision;
  report["node"] = decision.node ? Json(cluster.nodes().name(*decision.node)) : Json();
  if (!answer.bound_to.empty()) {
    report["boundTo"] = answer.bound_to;
  }
  report["qosClass"] = api::qos_class(*pod.spec->containers);
  if (decision.node) {
    report["findings"] = leads_of(answer, cluster);
  } else {
    report["message"] = decision.message;
    report["why"] = answer.cause.sentence;
    report["fixes"] = answer.fixes;
  }
  if (answer.new_node) {
    report["newNode"] = report::describe(*answer.new_node);
  }
  add_gpus(answer.gpus, report);
  if (!answer.unprovided.empty()) {
    report["unprovided"] = report::describe(answer.unprovided);
  }
  if (decision.post_filter.release) {
    report["freedClaim"] = decision.post_filter.release->claim;
  }
  if (const std::optional<Preemption>& preemption = decision.post_filter.preemption) {
    report["preemption"]["node"] = cluster.nodes().name(preemption->node);
    for (const PodId victim : preemption->victims) {
      report["preemption"]["victims"].push_back(cluster.pod(victim).object.meta.key());
    }
  } else if (!decision.post_filter.why_not.empty()) {
    report["noPreemption"] = decision.post_filter.why_not;
  }
  if (!decision.node && answer.explanation.was_tried) {
    add_diagnosis(answer, report);
  }
  if (!answer.explanation.notes.empty()) {
    report["notes"] = answer.explanation.notes;
  }
  report["groups"] = Json::array();
  for (const NodeGroup& group : answer.groups) {
    report["groups"].push_back({{"nodes", group.nodes.size()}, {"reasons", report::describe(group.causes, cluster)}});
  }
  if (with_nodes) {
    Json& nodes = report["nodes"] = Json::array();
    for (const NodeVerdict& verdict : answer.explanation.nodes) {
      nodes.push_back(describe(verdict, cluster));
    }
  }
}

}  // namespace

Json describe(const SpreadCounts& counts) {
  return {{"topologyKey", counts.constraint.topology_key},
          {"maxSkew", counts.constraint.max_skew},
          {"skew", counts.skew()},
          {"counts", Json::object_t(counts.by_domain.begin(), counts.by_domain.end())}};
}

Json describe(const std::vector<Cause>& causes, const ClusterState& cluster) {
  Json all = Json::array();
  for (const Cause& cause : causes) {
    const Cause::Variant& nearest = cause.variants.front();
    Json example{{"node", cluster.nodes().name(nearest.nodes.front())}, {"detail", nearest.detail}};
    if (!nearest.blocker.empty()) {
      example["pod"] = nearest.blocker;
    }
    all.push_back({{"reason", cause.reason}, {"nodes", cause.nodes}, {"nearest", std::move(example)}});
  }
  return all;
}

Json describe(const PodExplanation& answer, const ReportContext& scene) {
  Json report = roomy_object();
  report["pod"] = scene.cluster().pod(answer.pod).object.meta.key();
  add_answer(answer, scene, true, report);
  if (!answer.shortfalls.empty()) {
    add_shortfalls(answer.shortfalls, report);
  }
  return report;
}

Json describe(const PendingCase& one, const ReportContext& scene, bool with_nodes) {
  const api::Meta& first = scene.cluster().pod(one.pods.front()).object.meta;
  Json report = roomy_object();
  report["pod"] = first.key();
  report["workload"] = workload_of(first).to_string();
  for (const PodId pod : one.pods) {
    report["pods"].push_back(scene.cluster().pod(pod).object.meta.key());
  }
  report["cause"] = one.cause;
  report["message"] = one.message;
  if (one.answer) {
    add_answer(*one.answer, scene, with_nodes, report);
  }
  return report;
}

void write_json(const Page& page, const std::vector<PendingCase>& cases, const Shortfalls& shortfalls,
                const ReportContext& scene) {
  Json report = describe(cases.front(), scene, true);
  add_shortfalls(shortfalls, report);
  for (const PendingCase& other : std::span(cases).subspan(1)) {
    report["otherCases"].push_back(describe(other, scene, false));
  }
  print(page, report);
}

void write_json(const Page& page, const std::vector<PendingCase>& cases, const Plan& plan, const ReportContext& scene) {
  Json report = roomy_object();
  Json& all = report["pending"] = Json::array();
  std::size_t pods = 0;
  for (const PendingCase& one : cases) {
    all.push_back(describe(one, scene, false));
    pods += one.pods.size();
  }
  if (scene.simulated.autoscaling().adds_nodes()) {
    report["newNodes"] = describe_new_nodes(scene.simulated);
  }
  report["summary"] = {{"pending", pods},
                       {"placed", plan.pods_placed()},
                       {"victims", plan.victims().size()},
                       {"lost", plan.scenario_result.lost()},
                       {"blocked", plan.scenario_result.blocked.size()},
                       {"brokenBudgets", plan.scenario_result.broken_budgets.size()}};
  add_shortfalls(plan.shortfalls, report);
  print(page, report);
}

}  // namespace berth::report
