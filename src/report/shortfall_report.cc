#include "report/shortfall_report.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace berth::report {

std::string why_not_created(const UncreatedPods& pods) {
  return pods.refusal.empty() ? "its controller makes no more until its other pods are Ready, or have gone"
                              : pods.refusal;
}

void write_shortfalls(const Page& page, const Shortfalls& shortfalls) {
  constexpr std::size_t most_shown = 10;
  const std::size_t workloads = page.shown(shortfalls.not_created.size(), most_shown);
  for (const UncreatedPods& pods : std::span(shortfalls.not_created).first(workloads)) {
    page.line("");
    page.line(fmt::format("Not created: {} of {}", counted(pods.count, "pod"), pods.workload.to_string()), Tone::bad);
    page.line("  " + why_not_created(pods), Tone::warning);
  }
  page.left_out(shortfalls.not_created.size() - workloads, "workload");
  const std::size_t failed = page.shown(shortfalls.not_running.size(), most_shown);
  for (const FailedPod& pod : std::span(shortfalls.not_running).first(failed)) {
    page.line("");
    page.line(fmt::format("Not running: {} on {}", pod.pod, pod.node), Tone::bad);
    page.line(fmt::format("  {}: {}", pod.failure.reason, pod.failure.message), Tone::warning);
  }
  page.left_out(shortfalls.not_running.size() - failed, "pod");
}

void add_shortfalls(const Shortfalls& shortfalls, Json& report) {
  report["notCreated"] = Json::array();
  for (const UncreatedPods& pods : shortfalls.not_created) {
    report["notCreated"].push_back(
        {{"workload", pods.workload.to_string()}, {"count", pods.count}, {"reason", why_not_created(pods)}});
  }
  report["notRunning"] = Json::array();
  for (const FailedPod& pod : shortfalls.not_running) {
    report["notRunning"].push_back(
        {{"pod", pod.pod}, {"node", pod.node}, {"reason", pod.failure.reason}, {"message", pod.failure.message}});
  }
  report["summary"]["notCreated"] = shortfalls.pods_not_created();
  report["summary"]["notRunning"] = shortfalls.not_running.size();
}

}  // namespace berth::report
