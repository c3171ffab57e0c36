#include "api/autoscaler.h"

#include <algorithm>
#include <array>

#include "api/resources.h"

namespace berth::api {
namespace {

constexpr auto all_kinds = std::to_array<Kind>({
    {"HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers", true, nullptr},
    {"VerticalPodAutoscaler", "autoscaling.k8s.io/v1", "verticalpodautoscalers", true, nullptr,
     Kind::Provider::definition},
});

void decode_horizontal(const Field& spec, Autoscaler& scaler) {
  scaler.min_replicas = spec["minReplicas"].int32(0).value_or(1);
  scaler.max_replicas = spec["maxReplicas"].required().int32(0).value_or(0);
  for (const Field metric : spec["metrics"].items()) {
    if (const Field resource = metric["resource"] ? metric["resource"] : metric["containerResource"]) {
      scaler.resources.insert(resource["name"].string());
    } else {
      scaler.has_other_metrics = true;
    }
  }
  if (spec["metrics"].items().empty()) {
    scaler.resources.emplace(cpu);
  }
}

void decode_vertical(const Field& spec, Autoscaler& scaler) {
  if (spec["updatePolicy"]["updateMode"].text() == "Off") {
    return;
  }
  const std::vector<std::string> usual{std::string(cpu), std::string(memory)};
  const Field policies = spec["resourcePolicy"]["containerPolicies"];
  for (const Field policy : policies.items()) {
    const std::vector<std::string> names =
        policy["controlledResources"] ? policy["controlledResources"].strings() : usual;
    if (policy["mode"].text() != "Off") {
      scaler.resources.insert(names.begin(), names.end());
    }
  }
  // Policies that only turn some containers off leave the others to the default.
  bool covers_the_rest = false;
  for (const Field policy : policies.items()) {
    covers_the_rest = covers_the_rest || policy["containerName"].text() == "*" || policy["mode"].text() != "Off";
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

Autoscaler decode_autoscaler(const Field& object, const Kind& kind, Meta meta) {
  const Field spec = object["spec"].required();
  const bool is_vertical = &kind == &all_kinds.back();
  const Field target = spec[is_vertical ? "targetRef" : "scaleTargetRef"];
  Autoscaler scaler{.meta = std::move(meta),
                    .is_vertical = is_vertical,
                    .target_kind = target["kind"].string(),
                    .target_name = target["name"].string()};
  (is_vertical ? decode_vertical : decode_horizontal)(spec, scaler);
  return scaler;
}

}  // namespace berth::api
