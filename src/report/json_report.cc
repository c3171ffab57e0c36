#include "report/json_report.h"

#include <nlohmann/json.hpp>

namespace berth {
namespace {

using Json = nlohmann::ordered_json;

void print(std::ostream& out, const Json& json) {
  out << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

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
    node["reasons"].push_back({{"plugin", refusal.plugin}, {"reason", refusal.reason}, {"detail", refusal.detail}});
  }
  return node;
}

}  // namespace

void write_json(std::ostream& out, const Plan& plan, const ClusterState& cluster) {
  Json placed = Json::array();
  std::size_t victims = 0;
  for (const Placement& placement : plan.placed) {
    const PodRecord& pod = cluster.pod(placement.pod);
    Json& entry = placed.emplace_back(
        Json{{"pod", pod.object.meta.key()}, {"node", cluster.nodes().name(pod.node.value_or(NodeId{}))}});
    if (!placement.victims.empty()) {
      entry["victims"] = placement.victims;
      victims += placement.victims.size();
    }
  }
  Json pending = Json::array();
  for (const Pending& waiting : plan.pending) {
    Json& entry =
        pending.emplace_back(Json{{"pod", cluster.pod(waiting.pod).object.meta.key()}, {"message", waiting.message}});
    if (!waiting.no_preemption.empty()) {
      entry["noPreemption"] = waiting.no_preemption;
    }
  }
  std::size_t unmade = 0;
  for (const Unmade& waiting : plan.unmade) {
    unmade += waiting.count;
  }
  // The keys go in first: an ordered object copies all its values each time that it grows.
  Json report{{"placed", nullptr},
              {"pending", nullptr},
              {"deleted", plan.deleted},
              {"summary",
               {{"placed", plan.placed.size()},
                {"pending", plan.pending.size()},
                {"notCreated", unmade},
                {"victims", victims},
                {"deleted", plan.deleted.size()}}}};
  report["placed"] = std::move(placed);
  report["pending"] = std::move(pending);
  print(out, report);
}

void write_json(std::ostream& out, const PodExplanation& answer, const ClusterState& cluster) {
  const Decision& decision = answer.explanation.decision;
  Json report{{"pod", cluster.pod(answer.pod).object.meta.key()}, {"node", nullptr}};
  if (!answer.bound_to.empty()) {
    report["boundTo"] = answer.bound_to;
  }
  if (decision.node) {
    report["node"] = cluster.nodes().name(*decision.node);
  } else {
    report["message"] = decision.message;
  }
  if (const std::optional<Preemption>& preemption = decision.remedy.preemption) {
    report["preemption"]["node"] = cluster.nodes().name(preemption->node);
    for (const PodId victim : preemption->victims) {
      report["preemption"]["victims"].push_back(cluster.pod(victim).object.meta.key());
    }
  } else if (!decision.remedy.why_not.empty()) {
    report["noPreemption"] = decision.remedy.why_not;
  }
  Json& nodes = report["nodes"] = Json::array();
  for (const NodeVerdict& verdict : answer.explanation.nodes) {
    nodes.push_back(describe(verdict, cluster));
  }
  print(out, report);
}

}  // namespace berth
