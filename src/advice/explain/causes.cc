#include "advice/explain/causes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

namespace berth {
namespace {

class CauseCollector {
 public:
  void add(NodeId node, const Refusal& refusal) {
    Cause::Variant& variant = grouped_[refusal.reason][{refusal.detail, refusal.blocker}];
    codes_[refusal.reason] = refusal.code;
    variant.miss = refusal.miss;
    variant.nodes.push_back(node);
  }

  std::vector<Cause> finish(const ClusterState& cluster) && {
    std::vector<Cause> causes;
    for (auto& [reason, variants] : grouped_) {
      Cause& cause = causes.emplace_back(Cause{.reason = std::string(reason), .code = codes_.at(reason)});
      std::vector<NodeId> nodes;
      for (auto& [key, variant] : variants) {
        const auto& [detail, blocker] = key;
        variant.detail = detail;
        variant.blocker = blocker ? cluster.pod(*blocker).object.meta.key() : "";
        nodes.insert(nodes.end(), variant.nodes.begin(), variant.nodes.end());
        cause.variants.push_back(std::move(variant));
      }
      std::ranges::sort(nodes);  // A node can fail two constraints for one reason.
      cause.nodes = nodes.size() - std::ranges::unique(nodes).size();
      std::ranges::stable_sort(cause.variants, {},
                               [](const Cause::Variant& v) { return std::pair(v.miss, -std::ssize(v.nodes)); });
    }
    std::ranges::stable_sort(causes, std::greater{}, &Cause::nodes);
    return causes;
  }

 private:
  std::map<std::string_view, std::map<std::pair<std::string_view, std::optional<PodId>>, Cause::Variant>> grouped_;
  std::map<std::string_view, ReasonCode> codes_;
};

}  // namespace

std::vector<Cause> first_causes(const Explanation& explanation, const ClusterState& cluster) {
  CauseCollector collector;
  for (const NodeVerdict& verdict : explanation.nodes) {
    for (const Refusal& refusal : verdict.refusals) {
      if (refusal.first) {
        collector.add(verdict.node, refusal);
      }
    }
  }
  return std::move(collector).finish(cluster);
}

std::vector<NodeGroup> group_nodes(const Explanation& explanation, const ClusterState& cluster) {
  std::map<std::set<std::string_view>, std::pair<std::vector<NodeId>, CauseCollector>> by_reasons;
  for (const NodeVerdict& verdict : explanation.nodes) {
    if (verdict.refusals.empty()) {
      continue;
    }
    std::set<std::string_view> reasons;
    std::ranges::transform(verdict.refusals, std::inserter(reasons, reasons.end()), &Refusal::reason);
    auto& [nodes, collector] = by_reasons[std::move(reasons)];
    nodes.push_back(verdict.node);
    for (const Refusal& refusal : verdict.refusals) {
      collector.add(verdict.node, refusal);
    }
  }
  std::vector<NodeGroup> groups;
  groups.reserve(by_reasons.size());
  for (auto& [reasons, group] : by_reasons) {
    groups.push_back({.nodes = std::move(group.first), .causes = std::move(group.second).finish(cluster)});
  }
  std::ranges::stable_sort(groups, {},
                           [](const NodeGroup& g) { return std::pair(g.causes.size(), -std::ssize(g.nodes)); });
  return groups;
}

std::string nearest_cause(const std::vector<RefusedNodes>& obstacles) {
  struct Part {
    std::set<std::string_view> reasons;
    NodeSet nodes;
    bool is_barred = false;  ///< By what the node is, rather than by what runs on it.
  };
  std::vector<Part> parts;
  for (const RefusedNodes& obstacle : obstacles) {
    std::vector<Part> split_off{{.reasons = {}, .nodes = obstacle.nodes}};
    for (Part& part : parts) {
      split_off.front().nodes -= part.nodes;
      split_off.push_back({.reasons = part.reasons, .nodes = part.nodes & obstacle.nodes, .is_barred = part.is_barred});
      part.nodes -= obstacle.nodes;
    }
    for (Part& part : split_off) {
      part.reasons.insert(predicate_of(obstacle.reason));
      part.is_barred = part.is_barred || !obstacle.reads_pods;
      parts.push_back(std::move(part));
    }
    std::erase_if(parts, [](const Part& part) { return part.nodes.empty(); });
  }
  const auto nearest = std::ranges::min_element(
      parts, {}, [](const Part& part) { return std::tuple(part.is_barred, part.reasons.size(), ~part.nodes.count()); });
  return nearest == parts.end() ? "" : fmt::to_string(fmt::join(nearest->reasons, ", "));
}

std::string_view predicate_of(std::string_view reason) {
  constexpr std::string_view subject = "node(s) ";
  return reason.substr(reason.starts_with(subject) ? subject.size() : 0);
}

}  // namespace berth
