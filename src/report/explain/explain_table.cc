#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "api/resources.h"
#include "base/text.h"
#include "report/explain/explain_report.h"
#include "report/explain/explain_words.h"
#include "report/explain/rejections.h"
#include "report/gpu_report.h"
#include "report/shortfall_report.h"
#include "report/sizing_report.h"

namespace berth::report {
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

}  // namespace

void write_answer(const Page& page, const PodExplanation& answer, const ReportContext& scene) {
  const Decision& decision = answer.explanation.decision;
  for (const std::string& note : answer.explanation.notes) {
    page.line(note, Tone::faint);
  }
  if (decision.node) {
    write_scores(page, answer, scene.cluster());
    write_rejections(page, answer, scene);
    return;
  }
  page.line(answer.cause.sentence);
  for (const std::string& finding : other_findings(answer)) {
    page.line(finding);
  }
  write_pool_refusals(page, answer.unprovided);
  write_post_filter(page, decision.post_filter, scene.cluster());
  if (answer.bound_to.empty()) {
    write_fixes(page, answer, scene);
  }
  write_rejections(page, answer, scene);
  write_gpus(page, answer.gpus, "this pod");
  if (answer.cause.sentence != as_sentence(decision.message)) {
    page.line("");
    page.line("The scheduler's message: " + decision.message, Tone::faint);
  }
  write_counted_launches(page, scene);
}

void write_counted_launches(const Page& page, const ReportContext& scene) {
  if (const std::vector<NodeId> added = scene.simulated.autoscaling().fleet().launched(); !added.empty()) {
    page.line(fmt::format("The counts include {} that an autoscaler would add: {}.", counted(added.size(), "node"),
                          names_of(page, added, scene.cluster())),
              Tone::faint);
  }
}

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

}  // namespace berth::report
