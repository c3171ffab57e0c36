#include "report/timeline_report.h"

#include <nlohmann/json.hpp>

#include "report/explain/explain_report.h"
#include "report/footer.h"

namespace berth::report {
namespace {

std::string spell(const api::TimelineStage& leg) {
  if (!leg.is_precise) {
    return leg.seconds < 1 ? "under 1 s" : fmt::format("{:.0f} s", leg.seconds);
  }
  if (leg.seconds < 1e-3) {
    return fmt::format("{:.1f} us", leg.seconds * 1e6);
  }
  return leg.seconds < 1 ? fmt::format("{:.1f} ms", leg.seconds * 1e3) : fmt::format("{:.1f} s", leg.seconds);
}

}  // namespace

void write_table(const Page& page, const api::Timeline& timeline) {
  std::vector<std::vector<Cell>> rows;
  for (const api::TimelineStage& leg : timeline) {
    rows.push_back({{.text = fmt::format("{}{}", leg.is_precise ? "  " : "", leg.stage)},
                    {.text = spell(leg)},
                    {.text = std::string(leg.meaning), .tone = Tone::faint}});
  }
  write_rows(page, {"WHERE ITS TIME WENT"}, std::move(rows), timeline.size(), "stage");
}

void write_json(const Page& page, const PodExplanation& answer, const ReportContext& scene,
                const api::Timeline& timeline) {
  Json report = describe(answer, scene);
  for (const api::TimelineStage& leg : timeline) {
    report["timeline"].push_back({{"stage", leg.stage}, {"seconds", leg.seconds}});
  }
  print(page, report);
}

}  // namespace berth::report
