#include "report/simulation_report.h"

#include <absl/time/time.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/draft.h"
#include "report/footer.h"
#include "report/sizing_report.h"

namespace berth::report {
namespace {

using simulation::Outcome;
using simulation::Series;
using simulation::WorkloadOutcome;

std::string duration(Second seconds) { return absl::FormatDuration(absl::Seconds(seconds)); }

double unserved_share(const WorkloadOutcome& workload) {
  return workload.offered > 0 ? workload.unserved / workload.offered : 0;
}

/// Each character stands for the highest value in its part of the time, on a scale from zero.
std::vector<Cell> plot(const Page& page, std::string title, const Series& series) {
  constexpr std::size_t beside_plots = 30;
  static constexpr auto bars = std::to_array<std::string_view>({" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"});
  const std::size_t width = std::min({series.size(), std::size_t{72}, page.width - beside_plots});
  const double peak = std::ranges::max(series);
  std::string line;
  for (std::size_t column = 0; column < width; ++column) {
    const std::size_t first = column * series.size() / width;
    const double value =
        std::ranges::max(std::span(series).subspan(first, ((column + 1) * series.size() / width) - first));
    line += bars[peak > 0 ? static_cast<std::size_t>(std::ceil(value / peak * (bars.size() - 1))) : 0];
  }
  return {{.text = std::move(title)},
          {.text = fmt::format("{:.6g}", std::round(peak * 100) / 100)},
          {.text = "|" + line + "|"}};
}

Json describe(Series series) {
  for (double& value : series) {
    value = std::round(value * 1000) / 1000;
  }
  return series;
}

void write_plots(const Page& page, const Outcome& outcome) {
  constexpr std::size_t most_plotted = 4;
  std::vector<std::vector<Cell>> rows{plot(page, "nodes", outcome.nodes), plot(page, "Pending pods", outcome.pending)};
  if (outcome.cost) {
    rows.push_back(plot(page, "price per hour", outcome.price_per_hour));
  }
  const std::size_t shown = page.shown(outcome.workloads.size(), most_plotted);
  for (const WorkloadOutcome& workload : std::span(outcome.workloads).first(shown)) {
    rows.push_back({{.text = workload.workload.to_string(), .tone = Tone::strong}});
    rows.push_back(plot(page, "  load", workload.peak_load));
    rows.push_back(plot(page, "  replicas", workload.replicas));
    rows.push_back(plot(page, "  unserved", workload.peak_unserved));
  }
  const std::size_t count = rows.size();
  write_rows(page, {"", "PEAK", "FROM 0 TO " + duration(outcome.duration)}, std::move(rows), count, "row");
  page.left_out(outcome.workloads.size() - shown, "workload");
}

void draw_charts(const Page& page, const Outcome& outcome) {
  constexpr std::size_t most_charted = 2;
  const auto line = [](std::string_view name, std::string_view tone, const Series& series) {
    return Json{{"name", name}, {"tone", tone}, {"values", describe(series)}};
  };
  const auto plot_of = [](std::initializer_list<Json> lines) { return Json(std::vector(lines)); };
  Json cluster = Json::array(
      {plot_of({line("nodes", "accent", outcome.nodes)}), plot_of({line("Pending pods", "bad", outcome.pending)})});
  if (outcome.cost) {
    cluster.push_back(plot_of({line("price per hour", "accent", outcome.price_per_hour)}));
  }
  Json groups = Json::array();
  groups.push_back({{"title", "The cluster"}, {"plots", std::move(cluster)}});
  const std::size_t shown = page.shown(outcome.workloads.size(), most_charted);
  for (const WorkloadOutcome& one : std::span(outcome.workloads).first(shown)) {
    Json plots =
        Json::array({plot_of({line("load", "accent", one.peak_load), line("unserved", "bad", one.peak_unserved)}),
                     plot_of({line("replicas", "accent", one.replicas), line("ready", "good", one.ready)}),
                     plot_of({line("CPUs requested", "accent", one.cpu_request)})});
    groups.push_back({{"title", one.workload.to_string()}, {"plots", std::move(plots)}});
  }
  page.draft->charts = {{"stepSeconds", outcome.step}, {"groups", std::move(groups)}};
  page.left_out(outcome.workloads.size() - shown, "chart");
}

}  // namespace

void write_table(const Page& page, const Outcome& outcome) {
  constexpr std::size_t most_rows = 20;
  page.line(
      fmt::format("Over {}: {} to {} ({} added, {} removed), {:.1f} node-hours{}.", duration(outcome.duration),
                  outcome.least_nodes, counted(outcome.most_nodes, "node"), outcome.nodes_added, outcome.nodes_removed,
                  outcome.node_hours, outcome.cost ? fmt::format(", at a cost of {:.2f}", *outcome.cost) : ""),
      Tone::strong);
  if (outcome.pending_at_end > 0) {
    page.line(fmt::format("At the end, {} Pending.", counted(outcome.pending_at_end, "pod")), Tone::bad);
    write_table(page, outcome.unprovided);
  }
  std::vector<std::vector<Cell>> rows;
  rows.reserve(outcome.workloads.size());
  for (const WorkloadOutcome& workload : outcome.workloads) {
    rows.push_back({{.text = workload.workload.to_string()},
                    {.text = fmt::format("{}-{}", workload.least_replicas, workload.most_replicas)},
                    {.text = std::to_string(workload.scalings)},
                    {.text = std::to_string(workload.evictions)},
                    {.text = fmt::format("{:.1f}", static_cast<double>(workload.pending_time) / 3600)},
                    {.text = duration(workload.longest_pending)},
                    workload.unserved > 0 ? Cell{.text = fmt::format("{:.3g}%, over {}", 100 * unserved_share(workload),
                                                                     duration(workload.short_time)),
                                                 .tone = Tone::bad}
                                          : Cell{.text = "none", .tone = Tone::good}});
  }
  write_rows(page,
             {"WORKLOAD", "REPLICAS", "SCALINGS", "EVICTIONS", "POD-HOURS PENDING", "LONGEST WAIT", "UNSERVED LOAD"},
             std::move(rows), most_rows, "workload");
  page.is_web ? draw_charts(page, outcome) : write_plots(page, outcome);
}

Json describe(const Outcome& outcome) {
  Json report = roomy_object();
  report["summary"] = {{"seconds", outcome.duration},
                       {"minNodes", outcome.least_nodes},
                       {"maxNodes", outcome.most_nodes},
                       {"nodesAdded", outcome.nodes_added},
                       {"nodesRemoved", outcome.nodes_removed},
                       {"nodeHours", outcome.node_hours},
                       {"cost", outcome.cost ? Json(*outcome.cost) : Json()},
                       {"pendingSeconds", outcome.pending_time},
                       {"pendingAtEnd", outcome.pending_at_end}};
  report["unprovided"] = report::describe(outcome.unprovided);
  report["stepSeconds"] = outcome.step;
  report["series"] = {{"nodes", describe(outcome.nodes)},
                      {"pending", describe(outcome.pending)},
                      {"pricePerHour", describe(outcome.price_per_hour)}};
  Json& workloads = report["workloads"] = Json::array();
  for (const WorkloadOutcome& workload : outcome.workloads) {
    workloads.push_back({{"workload", workload.workload.to_string()},
                         {"minReplicas", workload.least_replicas},
                         {"maxReplicas", workload.most_replicas},
                         {"scalings", workload.scalings},
                         {"evictions", workload.evictions},
                         {"pendingSeconds", workload.pending_time},
                         {"longestPendingSeconds", workload.longest_pending},
                         {"unservedShare", unserved_share(workload)},
                         {"unservedSeconds", workload.short_time},
                         {"series",
                          {{"replicas", describe(workload.replicas)},
                           {"ready", describe(workload.ready)},
                           {"cpuRequested", describe(workload.cpu_request)},
                           {"load", describe(workload.load)},
                           {"unserved", describe(workload.unserved_load)},
                           {"peakLoad", describe(workload.peak_load)},
                           {"peakUnserved", describe(workload.peak_unserved)}}}});
  }
  return report;
}

void write_json(const Page& page, const Outcome& outcome) { print(page, describe(outcome)); }

}  // namespace berth::report
