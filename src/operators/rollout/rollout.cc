// Argo Rollouts. An update is played at its peak, with every pause passed.

#include "api/decode/values.h"
#include "operators/blueprint.h"

namespace berth::operators {
namespace {

constexpr std::string_view rollout_hash_label = "rollouts-pod-template-hash";

/// The most pods of both revisions that a canary has at once, where a router shares out the traffic.
std::int64_t routed_peak(const api::Field& canary, std::int64_t replicas) {
  const std::int64_t all = canary["trafficRouting"]["maxTrafficWeight"].int32(1).value_or(100);
  const std::int64_t least = std::min<std::int64_t>(canary["minPodsPerReplicaSet"].int32(0).value_or(0), replicas);
  const auto pods_for = [&](std::int64_t weight) {
    return weight > 0 ? std::max(least, ((replicas * weight) + all - 1) / all) : 0;
  };
  const bool shrinks_stable = canary["dynamicStableScale"].boolean();
  std::int64_t peak = 0;
  std::int64_t weight = 0;
  std::optional<std::int64_t> pinned;
  const auto step_to = [&](std::int64_t next) {
    const std::int64_t stable = shrinks_stable ? pods_for(all - std::min(weight, next)) : replicas;
    peak = std::max(peak, stable + pinned.value_or(pods_for(next)));
    weight = next;
  };
  for (const api::Field step : canary["steps"].items()) {
    if (const api::Field scale = step["setCanaryScale"]; scale["matchTrafficWeight"].boolean()) {
      pinned.reset();
    } else if (scale) {
      pinned = scale["replicas"].int32(0).value_or(pods_for(scale["weight"].int32(0).value_or(0)));
    }
    step_to(step["setWeight"].integer(0, all).value_or(weight));
  }
  pinned.reset();
  step_to(all);
  return peak;
}

void draw_canary(Blueprint& blueprint, const api::Field& canary, api::Workload& workload) {
  constexpr api::IntOrPercent quarter{.value = 25, .percent = true};
  blueprint.expect(canary, {"abortScaleDownDelaySeconds", "analysis", "antiAffinity", "canaryMetadata", "canaryService",
                            "dynamicStableScale", "maxSurge", "maxUnavailable", "minPodsPerReplicaSet", "pingPong",
                            "replicaProgressThreshold", "scaleDownDelayRevisionLimit", "scaleDownDelaySeconds",
                            "stableMetadata", "stableService", "steps", "trafficRouting"});
  workload.max_surge = api::decode_int_or_percent(canary["maxSurge"]).value_or(quarter);
  workload.max_unavailable = api::decode_int_or_percent(canary["maxUnavailable"]).value_or(quarter);
  if (workload.max_surge.value == 0 && workload.max_unavailable.value == 0) {
    canary["maxSurge"].refuse("maxSurge and maxUnavailable cannot both be zero");
  }
  for (const api::Field step : canary["steps"].items()) {
    if (step["experiment"]) {
      blueprint.leave_unjudged("a step runs an experiment, whose pods berth does not make");
    }
  }
  if (!canary["trafficRouting"] || workload.replicas == 0) {
    return;
  }
  // As a share, so that it holds when an autoscaler sets the replicas.
  const std::int64_t extra = routed_peak(canary, workload.replicas) - workload.replicas;
  workload.max_surge = {.value = std::max<std::int64_t>(1, 100 * extra / workload.replicas), .percent = true};
  workload.max_unavailable = {};
  workload.strategy =
      canary["dynamicStableScale"].boolean() ? api::UpdateStrategy::in_steps : api::UpdateStrategy::blue_green;
  if (extra > workload.replicas) {
    blueprint.leave_unjudged("a step makes more canary pods than there are replicas, which berth does not play");
  }
}

/// Only while two revisions run, as Argo's own term is there only then.
void keep_revisions_apart(const api::Field& wish, Draft& draft) {
  const api::Field preferred = wish["preferredDuringSchedulingIgnoredDuringExecution"];
  if (preferred || wish["requiredDuringSchedulingIgnoredDuringExecution"]) {
    draft.add_term({.repels = true,
                    .weight = preferred ? preferred["weight"].int32(1, 100).value_or(1) : 0,
                    .topology_key = std::string(api::hostname_label),
                    .selector = draft.workload.selector,
                    .mismatch_label_keys = {std::string(rollout_hash_label)}});
  }
}

void draw_rollout(Blueprint& blueprint) {
  const api::Field spec = blueprint.object()["spec"].required();
  blueprint.expect(
      spec, {"analysis", "minReadySeconds", "paused", "progressDeadlineAbort", "progressDeadlineSeconds", "replicas",
             "restartAt", "revisionHistoryLimit", "rollbackWindow", "selector", "strategy", "template", "workloadRef"});
  const api::Field reference = spec["workloadRef"];
  // The controller stores an empty template beside a reference.
  if (reference && spec["template"]["spec"]["containers"].has_items()) {
    spec["template"].refuse("cannot be set together with workloadRef");
  }
  Draft& draft = reference ? blueprint.add("", api::WorkloadKind::deployment)
                           : blueprint.add("", api::WorkloadKind::deployment, spec["template"]);
  api::Workload& workload = draft.workload;
  workload.selector =
      api::decode_selector(reference ? spec["selector"] : spec["selector"].required()).value_or(api::Selector());
  if (reference) {
    draft.part.loan = {
        .lender = {.kind_name = reference["kind"].required().string(), .name = reference["name"].required().string()},
        .takes_all = true};
  } else if (!workload.selector.matches(draft.labels)) {
    spec["selector"].refuse("does not match the labels in spec.template.metadata.labels");
  }
  workload.selector.add(api::Requirement{.key = std::string(rollout_hash_label)});
  draft.part.revision_label = rollout_hash_label;
  draft.set_replicas(spec["replicas"].int32(0).value_or(1));
  workload.states_replicas = static_cast<bool>(spec["replicas"]);
  workload.pod.restarted_at = spec["restartAt"].string();

  const api::Field strategy = spec["strategy"];
  strategy.allow({"canary", "blueGreen"});
  if (strategy["canary"] && strategy["blueGreen"]) {
    strategy.refuse("needs either canary or blueGreen, and has both");
  } else if (!strategy["canary"] && !strategy["blueGreen"]) {  // The API server stores it all the same.
    blueprint.leave_unjudged("its spec.strategy has neither canary nor blueGreen, so Argo would make no pods");
  }
  if (strategy["blueGreen"]) {
    blueprint.expect(
        strategy["blueGreen"],
        {"abortScaleDownDelaySeconds", "activeMetadata", "activeService", "antiAffinity", "autoPromotionEnabled",
         "autoPromotionSeconds", "maxUnavailable", "postPromotionAnalysis", "prePromotionAnalysis", "previewMetadata",
         "previewReplicaCount", "previewService", "scaleDownDelayRevisionLimit", "scaleDownDelaySeconds"});
    workload.strategy = api::UpdateStrategy::blue_green;
  } else {
    draw_canary(blueprint, strategy["canary"], workload);
  }
  keep_revisions_apart(strategy[strategy["blueGreen"] ? "blueGreen" : "canary"]["antiAffinity"], draft);
}

}  // namespace

std::vector<KindDefinition> rollout_kinds() {
  return {{.api_version = "argoproj.io/v1alpha1",
           .kind = "Rollout",
           .resource = "rollouts",
           .short_names = {"ro"},
           .draw = draw_rollout}};
}

}  // namespace berth::operators
