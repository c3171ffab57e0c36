#include "cli/usage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "api/custom_workload.h"
#include "base/text.h"
#include "io/files/documents.h"
#include "io/files/yaml/writer.h"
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

Needs UsageReader::watching(Needs needs) {
  needs.needs_vertical_autoscalers = is_asked();
  needs.observer = [this](const api::ObservedObject& observed) {
    if (const auto* pod = std::get_if<api::Pod>(observed.object)) {
      sizing::collect_oom_kills(*pod, kills_);
    }
  };
  return needs;
}

Result<std::optional<sizing::Recommendation>> UsageReader::recommend(Workspace& workspace, bool may_lack) const {
  sizing::History history(workspace.cluster(), kills_);
  BERTH_TRY(gather(choices_, history));
  workspace.command_input().timings.end_stage("history");
  const std::set<std::string>& strangers = history.strangers();
  const std::string unowned = strangers.empty() ? ""
                                                : fmt::format("{} that no workload of the input owns, such as {}",
                                                              counted(strangers.size(), "pod"), *strangers.begin());
  if (history.models().empty() && strangers.empty() && may_lack) {
    print_warnings({"the usage has no sample of any container, so no request is judged"}, true);
    return std::nullopt;
  }
  if (history.models().empty()) {
    return unowned.empty() ? fail("the usage has no sample of any container") : fail("all the usage is of {}", unowned);
  }
  if (!unowned.empty()) {
    print_warnings({"left out the usage of " + unowned}, true);
  }
  sizing::Recommendation advice = with_progress("sizing the requests", [&] {
    return sizing::recommend(workspace.cluster(), history, workspace.command_input().input.autoscalers);
  });
  workspace.command_input().timings.end_stage("recommend");
  std::vector<std::string> warnings;
  warnings.reserve(advice.unused.size());
  for (const std::string& container : advice.unused) {
    warnings.push_back(
        fmt::format("left out {}: it is not a running container of the template, or has no samples", container));
  }
  print_warnings(warnings, workspace.command_input().options.all);
  if (advice.workloads.empty()) {
    return fail("none of the usage is of a container that the input has");
  }
  return advice;
}

void write_kustomization(const sizing::Recommendation& advice, const ClusterState& cluster) {
  std::map<std::pair<std::string, std::string>, std::set<std::string>> namespaces;
  for (const PodId pod : cluster.all_pods()) {
    const WorkloadName one = workload_of(cluster.pod(pod).object.meta);
    namespaces[{one.owner.kind_name, one.owner.name}].insert(one.namespace_name);
  }
  std::string patches;
  for (const sizing::WorkloadAdvice& one : advice.workloads) {
    nlohmann::json patch = report::patch_of(one);
    const api::Owner& owner = one.part ? one.part->holder : one.workload.owner;
    const api::Kind* kind = api::core_kinds().find(owner.kind_name);
    if (patch.is_null() || (kind == nullptr && !one.part)) {
      continue;
    }
    nlohmann::json target{{"kind", split(owner.kind_name, ".").front()}, {"name", owner.name}};
    if (!one.part) {
      patch.update(
          {{"apiVersion", kind->api_version}, {"kind", owner.kind_name}, {"metadata", {{"name", owner.name}}}});
    } else if (kind == nullptr) {
      target["group"] = api::group_of(one.part->api_version);
    }
    if (namespaces[{owner.kind_name, owner.name}].size() > 1) {
      target["namespace"] = one.workload.namespace_name;
    }
    const auto indented = [](const nlohmann::json& value) {
      return fmt::format("    {}\n", fmt::join(split(trimmed(to_yaml(value)), "\n"), "\n    "));
    };
    patches += fmt::format("- target:\n{}  patch: |\n{}", indented(target), indented(patch));
  }
  std::cout << "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches:"
            << (patches.empty() ? " []\n" : "\n") << patches;
}

}  // namespace berth::cli
