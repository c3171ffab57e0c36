#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "api/resources.h"
#include "base/text.h"
#include "report/explain/explain_report.h"
#include "report/explain/explain_words.h"
#include "report/gpu_report.h"
#include "report/shortfall_report.h"
#include "report/sizing_report.h"

namespace berth::report {
namespace {

constexpr std::size_t most_groups = 6;
constexpr std::size_t most_variants = 3;
constexpr std::size_t most_node_names = 3;
constexpr std::size_t most_scored_nodes = 10;

/// The plugin's name without what is the same in several, so that the columns fit a terminal.
std::string short_name(std::string_view plugin) {
  for (const std::string_view prefix : {"NodeResources", "Pod"}) {
    plugin.remove_prefix(plugin.starts_with(prefix) ? prefix.size() : 0);
  }
  return std::string(plugin);
}

void write_scores(const Page& page, const PodExplanation& answer, const ClusterState& cluster) {
  const std::vector<const NodeVerdict*> ranked = answer.ranking();
  page.line(fmt::format("{} of {} fit.", ranked.size(), counted(answer.explanation.nodes.size(), "node")));
  for (const std::string& lead : leads_of(answer, cluster)) {
    page.line(lead);
  }
  page.line("");

  Table table;
  std::vector<std::string> titles{"NODE", "TOTAL"};
  for (const PluginScore& score : ranked.front()->scores) {
    titles.push_back(short_name(score.plugin));
  }
  table.header(titles);
  const std::size_t shown = page.shown(ranked.size(), most_scored_nodes);
  for (const NodeVerdict* verdict : std::span(ranked).first(shown)) {
    const Tone tone = verdict == ranked.front() ? Tone::good : Tone::plain;
    std::vector<Cell> cells{{.text = cluster.nodes().name(verdict->node), .tone = tone},
                            {.text = std::to_string(verdict->total), .tone = tone}};
    for (const PluginScore& score : verdict->scores) {
      cells.push_back({.text = std::to_string(score.score)});
    }
    table.row(std::move(cells));
  }
  table.print(page);
  page.left_out(ranked.size() - shown, "node");
}

void write_post_filter(const Page& page, const PostFilterResult& post_filter, const ClusterState& cluster) {
  if (post_filter.release) {
    page.line(
        fmt::format("The claim {} would give up its devices, and the pod be tried again.", post_filter.release->claim));
  }
  if (post_filter.preemption) {
    std::vector<std::string> victims;
    for (const PodId victim : post_filter.preemption->victims) {
      victims.push_back(cluster.pod(victim).object.meta.key());
    }
    page.line("");
    page.line(fmt::format("Preemption would make room on {} by evicting {}.",
                          cluster.nodes().name(post_filter.preemption->node), fmt::join(victims, ", ")),
              Tone::warning);
  } else if (!post_filter.why_not.empty() && page.complete) {
    page.line("");
    page.line("No preemption: " + post_filter.why_not);
  }
}

std::string names_of(const Page& page, const std::vector<NodeId>& nodes, const ClusterState& cluster) {
  std::vector<std::string> names;
  for (const NodeId node : std::span(nodes).first(page.shown(nodes.size(), most_node_names))) {
    names.push_back(cluster.nodes().name(node));
  }
  return list_of(names, nodes.size());
}

std::string words_of(const Cause::Variant& variant) {
  return variant.blocker.empty() ? variant.detail : fmt::format("{}: {}", variant.detail, variant.blocker);
}

void write_variants(const Page& page, const Cause& cause, const ClusterState& cluster, const std::string& indent) {
  Table table(indent);
  const std::size_t shown = page.shown(cause.variants.size(), most_variants);
  for (const Cause::Variant& variant : std::span(cause.variants).first(shown)) {
    table.row({{.text = words_of(variant)}, {.text = names_of(page, variant.nodes, cluster), .tone = Tone::faint}});
  }
  table.print(page);
  page.left_out(cause.variants.size() - shown, "case", indent);
}

void write_groups(const Page& page, const std::vector<NodeGroup>& groups, const ClusterState& cluster) {
  if (groups.empty()) {
    return;
  }
  page.line("");
  page.line("Nodes, by all that refuses them:", Tone::strong);
  const std::size_t shown = page.shown(groups.size(), most_groups);
  for (const NodeGroup& group : std::span(groups).first(shown)) {
    page.line("  " + names_of(page, group.nodes, cluster), Tone::warning);
    for (const Cause& cause : group.causes) {
      if (cause.variants.front().detail == cause.reason) {
        page.line("    " + cause.reason);
      } else if (cause.variants.size() == 1) {
        page.line(fmt::format("    {}: {}", predicate_of(cause.reason), words_of(cause.variants.front())));
      } else {
        page.line(fmt::format("    {}:", predicate_of(cause.reason)));
        write_variants(page, cause, cluster, "      ");
      }
    }
  }
  page.left_out(groups.size() - shown, "group", "  ");
}

/// All that follows the first line.
void write_answer(const Page& page, const PodExplanation& answer, const ReportContext& scene) {
  const Decision& decision = answer.explanation.decision;
  for (const std::string& note : answer.explanation.notes) {
    page.line(note, Tone::faint);
  }
  if (decision.node) {
    write_scores(page, answer, scene.cluster());
    write_groups(page, answer.groups, scene.cluster());
    return;
  }
  page.line(decision.message);
  if (answer.explanation.was_tried) {
    page.line("");
    for (const std::string& finding : findings_of(answer.diagnosis)) {
      page.line(finding);
    }
  }
  write_groups(page, answer.groups, scene.cluster());
  write_gpus(page, answer.gpus, "this pod");
  write_pool_refusals(page, answer.unprovided);
  write_post_filter(page, decision.post_filter, scene.cluster());
  if (answer.bound_to.empty()) {
    write_fixes(page, answer, scene);
  }
}

}  // namespace

void write_causes(const Page& page, const std::vector<Cause>& causes, const ClusterState& cluster) {
  for (const Cause& cause : causes) {
    page.line(fmt::format("  {}: {}", counted(cause.nodes, "node"), predicate_of(cause.reason)), Tone::warning);
    write_variants(page, cause, cluster, "    ");
  }
}

void write_table(const Page& page, const PodExplanation& answer, const ReportContext& scene) {
  const Decision& decision = answer.explanation.decision;
  const api::Pod& pod = scene.cluster().pod(answer.pod).object;
  if (pod.meta.owner->is_node()) {
    page.line("This is a static pod, which its kubelet runs with no word from any scheduler.", Tone::warning);
  }
  if (answer.new_node && decision.node) {
    page.line(pod.meta.key() + " waits for a new node.", Tone::good);
    page.line(launch_sentence(*answer.new_node));
    write_shortfalls(page, answer.shortfalls);
    return;
  }
  const std::string subject =
      answer.bound_to.empty()
          ? pod.meta.key()
          : fmt::format("{} {} on {}. Placed afresh, it", pod.meta.key(),
                        answer.shortfalls.empty() && !pod.status.unready ? "runs" : "is", answer.bound_to);
  if (decision.node) {
    page.line(fmt::format("{} goes to {}. Its QoS class is {}.", subject, scene.cluster().nodes().name(*decision.node),
                          api::qos_class(*pod.spec->containers)),
              Tone::good);
  } else {
    page.line(subject + (decision.post_filter.preemption ? " fits on no node as things stand." : " stays Pending."),
              Tone::bad);
  }
  write_answer(page, answer, scene);
  write_shortfalls(page, answer.shortfalls);
}

void write_table(const Page& page, const std::vector<PendingCase>& cases, const Plan& plan,
                 const ReportContext& scene) {
  if (cases.empty() && !plan.shortfalls.empty()) {
    page.line("No pod is Pending, but some do not run.", Tone::bad);
  } else if (const std::size_t placed = plan.pods_placed(); cases.empty()) {
    page.line(placed == 0
                  ? "No pod is Pending."
                  : fmt::format("No pod stays Pending; {} without a node would get one.", counted(placed, "pod")),
              Tone::good);
  }
  write_waits(page, scene.simulated);
  if (!cases.empty() && scene.simulated.autoscaling().fleet().launch_count() > 0) {
    page.line("");
  }
  constexpr std::size_t most_listed = 20;
  if (cases.size() > 1) {
    Table table;
    table.header({"CAUSE", "PENDING"});
    const std::size_t shown = page.shown(cases.size(), most_listed);
    for (std::size_t row = 0; row < shown; ++row) {
      const bool is_repeat = row > 0 && cases[row - 1].cause == cases[row].cause;
      table.row({{.text = is_repeat ? "" : cases[row].cause, .tone = Tone::warning},
                 {.text = pods_of(cases[row], scene.cluster())}});
    }
    table.print(page);
    page.left_out(cases.size() - shown, "case");
  }
  std::size_t unanswered = 0;
  for (const PendingCase& one : cases) {
    if (!one.answer) {
      ++unanswered;
      continue;
    }
    if (cases.size() > 1) {
      page.line("");
    }
    page.line(fmt::format("{} {} Pending.", pods_of(one, scene.cluster()), one.pods.size() > 1 ? "stay" : "stays"),
              Tone::bad);
    write_answer(page, *one.answer, scene);
  }
  page.left_out(unanswered, "explanation");
  write_shortfalls(page, plan.shortfalls);
  for (const auto& [budget, victims] : plan.scenario_result.broken_budgets) {
    page.line(fmt::format("Preemption would break the disruption budget {}.", budget), Tone::bad);
  }
  for (const auto& [count, eviction_outcome] :
       {std::pair(plan.victims(), "be preempted"), std::pair(plan.scenario_result.lost(), "be lost"),
        std::pair(plan.scenario_result.blocked.size(), "block the drain")}) {
    if (count > 0) {
      page.line(fmt::format("{} would {}; berth plan names them.", counted(count, "running pod"), eviction_outcome),
                Tone::warning);
    }
  }
}

}  // namespace berth::report
