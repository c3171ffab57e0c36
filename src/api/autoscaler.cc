#include "api/autoscaler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "api/custom_workload.h"
#include "api/decode/values.h"
#include "api/resources.h"
#include "base/text.h"

namespace berth::api {
namespace {

constexpr auto all_kinds = std::to_array<Kind>({
    {"HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers", true, nullptr},
    // A cluster is not asked for these, since KEDA makes a HorizontalPodAutoscaler of each.
    {"ScaledObject", "keda.sh/v1alpha1", "", true, nullptr, Kind::Provider::definition},
    {"VerticalPodAutoscaler", "autoscaling.k8s.io/v1", "verticalpodautoscalers", true, nullptr,
     Kind::Provider::definition},
});

void decode_metric(const Field& metric, Autoscaler& scaler) {
  const Field resource = metric["resource"] ? metric["resource"] : metric["containerResource"];
  if (resource) {
    scaler.resources.insert(resource["name"].string());
  }
  scaler.has_other_metrics = scaler.has_other_metrics || !resource;
  if (!resource && !metric["pods"]) {
    scaler.has_metrics_of_no_pod = true;
    return;
  }
  const Field target = (resource ? resource : metric["pods"])["target"];
  const bool is_utilization = resource && !target["averageValue"];
  scaler.metrics.push_back({.name = (resource ? resource : metric["pods"]["metric"])["name"].string(),
                            .container = resource["container"].string(),
                            .is_utilization = is_utilization,
                            .target = is_utilization ? target["averageUtilization"].int32(0).value_or(0)
                                                     : decode_quantity(target["averageValue"]).millis()});
}

ScalingRules decode_rules(const Field& field, ScalingRules rules) {
  using enum ScalingRules::Select;
  constexpr std::int32_t longest_window = 3600;
  constexpr std::int32_t longest_period = 1800;
  rules.window = field["stabilizationWindowSeconds"].int32(0, longest_window).value_or(rules.window);
  rules.select = field["selectPolicy"]
                     .choice<ScalingRules::Select>({{"Max", most}, {"Min", least}, {"Disabled", disabled}})
                     .value_or(most);
  if (field["tolerance"]) {
    rules.tolerance = static_cast<double>(decode_quantity(field["tolerance"]).millis()) / 1000;
  }
  if (!field["policies"].items().empty()) {
    rules.policies = field["policies"].list([&](const Field& policy) {
      return ScalingRules::Policy{
          .is_percent = policy["type"].choice<bool>({{"Percent", true}, {"Pods", false}}).value_or(false),
          .value = policy["value"].int32(1).value_or(1),
          .period = policy["periodSeconds"].int32(1, longest_period).value_or(1)};
    });
  }
  return rules;
}

void decode_horizontal(const Field& spec, Autoscaler& scaler) {
  spec.allow({"scaleTargetRef", "minReplicas", "maxReplicas", "metrics", "behavior", "targetCPUUtilizationPercentage"});
  scaler.min_replicas = spec["minReplicas"].int32(0).value_or(1);
  scaler.max_replicas = spec["maxReplicas"].required().int32(0).value_or(0);
  for (const Field metric : spec["metrics"].items()) {
    decode_metric(metric, scaler);
  }
  if (spec["metrics"].items().empty()) {
    constexpr std::int32_t usual_target = 80;
    scaler.resources.emplace(cpu);
    scaler.metrics.push_back({.name = std::string(cpu),
                              .is_utilization = true,
                              .target = spec["targetCPUUtilizationPercentage"].int32(0).value_or(usual_target)});
  }
  constexpr ScalingRules::Policy all{.is_percent = true, .value = 100, .period = 15};
  const Field behavior = spec["behavior"];
  scaler.has_behavior = static_cast<bool>(behavior);
  scaler.up = decode_rules(behavior["scaleUp"], {.policies = {{.value = 4, .period = 15}, all}});
  scaler.down = decode_rules(behavior["scaleDown"], {.window = 300, .policies = {all}});
}

/// It gets the name of the HorizontalPodAutoscaler that KEDA makes, and so takes the place of that.
void decode_scaled_object(const Field& object, Autoscaler& scaler) {
  constexpr std::int32_t usual_most = 100;
  const Field spec = object["spec"];
  spec.allow({"scaleTargetRef", "pollingInterval", "initialCooldownPeriod", "cooldownPeriod", "idleReplicaCount",
              "minReplicaCount", "maxReplicaCount", "advanced", "triggers", "fallback"});
  const Field name = spec["advanced"]["horizontalPodAutoscalerConfig"]["name"];
  scaler.meta.name = name ? name.string() : "keda-hpa-" + scaler.meta.name;
  scaler.target_name = spec["scaleTargetRef"]["name"].required().string();
  scaler.target_kind = scaler.target_kind.empty() ? "Deployment" : scaler.target_kind;
  scaler.min_replicas = spec["minReplicaCount"].int32(0).value_or(0);
  scaler.max_replicas = spec["maxReplicaCount"].int32(0).value_or(usual_most);
  if (scaler.min_replicas > scaler.max_replicas) {
    spec["minReplicaCount"].refuse("is above maxReplicaCount");
  }
  scaler.wakes_from_zero = !spec["idleReplicaCount"] || object.is_applied();
  scaler.has_other_metrics = scaler.has_metrics_of_no_pod = true;
  const Field annotations = object["metadata"]["annotations"];
  if (const Field pinned = annotations["autoscaling.keda.sh/paused-replicas"]) {
    const std::int64_t count = parse_integer(pinned.text()).value_or(-1);
    if (count < 0 || count > INT32_MAX) {
      pinned.fail("expected a whole number");
    }
    scaler.min_replicas = scaler.max_replicas = static_cast<std::int32_t>(count);
  } else if (const Field paused = annotations["autoscaling.keda.sh/paused"]; paused && paused.text() != "false") {
    scaler.min_replicas = 0;
    scaler.max_replicas = INT32_MAX;
  }
}

void decode_vertical(const Field& spec, Autoscaler& scaler) {
  const std::string_view mode = spec["updatePolicy"]["updateMode"].text();
  static constexpr auto modes =
      std::to_array<std::string_view>({"Off", "Initial", "Recreate", "InPlaceOrRecreate", "InPlace", "Auto"});
  if (!mode.empty() && std::ranges::count(modes, mode) == 0) {
    spec["updatePolicy"]["updateMode"].refuse(fmt::format("expected one of {}", fmt::join(modes, ", ")));
  }
  if (mode == "Off") {
    scaler.mode = UpdateMode::off;
    return;
  }
  if (mode == "Initial" || mode.starts_with("InPlace")) {
    scaler.mode = mode == "Initial" ? UpdateMode::initial : UpdateMode::in_place;
  }
  scaler.least_live_replicas = spec["updatePolicy"]["minReplicas"].int32(1).value_or(scaler.least_live_replicas);
  const std::vector<std::string> usual{std::string(cpu), std::string(memory)};
  // Policies that only turn some containers off leave the others to the default.
  bool covers_the_rest = false;
  for (const Field item : spec["resourcePolicy"]["containerPolicies"].items()) {
    ContainerPolicy policy{.container = item["containerName"].string(),
                           .least = decode_resource_list(item["minAllowed"]),
                           .most = decode_resource_list(item["maxAllowed"])};
    if (item["mode"].text() != "Off") {
      policy.resources = item["controlledResources"] ? item["controlledResources"].strings() : usual;
    }
    covers_the_rest = covers_the_rest || policy.container == "*" || item["mode"].text() != "Off";
    scaler.resources.insert(policy.resources.begin(), policy.resources.end());
    scaler.containers.push_back(std::move(policy));
  }
  if (!covers_the_rest) {
    scaler.resources.insert(usual.begin(), usual.end());
  }
}

}  // namespace

std::span<const Kind> autoscaler_kinds() { return all_kinds; }

const Kind* find_autoscaler_kind(std::string_view name) {
  const auto* found = std::ranges::find(all_kinds, name, &Kind::name);
  return found == all_kinds.end() ? nullptr : found;
}

std::optional<Autoscaler> for_part(const Autoscaler& scaler, const Workload& part) {
  if (scaler.target_kind != part.part->kind || scaler.target_name != part.meta.name ||
      scaler.meta.namespace_name != part.meta.namespace_name || !(part.part->follows_scale || scaler.is_vertical)) {
    return std::nullopt;
  }
  Autoscaler own = scaler;
  own.target_part = part.meta.part_of;
  for (std::int32_t* bound : {&own.min_replicas, &own.max_replicas}) {
    *bound = static_cast<std::int32_t>(std::min<std::int64_t>(*bound * part.part->pods_per_replica, INT32_MAX));
  }
  return own;
}

Autoscaler decode_autoscaler(const Field& object, const Kind& kind, Meta meta) {
  const Field spec = object["spec"].required();
  const bool is_vertical = &kind == &all_kinds.back();
  const Field target = spec[is_vertical ? "targetRef" : "scaleTargetRef"];
  Autoscaler scaler{.meta = std::move(meta),
                    .is_vertical = is_vertical,
                    .target_kind = target["kind"].string(),
                    .target_name = target["name"].string()};
  if (kind.name == "ScaledObject") {
    decode_scaled_object(object, scaler);
  } else {
    (is_vertical ? decode_vertical : decode_horizontal)(spec, scaler);
  }
  return scaler;
}

}  // namespace berth::api
