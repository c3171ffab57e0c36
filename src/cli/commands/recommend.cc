#include <fmt/format.h>

#include "base/text.h"
#include "cli/workspace.h"
#include "io/files/documents.h"
#include "io/prometheus/range_query.h"
#include "report/sizing_report.h"

namespace berth::cli {
namespace {

using namespace std::chrono_literals;
using sizing::Measure;

Result<> ask_prometheus(const RecommendOptions& choices, sizing::History& history) {
  const auto step = std::chrono::ceil<std::chrono::seconds>(choices.step.value_or(5min));
  const auto length = std::chrono::ceil<std::chrono::seconds>(choices.history.value_or(8 * 24h));
  constexpr std::int64_t most_steps = 100'000;
  if (step < 1s || length / step > most_steps) {
    return fail("--step must be at least 1s, and --history at most {} steps", most_steps);
  }
  ApiClient client({.endpoint = {.url = choices.prometheus}, .token_file = choices.token_file});
  BERTH_TRY(client.authenticate());
  for (const auto& [measure, function, metric] :
       {std::tuple(Measure::cpu, "rate", "container_cpu_usage_seconds_total"),
        std::tuple(Measure::memory, "max_over_time", "container_memory_working_set_bytes")}) {
    const std::string expression =
        fmt::format(R"(max by (namespace, pod, container) ({}({}{{container!="",pod!="",namespace!=""}}[{}s])))",
                    function, metric, step.count());
    const Result<> asked =
        query_range(client, {.expression = expression, .length = length, .step = step},
                    [&, which = measure](const api::Document& answer) { return history.take(answer, which); });
    if (!asked) {
      return fail("cannot get {} from Prometheus at {}: {}", metric, client.server(), asked.error().message);
    }
  }
  return {};
}

Result<> gather(const RecommendOptions& choices, sizing::History& history) {
  for (const auto& [measure, paths] :
       {std::pair(Measure::cpu, &choices.cpu_files), std::pair(Measure::memory, &choices.memory_files)}) {
    for (const std::string& path : *paths) {
      const Result<api::Document> answer = read_document(path);
      BERTH_TRY(answer);
      if (const Result<std::size_t> taken = history.take(*answer, measure); !taken) {
        return fail("{}: {}", path, taken.error().message);
      }
    }
  }
  return choices.prometheus.empty() ? Result<>() : ask_prometheus(choices, history);
}

}  // namespace

Result<Outcome> recommend(const OfflineOptions& options, const RecommendOptions& choices) {
  if (choices.prometheus.empty() && choices.cpu_files.empty() && choices.memory_files.empty()) {
    return fail("there is no usage to go by; give --prometheus, or saved answers with --cpu-usage and --memory-usage");
  }
  std::vector<sizing::OomKill> kills;
  const auto observe = [&](const api::ObservedObject& observed) {
    if (const auto* pod = std::get_if<api::Pod>(observed.object)) {
      sizing::collect_oom_kills(*pod, kills);
    }
  };
  const auto opened =
      Workspace::open(options, {.observer = observe, .needs_nodes = false, .needs_vertical_autoscalers = true});
  BERTH_TRY(opened);
  Workspace& workspace = **opened;
  const std::vector<api::Autoscaler>& autoscalers = workspace.command_input().input.autoscalers;
  workspace.plan();
  sizing::History history(workspace.cluster(), kills);
  BERTH_TRY(gather(choices, history));
  workspace.command_input().timings.end_stage("history");
  const std::set<std::string>& strangers = history.strangers();
  const std::string unowned = strangers.empty() ? ""
                                                : fmt::format("{} that no workload of the input owns, such as {}",
                                                              counted(strangers.size(), "pod"), *strangers.begin());
  if (history.models().empty()) {
    return unowned.empty() ? fail("the usage has no sample of any container") : fail("all the usage is of {}", unowned);
  }
  if (!unowned.empty()) {
    print_warnings({"left out the usage of " + unowned}, true);
  }
  const sizing::Recommendation advice =
      sizing::recommend(workspace.cluster(), workspace.scheduler(), history, autoscalers);
  workspace.command_input().timings.end_stage("recommend");
  std::vector<std::string> warnings;
  warnings.reserve(advice.unused.size());
  for (const std::string& container : advice.unused) {
    warnings.push_back(
        fmt::format("left out {}: it is not a running container of the template, or has no samples", container));
  }
  print_warnings(warnings, options.all);
  if (advice.workloads.empty()) {
    return fail("none of the usage is of a container that the input has");
  }
  options.output == "json" ? report::write_json(workspace.command_input().page(), advice, workspace.scene())
                           : report::write_table(workspace.command_input().page(), advice, workspace.scene());
  return workspace.command_input().conclude(advice.unplaced.empty());
}

}  // namespace berth::cli
