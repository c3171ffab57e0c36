// The part of Scheduler that says why: what refuses a pod on each node, and how the other nodes score.

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "engine/scheduler.h"

namespace berth {
namespace {

std::vector<std::string> comments_on(const Cycle& cycle, const Profile& profile, std::optional<NodeId> chosen) {
  std::vector<std::string> all;
  for (Commentator* commentator : profile.commentators) {
    commentator->comment(cycle, all);
    if (chosen) {
      commentator->comment_on_choice(cycle, *chosen, all);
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

std::vector<Refusal> Scheduler::refusals(PodId id, NodeId node) {
  const Cycle cycle = begin(id);
  if (Decision unused; sift(cycle, unused) == nullptr) {
    return {};
  }
  sieve_.diagnose();
  return refusals(cycle, node, true);
}

std::vector<Obstacle> Scheduler::obstacles(PodId id) {
  const Cycle cycle = begin(id);
  if (Decision unused; sift(cycle, unused) == nullptr) {
    return {};
  }
  if (!sieve_.veto().empty()) {
    return {{.reason = sieve_.veto(), .nodes = cluster_.nodes().present()}};
  }
  std::vector<Obstacle> found;
  for (const Check* check : sieve_.checks()) {
    if (NodeSet refused = sieve_.considered() - check->passing; !refused.empty()) {
      found.push_back({.reason = check->filter.plugin->reason(cycle, check->test.tag),
                       .nodes = std::move(refused),
                       .reads_pods = check->test.reads_pods});
    }
  }
  return found;
}

std::vector<Refusal> Scheduler::refusals(const Cycle& cycle, NodeId node, bool with_wanted) const {
  std::vector<Refusal> found;
  if (!sieve_.veto().empty()) {
    found.push_back({.plugin = sieve_.veto_plugin(), .reason = sieve_.veto(), .detail = sieve_.veto(), .first = true});
  } else if (!sieve_.considered().contains(node)) {
    found.push_back({.plugin = sieve_.narrowed_by().front(),
                     .reason = sieve_.narrowing_reason(),
                     .detail = "not among the nodes that the pod is tied to",
                     .first = true});
  }
  for (const Check* check : sieve_.checks()) {
    if (check->passing.contains(node)) {
      continue;
    }
    const Filter& filter = *check->filter.plugin;
    const std::size_t tag = check->test.tag;
    found.push_back({.plugin = check->filter.name,
                     .reason = filter.reason(cycle, tag),
                     .detail = sieve_.held_for_nominees().contains(node)
                                   ? "held for a pod that is nominated to this node"
                                   : filter.detail(cycle, tag, node),
                     .miss = filter.miss(cycle, tag, node),
                     .blocker = filter.blocker(cycle, tag, node),
                     .wanted = with_wanted ? filter.wanted(cycle, tag) : std::vector<api::NodeTerm>(),
                     .first = check->refused.contains(node)});
  }
  return found;
}

Explanation Scheduler::explain(PodId id) {
  const std::optional<Gang> gang = gang_of(id);
  std::optional<Decision> refusal = gang ? gang_refusal(id, *gang) : std::nullopt;
  Explanation explanation = explain_alone(id);
  if (!gang) {
    return explanation;
  }
  if (!refusal) {
    explanation.notes.push_back(fmt::format("{} has room to start. This is the pod judged alone.", gang->name));
    return explanation;
  }
  if (const std::size_t victims = refusal->victims().size(); victims > 0) {
    explanation.notes.push_back(fmt::format("{} would start by preempting {}.", gang->name, counted(victims, "pod")));
  }
  explanation.decision = std::move(*refusal);
  for (NodeVerdict& verdict : explanation.nodes) {
    if (verdict.refusals.empty()) {
      verdict = {
          .node = verdict.node,
          .refusals = {{.plugin = gang->plugin,
                        .reason = "node(s) had room for this pod, but its gang cannot start",
                        .detail = explanation.decision.message.substr(0, explanation.decision.message.find(". ")),
                        .first = true}}};
    }
  }
  return explanation;
}

Explanation Scheduler::explain_alone(PodId id) {
  const Cycle cycle = begin(id);
  Explanation explanation;
  const Profile* profile = judge(cycle, explanation.decision);
  explanation.was_tried = profile != nullptr;
  if (profile != nullptr) {
    sieve_.diagnose();
    explanation.notes = comments_on(cycle, *profile, explanation.decision.node);
  }
  if (explanation.decision.node) {
    score(cycle, *profile);  // Choosing skips this where the outcome is already certain.
  }
  for (const NodeId node : cluster_.nodes().present()) {
    NodeVerdict& verdict = explanation.nodes.emplace_back(NodeVerdict{.node = node});
    if (profile == nullptr) {
      verdict.refusals.push_back(
          {.plugin = "Queue", .reason = "the pod is not tried", .detail = explanation.decision.message, .first = true});
    } else if (!sieve_.feasible().contains(node)) {
      verdict.refusals = refusals(cycle, node, false);
    } else {
      for (const auto& [scorer, scores] : scored_) {
        if (scores.uniform || !scores.by_node.empty()) {
          const std::int64_t normalised = scores.uniform ? *scores.uniform : scores.by_node[index(node)];
          verdict.scores.push_back({.plugin = scorer->name, .score = normalised * scorer->weight});
          verdict.total += verdict.scores.back().score;
        }
      }
    }
  }
  return explanation;
}

}  // namespace berth
