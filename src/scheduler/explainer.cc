#include "scheduler/explainer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "scheduler/gang_cycle.h"

namespace berth {
namespace {

std::vector<std::string> comments_on(const CycleState& cycle, const Profile& profile, std::optional<NodeId> chosen) {
  std::vector<std::string> all;
  for (ExplainPlugin* explain_plugin : profile.explain_plugins) {
    explain_plugin->comment(cycle, all);
    if (chosen) {
      explain_plugin->comment_on_choice(cycle, *chosen, all);
    }
  }
  std::vector<std::string> distinct;
  for (std::string& note : all) {
    if (!note.empty() && std::ranges::count(distinct, note) == 0) {
      distinct.push_back(std::move(note));
    }
  }
  return distinct;
}

}  // namespace

std::vector<Refusal> Explainer::refusals(PodId id, NodeId node) {
  const CycleState cycle = steps_.begin(id);
  if (Decision unused; steps_.run_filters(cycle, unused) == nullptr) {
    return {};
  }
  results_.diagnose();
  return refusals(cycle, node, true);
}

std::vector<RefusedNodes> Explainer::obstacles(PodId id) {
  const CycleState cycle = steps_.begin(id);
  if (Decision unused; steps_.run_filters(cycle, unused) == nullptr) {
    return {};
  }
  if (!results_.veto().empty()) {
    return {{.code = results_.veto_code(), .reason = results_.veto(), .nodes = steps_.cluster().nodes().present()}};
  }
  std::vector<RefusedNodes> found;
  for (const Check* check : results_.checks()) {
    if (NodeSet refused = results_.considered() - check->passing; !refused.empty()) {
      found.push_back({.code = check->code(),
                       .reason = check->filter->plugin->reason(cycle, check->test.tag),
                       .nodes = std::move(refused),
                       .reads_pods = check->test.reads_pods});
    }
  }
  return found;
}

std::optional<NodeSet> Explainer::suitable(PodId id) {
  const CycleState cycle = steps_.begin(id);
  if (const NodeTable& nodes = steps_.cluster().nodes(); nodes.size() == 0 && !steps_.hold(cycle.pod.object)) {
    return nodes.present();
  }
  if (Decision unused; steps_.run_filters(cycle, unused) == nullptr || !results_.veto().empty()) {
    return std::nullopt;
  }
  return results_.suitable();
}

std::vector<Refusal> Explainer::refusals(const CycleState& cycle, NodeId node, bool with_wanted) const {
  std::vector<Refusal> found;
  if (!results_.veto().empty()) {
    found.push_back({.plugin = results_.veto_plugin(),
                     .code = results_.veto_code(),
                     .reason = results_.veto(),
                     .detail = results_.veto(),
                     .first = true});
  } else if (!results_.considered().contains(node)) {
    found.push_back({.plugin = results_.narrowed_by().front()->name,
                     .code = results_.narrowed_by().front()->code,
                     .reason = results_.narrowing_reason(),
                     .detail = "not among the nodes that the pod is tied to",
                     .first = true});
  }
  for (const Check* check : results_.checks()) {
    if (check->passing.contains(node)) {
      continue;
    }
    const EnabledFilter& filter = *check->filter;
    const std::size_t tag = check->test.tag;
    Refusal& refusal = found.emplace_back(Refusal{.plugin = filter.name,
                                                  .code = check->code(),
                                                  .reason = check->reason_on(cycle, node),
                                                  .detail = results_.held_for_nominated_pods().contains(node)
                                                                ? "held for a pod that is nominated to this node"
                                                                : filter.plugin->detail(cycle, tag, node),
                                                  .first = check->refused.contains(node)});
    if (const RefusalFacts* facts = filter.facts) {
      refusal.miss = facts->miss(cycle, tag, node);
      refusal.resource = facts->resource_of(tag);
      refusal.blocker = facts->blocker(cycle, tag, node);
      refusal.wanted = with_wanted ? facts->wanted(cycle, tag) : std::vector<api::NodeTerm>();
    }
  }
  return found;
}

Explanation Explainer::explain(PodId id) {
  const std::optional<Gang> gang = find_gang(steps_, id);
  std::optional<Decisions> refusal = gang ? gang_refusal(steps_, id, *gang) : std::nullopt;
  Explanation explanation = explain_alone(id);
  if (!gang) {
    return explanation;
  }
  if (!refusal) {
    explanation.notes.push_back(fmt::format("{} has room to start. This is the pod judged alone.", gang->name));
    return explanation;
  }
  if (const std::size_t victims = victims_of(*refusal).size(); victims > 0) {
    explanation.notes.push_back(fmt::format("{} would start by preempting {}.", gang->name, counted(victims, "pod")));
  }
  explanation.decision = std::move(refusal->front());
  for (NodeVerdict& verdict : explanation.nodes) {
    if (verdict.refusals.empty()) {
      verdict = {.node = verdict.node,
                 .refusals = {{.plugin = gang->plugin,
                               .reason = "node(s) had room for this pod, but its gang cannot start",
                               .detail = explanation.decision.gang_summary,
                               .first = true}}};
    }
  }
  return explanation;
}

Explanation Explainer::explain_alone(PodId id) {
  const CycleState cycle = steps_.begin(id);
  Explanation explanation;
  const Profile* profile = steps_.judge(cycle, explanation.decision);
  explanation.was_tried = profile != nullptr;
  if (profile != nullptr) {
    results_.diagnose();
    explanation.notes = comments_on(cycle, *profile, explanation.decision.node);
  }
  std::span<const Scored> scored;
  if (explanation.decision.node) {
    scored = steps_.score(cycle, *profile);  // Choosing skips this where the outcome is already certain.
  }
  for (const NodeId node : steps_.cluster().nodes().present()) {
    NodeVerdict& verdict = explanation.nodes.emplace_back(NodeVerdict{.node = node});
    if (profile == nullptr) {
      verdict.refusals.push_back(
          {.plugin = "Queue", .reason = "the pod is not tried", .detail = explanation.decision.message, .first = true});
    } else if (!results_.feasible().contains(node)) {
      verdict.refusals = refusals(cycle, node, false);
    } else {
      for (const auto& [scorer, scores] : scored) {
        if (const std::optional<std::uint8_t> normalised = scores.on(node)) {
          verdict.scores.push_back({.plugin = scorer->name, .score = std::int64_t{*normalised} * scorer->weight});
          verdict.total += verdict.scores.back().score;
        }
      }
    }
  }
  return explanation;
}

}  // namespace berth
