#include "report/html_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "api/resources.h"
#include "base/text.h"
#include "report/explain/explain_report.h"
#include "report/footer.h"
#include "report/page_text.h"
#include "report/plan/plan_report.h"
#include "report/plan/usage_table.h"
#include "report/rebalance_report.h"
#include "report/shortfall_report.h"
#include "report/simulation_report.h"
#include "report/survive_report.h"

namespace berth::report {
namespace {

/// There is no standard label for it.
std::string rack_of(const api::Node& node) {
  for (const auto& [key, value] : *node.meta.labels) {
    if (key == "rack" || key.ends_with("/rack")) {
      return value;
    }
  }
  return "";
}

Json describe(const ClusterState& cluster, NodeId id, const std::vector<ResourceId>& resources) {
  const api::Node& node = cluster.nodes()[id];
  Json json = roomy_object();
  json.update({{"name", node.meta.name},
               {"zone", zone_of(cluster, id)},
               {"rack", rack_of(node)},
               {"cordoned", node.unschedulable}});
  for (const char* list : {"labels", "taints", "use", "pods"}) {
    json[list] = Json::array();
  }
  for (const auto& [key, value] : *node.meta.labels) {
    json["labels"].push_back(fmt::format("{}={}", key, value));
  }
  for (const api::Taint& taint : node.taints) {
    json["taints"].push_back(taint.to_string());
  }
  for (const ResourceId resource : resources) {
    const std::string& name = cluster.resources().name(resource);
    const Wide requested = cluster.resources()[resource].requested[index(id)];
    const std::int64_t allocatable = cluster.resources()[resource].allocatable[index(id)];
    const std::string words =
        fmt::format("{} of {}", api::format_at_most(name, requested), api::format_at_most(name, allocatable));
    json["use"].push_back(allocatable > 0 ? Json{{"percent", saturate(requested * 100 / allocatable)}, {"words", words}}
                                          : Json());
  }
  for (const PodInfo& pod_info : cluster.pod_infos(id)) {
    json["pods"].push_back(cluster.pod(pod_info.pod).object.meta.key());
  }
  return json;
}

Json describe(const std::vector<PendingCase>& cases, const ReportContext& scene) {
  Json all = Json::array();
  for (const PendingCase& one : cases) {
    all.push_back(report::describe(one, scene, true));
  }
  return all;
}

void write(const Page& page, std::string_view command, const ClusterState& cluster, Json report, Json cases) {
  Json content = roomy_object();
  content["command"] = command;
  content["report"] = std::move(report);
  add_footer(page, content);
  content["decidedAs"] = page.version != nullptr ? version_sentence(*page.version) : "";
  content["cases"] = std::move(cases);
  std::vector<ResourceId> resources = resources_in_use(cluster);
  resources.push_back(resource::pods);
  for (const ResourceId resource : resources) {
    content["resources"].push_back(cluster.resources().name(resource));
  }
  Json& nodes = content["nodes"] = Json::array();
  for (const NodeId node : cluster.nodes().present()) {
    nodes.push_back(describe(cluster, node, resources));
  }
  // With no "<" in it, no name can end the script element that holds the data.
  const std::string data = fmt::to_string(fmt::join(split(compact(content), "<"), "\\u003c"));
  constexpr std::string_view slot = "{{data}}";
  const std::size_t at = page_text.find(slot);
  page.out << page_text.substr(0, at) << data << page_text.substr(at + slot.size());
}

}  // namespace

void write_page(const Page& page, const Plan& plan, const std::vector<PendingCase>& cases, const ReportContext& scene,
                const sizing::Sizing* sizing) {
  write(page, "plan", scene.cluster(), describe(plan, scene.cluster(), sizing), describe(cases, scene));
}

void write_page(const Page& page, const PodExplanation& answer, const ReportContext& scene) {
  Json report;
  if (!answer.shortfalls.empty()) {
    add_shortfalls(answer.shortfalls, report);
  }
  write(page, "explain", scene.cluster(), std::move(report), Json::array({describe(answer, scene)}));
}

void write_page(const Page& page, const std::vector<PendingCase>& cases, const Shortfalls& shortfalls,
                const ReportContext& scene) {
  Json report;
  add_shortfalls(shortfalls, report);
  write(page, "explain", scene.cluster(), std::move(report), describe(cases, scene));
}

void write_page(const Page& page, const Survival& survival, const ClusterState& cluster) {
  write(page, "survive", cluster, describe(survival, cluster), nullptr);
}

void write_page(const Page& page, const rebalance::Proposal& proposal, const ClusterState& cluster) {
  write(page, "rebalance", cluster, describe(proposal, cluster), nullptr);
}

void write_page(const Page& page, const simulation::Outcome& outcome, const ClusterState& cluster) {
  write(page, "simulate", cluster, describe(outcome), nullptr);
}

}  // namespace berth::report
