#include "report/explain/rejections.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "advice/explain/amounts.h"
#include "base/text.h"
#include "report/web/node_map.h"

namespace berth::report {
namespace {

struct RejectingNodes {
  std::string pool;
  std::string type;
  std::set<std::string> zones;
  std::vector<std::string> names;
  /// For each reason, the node that misses by least.
  std::map<std::string_view, std::pair<NodeId, const Refusal*>> nearest;
  std::set<std::string_view> varying;  ///< The reasons whose details differ among the nodes.
};

std::vector<RejectingNodes> group_rejections(const Explanation& explanation, const SimulatedCluster& simulated) {
  std::map<std::tuple<std::string, std::string, std::set<std::string_view>>, RejectingNodes> groups;
  for (const NodeVerdict& verdict : explanation.nodes) {
    if (verdict.refusals.empty()) {
      continue;
    }
    const api::Node& node = simulated.state().nodes()[verdict.node];
    std::set<std::string_view> reasons;
    for (const Refusal& refusal : verdict.refusals) {
      const bool tells_apart =
          refusal.code == ReasonCode::untolerated_taint || (refusal.code == ReasonCode::other && refusal.miss == 0);
      reasons.insert(tells_apart ? refusal.detail : refusal.reason);
    }
    RejectingNodes empty{.pool = pool_name(simulated, verdict.node),
                         .type = node.meta.labels->value_or(api::instance_type_label, "")};
    RejectingNodes& group = groups.try_emplace({empty.pool, empty.type, std::move(reasons)}, empty).first->second;
    group.names.push_back(node.meta.name);
    group.zones.insert(node.meta.labels->value_or(api::zone_label, ""));
    for (const Refusal& refusal : verdict.refusals) {
      auto& best = group.nearest.try_emplace(refusal.reason, verdict.node, &refusal).first->second;
      if (refusal.detail != best.second->detail || refusal.blocker != best.second->blocker) {
        group.varying.insert(refusal.reason);
      }
      best = refusal.miss < best.second->miss ? std::pair(verdict.node, &refusal) : best;
    }
  }
  std::vector<RejectingNodes> all;
  all.reserve(groups.size());
  for (auto& [key, group] : groups) {
    group.zones.erase("");
    all.push_back(std::move(group));
  }
  std::ranges::stable_sort(
      all, {}, [](const RejectingNodes& one) { return std::pair(one.nearest.size(), -std::ssize(one.names)); });
  return all;
}

std::string words_of(const Refusal& refusal, NodeId node, bool is_one_of_many, const ClusterState& cluster, PodId pod) {
  const std::int64_t needed =
      refusal.resource ? demand_for(cluster.pod(pod).shape->demands, *refusal.resource).asked : 0;
  if (needed > 0 && refusal.miss > 0) {
    const std::string& name = cluster.resources().name(*refusal.resource);
    if (cluster.resources()[*refusal.resource].allocatable[index(node)] == 0) {
      return fmt::format("no {}", spoken_name(name));
    }
    return fmt::format("needs {}, has {}{} free", spoken_need(name, needed), is_one_of_many ? "at most " : "",
                       spoken_number(name, std::max<std::int64_t>(0, needed - refusal.miss)));
  }
  const bool detail_says_all = refusal.code != ReasonCode::other || refusal.detail == refusal.reason;
  return fmt::format("{}{}{}{}", detail_says_all ? "" : fmt::format("{}: ", predicate_of(refusal.reason)),
                     refusal.detail, refusal.blocker ? ": " + cluster.pod(*refusal.blocker).object.meta.key() : "",
                     is_one_of_many ? " (for example)" : "");
}

std::string why_rejected(const RejectingNodes& group, const ClusterState& cluster, PodId pod) {
  const auto has = [&](ReasonCode code) {
    return std::ranges::any_of(group.nearest, [&](const auto& entry) { return entry.second.second->code == code; });
  };
  std::vector<std::string> parts;
  for (const auto& [reason, nearest] : group.nearest) {
    // A workload's own anti-affinity holds both ways, and once is enough.
    if (nearest.second->code != ReasonCode::existing_anti_affinity || !has(ReasonCode::pod_affinity)) {
      parts.push_back(words_of(*nearest.second, nearest.first, group.varying.contains(reason), cluster, pod));
    }
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

/// "us-east-1a, 1b, 1c".
std::string list_zones(const std::set<std::string>& zones) {
  std::vector<std::string_view> parts(zones.begin(), zones.end());
  const std::string_view region = parts.empty() ? "" : parts.front().substr(0, parts.front().rfind('-') + 1);
  for (std::size_t position = 1; position < parts.size(); ++position) {
    parts[position].remove_prefix(parts[position].starts_with(region) ? region.size() : 0);
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

void write_rejections(const Page& page, const PodExplanation& answer, const ReportContext& scene) {
  constexpr std::size_t most_groups = 10;
  constexpr std::size_t most_node_names = 3;
  if (answer.groups.empty()) {
    return;
  }
  const std::vector<RejectingNodes> groups = group_rejections(answer.explanation, scene.simulated);
  const bool has_kinds =
      std::ranges::any_of(groups, [](const RejectingNodes& one) { return !one.pool.empty() || !one.type.empty(); });
  const bool has_zones = std::ranges::any_of(groups, [](const RejectingNodes& one) { return !one.zones.empty(); });
  const auto without_unknown = [&](auto columns) {
    columns.erase(columns.begin() + 3, columns.begin() + (has_zones ? 3 : 4));
    columns.erase(columns.begin() + 1, columns.begin() + (has_kinds ? 1 : 3));
    return columns;
  };
  Table table;
  table.header(without_unknown(std::vector<std::string>{"NODES", "POOL", "TYPE", "ZONES", "WHY"}));
  const std::size_t shown = page.shown(groups.size(), most_groups);
  for (const RejectingNodes& group : std::span(groups).first(shown)) {
    const std::string names = page.abridged(group.names, most_node_names);
    table.row(without_unknown(std::vector<Cell>{{.text = has_kinds ? std::to_string(group.names.size()) : names},
                                                {.text = group.pool.empty() ? "-" : group.pool},
                                                {.text = group.type.empty() ? "-" : group.type},
                                                {.text = group.zones.empty() ? "-" : list_zones(group.zones)},
                                                {.text = why_rejected(group, scene.cluster(), answer.pod),
                                                 .note = has_kinds && (page.complete || page.is_web) ? names : ""}}));
  }
  page.line("");
  page.line("Why each node was rejected:", Tone::strong);
  table.print(page);
  page.left_out(groups.size() - shown, "group");
}

}  // namespace berth::report
