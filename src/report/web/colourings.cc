#include "report/web/colourings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"

namespace berth::report {
namespace {

Look look_of(const NodeVerdict& verdict, bool is_chosen, const ClusterState& cluster) {
  if (verdict.refusals.empty()) {
    Look look{.tone = is_chosen ? "best" : "good", .note = fmt::format("score {}", verdict.total)};
    for (const PluginScore& score : verdict.scores) {
      look.lines.push_back(fmt::format("{}: {}", score.plugin, score.score));
    }
    return look;
  }
  Look look{.tone = verdict.refusals.size() == 1 ? "high" : "full", .note = counted(verdict.refusals.size(), "reason")};
  for (const Refusal& refusal : verdict.refusals) {
    look.lines.push_back(fmt::format("{}: {}{}", predicate_of(refusal.reason), refusal.detail,
                                     refusal.blocker ? ": " + cluster.pod(*refusal.blocker).object.meta.key() : ""));
  }
  return look;
}

Look look_of(const Outage& outage) {
  constexpr std::size_t most_named = 20;
  const std::vector<AffectedWorkload>& hurt = outage.affected_workloads;
  Look look{.tone = "good",
            .note = "survived",
            .lines = {fmt::format("Without {}: {} displaced, {} preempted.", outage.name,
                                  counted(outage.displaced, "pod"), outage.preempted)}};
  if (!hurt.empty()) {
    look.tone = std::ranges::any_of(hurt, &AffectedWorkload::loses_every_replica) ? "full" : "high";
    look.note = fmt::format("{} hurt", counted(hurt.size(), "workload"));
  }
  for (const AffectedWorkload& one : std::span(hurt).first(std::min(hurt.size(), most_named))) {
    look.lines.push_back(fmt::format("{}: {}", one.workload.to_string(),
                                     one.not_rescheduled > 0
                                         ? fmt::format("{} of {} not rescheduled", one.not_rescheduled, one.replicas)
                                         : "loses every replica"));
  }
  return look;
}

Look look_of(const rebalance::Balance::Node& node) {
  const auto percent = [](double share) { return std::llround(std::min(share, 1e9) * 100); };
  const auto fullest = percent(std::max(node.cpu, node.memory));
  static constexpr auto tones =
      std::to_array<std::pair<int, std::string_view>>({{90, "full"}, {75, "high"}, {40, "half"}, {INT_MIN, "low"}});
  return {.tone = node.is_in_use ? std::ranges::find_if(tones, [&](auto one) { return fullest >= one.first; })->second
                                 : "none",
          .note = node.is_in_use ? fmt::format("{}%{}", fullest, node.is_hot ? ", hot" : "") : "not in use",
          .lines = {fmt::format("{}, {}% of its CPU, {}% of its memory", counted(node.pods, "pod"), percent(node.cpu),
                                percent(node.memory))}};
}

}  // namespace

Colouring by_verdict(const PodExplanation& answer, const ClusterState& cluster) {
  const auto look = [&answer, &cluster](NodeId node) {
    const auto found = std::ranges::lower_bound(answer.explanation.nodes, node, {}, &NodeVerdict::node);
    return found != answer.explanation.nodes.end() && found->node == node
               ? look_of(*found, answer.explanation.decision.node == node, cluster)
               : Look{.tone = "none", .note = "not tried"};
  };
  return {.name = "verdict on " + workload_of(cluster.pod(answer.pod).object.meta).to_string(),
          .legend = {{"best", "chosen"}, {"good", "fits"}, {"high", "one reason against"}, {"full", "several"}},
          .look = look};
}

std::vector<Colouring> by_verdicts(const std::vector<PendingCase>& cases, const ClusterState& cluster,
                                   bool is_opening) {
  constexpr std::size_t most_drawn = 20;
  std::vector<Colouring> all;
  for (const PendingCase& one : cases) {
    if (one.answer && all.size() < most_drawn) {
      all.emplace_back(by_verdict(*one.answer, cluster)).is_opening = is_opening;
    }
  }
  return all;
}

Colouring by_outage(const Survival& survival) {
  std::map<NodeId, const Outage*> outages;
  for (const Outage& outage : survival.outages) {
    std::ranges::for_each(outage.nodes, [&](NodeId node) { outages[node] = &outage; });
  }
  return {.name = "the loss of its " + (survival.key.empty() ? "node" : survival.key),
          .legend = {{"good", "survived"}, {"high", "pods not rescheduled"}, {"full", "a workload goes down"}},
          .look = [outages = std::move(outages)](NodeId node) {
            return outages.contains(node) ? look_of(*outages.at(node)) : Look{.tone = "none", .note = "not tried"};
          }};
}

std::vector<Colouring> by_moves(const rebalance::Proposal& proposal, const ClusterState& cluster) {
  std::map<std::string, NodeId> origins;
  std::ranges::for_each(proposal.moves, [&](const rebalance::Move& move) { origins.try_emplace(move.pod, move.from); });
  std::map<NodeId, std::vector<std::string>> earlier;
  for (const PodId id : cluster.all_pods()) {
    const api::Pod& pod = cluster.pod(id).object;
    if (const NodeId* origin = find_in(origins, pod.meta.key())) {
      earlier[*origin].push_back(pod.meta.key());
    } else if (!pod.node_name.empty()) {
      earlier[cluster.pod(id).node.value()].push_back(pod.meta.key());
    }
  }
  Colouring after{
      .name = fmt::format("{}, after the moves", proposal.by_load ? "load" : "requests"),
      .legend = {{"none", "not in use"}, {"low", "under 40%"}, {"half", "40%"}, {"high", "75%"}, {"full", "90% up"}},
      .look = [&proposal](NodeId node) { return look_of(proposal.after.nodes[index(node)]); }};
  Colouring before{.name = fmt::format("{}, before the moves", proposal.by_load ? "load" : "requests"),
                   .legend = after.legend,
                   .look = [&proposal, earlier = std::move(earlier)](NodeId node) {
                     Look look = look_of(proposal.before.nodes[index(node)]);
                     look.pods = earlier.contains(node) ? earlier.at(node) : std::vector<std::string>();
                     return look;
                   }};
  return {std::move(after), std::move(before)};
}

}  // namespace berth::report
