#include "input/foreign_kinds.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "api/decode.h"
#include "base/text.h"

namespace berth {
namespace {

/// Kinds whose controllers make pods without there being a pod template to see.
constexpr auto pod_makers = std::to_array<std::string_view>({"Workflow",
                                                             "CronWorkflow",
                                                             "Rollout",
                                                             "PipelineRun",
                                                             "TaskRun",
                                                             "SparkApplication",
                                                             "ScheduledSparkApplication",
                                                             "FlinkDeployment",
                                                             "InferenceService",
                                                             "VirtualMachine",
                                                             "VirtualMachineInstance",
                                                             "Prometheus",
                                                             "Alertmanager",
                                                             "ThanosRuler",
                                                             "Kafka",
                                                             "KafkaConnect",
                                                             "Elasticsearch",
                                                             "Kibana",
                                                             "RabbitmqCluster",
                                                             "HelmRelease"});

/// Kinds that berth reads, but not as objects of a cluster.
using OwnFlag = std::pair<std::string_view, std::string_view>;
constexpr auto own_flags = std::to_array<OwnFlag>({{"KubeSchedulerConfiguration", "--config"},
                                                   {"DeschedulerPolicy", "--policy"},
                                                   {"NodePools", "--node-pools"},
                                                   {"Load", "--load"}});

bool holds_pod_template(const api::Document& document, api::Document::Index root) {
  for (api::Document::Index value = root + 1; value < document.end(root); ++value) {
    if (document.key(value) == "containers" && document.type(value) == api::Document::Type::array) {
      return true;
    }
  }
  return false;
}

}  // namespace

void check_foreign_object(const api::Reading& reading, const api::Field& object, std::string_view kind,
                          std::string_view api_version) {
  const bool is_built_in = !api_version.substr(0, api_version.find('/')).contains('.');
  if (const api::Kind* known = api::find_kind(kind, ""); known != nullptr && is_built_in) {
    object["apiVersion"].fail(fmt::format("\"{:.64}\" has no {}; use {}", api_version, kind, known->api_version));
    return;
  }
  std::vector<std::string_view> names;
  std::ranges::transform(api::kinds(), std::back_inserter(names), &api::Kind::name);
  const std::string hint = is_built_in || std::ranges::count(api::kinds(), api_version, &api::Kind::api_version) > 0
                               ? did_you_mean(kind, names)
                               : "";
  const auto is_letter = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '-'; };
  const bool is_miswritten = std::ranges::any_of(api::kinds(), [&](const api::Kind& known) {
    return (is_built_in || api_version == known.api_version) && equal_but_for_case(kind, known.name);
  });
  if (is_miswritten || !std::ranges::all_of(kind, is_letter)) {
    object["kind"].fail(fmt::format("\"{:.64}\" is not a kind{}", kind, hint));
    return;
  }
  // These two list containers, but as a record of pods that exist.
  const bool has_template =
      kind != "PodMetrics" && kind != "ControllerRevision" && holds_pod_template(reading.document, reading.root);
  if (has_template || std::ranges::count(pod_makers, kind) > 0) {
    object.warn("passed over, so the pods that it would make are not counted" + hint);
  } else if (const auto* own = std::ranges::find(own_flags, kind, &OwnFlag::first); own != own_flags.end()) {
    object.warn(fmt::format("passed over; give it with {}", own->second));
  } else if (!hint.empty() && kind != "Role") {  // A built-in kind whose name is close to Node.
    object.warn("unknown kind, passed over" + hint);
  }
}

}  // namespace berth
