#include "report/check_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "advice/cost/bill.h"
#include "base/text.h"
#include "report/footer.h"
#include "report/lint_report.h"
#include "report/sizing_report.h"

namespace berth::report {
namespace {

using Level = lint::Rule::Level;

void write_verdict(const Page& page, const check::Report& report) {
  if (report.review.findings.empty()) {
    page.headline(page.not_judged.empty() ? "The change makes nothing worse." : "A part of the change was not judged.",
                  page.not_judged.empty() ? Tone::good : Tone::warning);
    return;
  }
  page.headline(fmt::format("The change has {} and {}.", counted(report.count(Level::error), "error"),
                            counted(report.count(Level::warning), "warning")),
                report.count(Level::error) > 0 ? Tone::bad : Tone::warning);
}

}  // namespace

void write_table(const Page& page, const check::Report& report, bool is_in_dollars, const ReportContext& scene) {
  write_verdict(page, report);
  page.line(fmt::format("It places {}{}.", counted(report.placed, "pod"),
                        report.new_nodes > 0 ? ", and needs " + counted(report.new_nodes, "new node") : ""));
  if (report.has_prices && !report.is_bill_known) {
    page.line("The change to the bill is not known, since a node that comes or goes has no price.", Tone::warning);
  } else if (report.has_prices) {
    page.line(bill_change(report.price_before, report.price_after, is_in_dollars) +
              (report.unpriced > 0 ? fmt::format(" That leaves out {} with no price.", counted(report.unpriced, "node"))
                                   : ""));
  }
  if (report.pending_before > 0) {
    page.line(fmt::format("Without the change, {} Pending. That is not held against it.",
                          counted(report.pending_before, "pod") + (report.pending_before == 1 ? " is" : " are")),
              Tone::faint);
  }
  std::vector<std::vector<Cell>> rows(report.review.findings.size());
  std::ranges::transform(report.review.findings, rows.begin(), [](const lint::Finding& finding) {
    std::vector<Cell> cells = cells_of(finding);
    if (finding.file == *check::flags_origin().source) {
      cells[1].note.clear();
    }
    return cells;
  });
  write_rows(page, {"LEVEL", "OBJECT", "FINDING"}, std::move(rows), most_findings_of_check, "finding");
  if (const auto& all = report.review.findings; std::ranges::any_of(
          all, [](const lint::Finding& one) { return one.rule->id == "pending" || one.rule->id == "stuck-rollout"; })) {
    page.line("");
    page.line("For the detail on pods that stay Pending, and the commands that fix them:");
    page.command({scene.berth({"explain", "-A"})}, 2);
  }
}

void write_json(const Page& page, const check::Report& report) {
  Json json = roomy_object();
  json["findings"] = describe(report.review.findings);
  json["summary"] = {{"errors", report.count(Level::error)},
                     {"warnings", report.count(Level::warning)},
                     {"placed", report.placed},
                     {"newNodes", report.new_nodes},
                     {"pendingBefore", report.pending_before}};
  if (report.has_prices) {
    json["bill"] = describe_bill_change(report.price_before, report.price_after);
    json["bill"]["unpricedNodes"] = report.unpriced;
    if (!report.is_bill_known) {
      json["bill"]["perMonthAdded"] = nullptr;
    }
  }
  print(page, std::move(json));
}

}  // namespace berth::report
