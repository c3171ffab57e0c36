#include "report/simulation_report.h"

#include <absl/time/time.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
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
std::vector<Cell> plot(std::string title, const Series& series) {
  static constexpr auto bars = std::to_array<std::string_view>({" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"});
  const std::size_t width = std::min<std::size_t>(series.size(), 72);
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

}  // namespace

void write_table(const Page& page, const Outcome& outcome) {
  constexpr std::size_t most_rows = 20;
  constexpr std::size_t most_plotted = 4;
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
                    {.text = duration(workload.pending_time)},
                    {.text = duration(workload.longest_pending)},
                    workload.unserved > 0 ? Cell{.text = fmt::format("{:.3g}%, over {}", 100 * unserved_share(workload),
                                                                     duration(workload.short_time)),
                                                 .tone = Tone::bad}
                                          : Cell{.text = "none", .tone = Tone::good}});
  }
  write_rows(page, {"WORKLOAD", "REPLICAS", "SCALINGS", "EVICTIONS", "PENDING IN ALL", "LONGEST", "UNSERVED LOAD"},
             std::exchange(rows, {}), most_rows, "workload");

  rows = {plot("nodes", outcome.nodes), plot("Pending pods", outcome.pending)};
  if (outcome.cost) {
    rows.push_back(plot("price per hour", outcome.price_per_hour));
  }
  const std::size_t shown = page.shown(outcome.workloads.size(), most_plotted);
  for (const WorkloadOutcome& workload : std::span(outcome.workloads).first(shown)) {
    rows.push_back({{.text = workload.workload.to_string(), .tone = Tone::strong}});
    rows.push_back(plot("  load", workload.load));
    rows.push_back(plot("  replicas", workload.replicas));
    rows.push_back(plot("  unserved", workload.unserved_load));
  }
  const std::size_t count = rows.size();
  write_rows(page, {"", "PEAK", "OVER TIME"}, std::move(rows), count, "row");
  page.left_out(outcome.workloads.size() - shown, "workload");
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
                           {"unserved", describe(workload.unserved_load)}}}});
  }
  return report;
}

void write_json(const Page& page, const Outcome& outcome) { print(page, describe(outcome)); }

}  // namespace berth::report
