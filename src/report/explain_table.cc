#include "report/explain_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace berth {
namespace {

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

void write_scores(const Page& page, const Explanation& explanation, const ClusterState& cluster) {
  std::vector<const NodeVerdict*> ranked;
  for (const NodeVerdict& verdict : explanation.nodes) {
    if (verdict.refusals.empty()) {
      ranked.push_back(&verdict);
    }
  }
  const auto is_chosen = [&](const NodeVerdict* verdict) { return verdict->node == explanation.decision.node; };
  std::ranges::stable_sort(ranked, std::greater{},
                           [&](const NodeVerdict* v) { return std::pair(is_chosen(v), v->total); });
  const auto ties = std::ranges::count(ranked, ranked.front()->total, &NodeVerdict::total) - 1;
  page.line(fmt::format("{} of {} fit{}.", ranked.size(), counted(explanation.nodes.size(), "node"),
                        ties > 0 ? fmt::format("; the seed chose among the {} that tie", ties + 1) : ""));
  page.line("");

  Table table;
  std::vector<std::string> titles{"NODE", "TOTAL"};
  for (const PluginScore& score : ranked.front()->scores) {
    titles.push_back(short_name(score.plugin));
  }
  table.header(titles);
  const std::size_t shown = page.shown(ranked.size(), most_scored_nodes);
  for (const NodeVerdict* verdict : std::span(ranked).first(shown)) {
    const Tone tone = is_chosen(verdict) ? Tone::good : Tone::plain;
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

void write_remedy(const Page& page, const Remedy& remedy, const ClusterState& cluster) {
  if (remedy.preemption) {
    std::vector<std::string> victims;
    for (const PodId victim : remedy.preemption->victims) {
      victims.push_back(cluster.pod(victim).object.meta.key());
    }
    page.line("");
    page.line(fmt::format("Preemption would make room on {} by evicting {}.",
                          cluster.nodes().name(remedy.preemption->node), fmt::join(victims, ", ")),
              Tone::warning);
  } else if (!remedy.why_not.empty()) {
    page.line("");
    page.line("No preemption: " + remedy.why_not);
  }
}

}  // namespace

void write_causes(const Page& page, const std::vector<Cause>& causes, const ClusterState& cluster) {
  for (const Cause& cause : causes) {
    constexpr std::string_view subject = "node(s) ";
    const std::string_view reason =
        std::string_view(cause.reason).substr(cause.reason.starts_with(subject) ? subject.size() : 0);
    page.line(fmt::format("  {}: {}", counted(cause.nodes, "node"), reason), Tone::warning);
    Table table("    ");
    const std::size_t shown = page.shown(cause.variants.size(), most_variants);
    for (const Cause::Variant& variant : std::span(cause.variants).first(shown)) {
      std::vector<std::string> names;
      for (const NodeId node : std::span(variant.nodes).first(page.shown(variant.nodes.size(), most_node_names))) {
        names.push_back(cluster.nodes().name(node));
      }
      table.row({{.text = variant.detail}, {.text = list_of(names, variant.nodes.size()), .tone = Tone::faint}});
    }
    table.print(page);
    page.left_out(cause.variants.size() - shown, "case", "    ");
  }
}

void write_table(const Page& page, const PodExplanation& answer, const ClusterState& cluster) {
  const Decision& decision = answer.explanation.decision;
  const std::string pod = cluster.pod(answer.pod).object.meta.key();
  const std::string subject =
      answer.bound_to.empty() ? pod : fmt::format("{} runs on {}. Placed afresh, it", pod, answer.bound_to);
  if (decision.node) {
    page.line(fmt::format("{} goes to {}.", subject, cluster.nodes().name(*decision.node)), Tone::good);
    write_scores(page, answer.explanation, cluster);
  } else {
    page.line(subject + (decision.remedy.preemption ? " fits on no node as things stand." : " stays Pending."),
              Tone::bad);
    page.line(decision.message);
  }
  if (const std::vector<Cause> causes = causes_of(answer.explanation, Refusals::all);
      !causes.empty() && answer.explanation.was_tried) {
    page.line("");
    page.line("Refused, with every reason for each node:", Tone::strong);
    write_causes(page, causes, cluster);
  }
  write_remedy(page, decision.remedy, cluster);
}

}  // namespace berth
