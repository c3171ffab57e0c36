#include "api/decode/workload.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/decode/autoscaler_flags.h"
#include "api/decode/gangs_and_shares.h"
#include "api/decode/pod.h"
#include "api/decode/storage.h"
#include "api/decode/template_digest.h"
#include "api/decode/values.h"

namespace berth::api {
namespace {

Selector decode_own_selector(const Field& field, const Workload& workload) {
  Selector selector;
  if (workload.kind == WorkloadKind::replication_controller) {
    selector = Selector(field.members().empty() ? *workload.pod.labels : decode_labels(field));
  } else {
    selector = decode_selector(field.required()).value_or(Selector());
  }
  if (selector.empty()) {
    field.refuse("selects every pod; name the template's labels under matchLabels");
  } else if (!selector.matches(*workload.pod.labels)) {
    field.refuse(fmt::format("{} does not match the labels in spec.template.metadata.labels", selector.to_string()));
  }
  return selector;
}

void decode_strategy(const Field& field, IntOrPercent surge, IntOrPercent unavailable, Workload& workload) {
  using enum UpdateStrategy;
  const auto type = workload.kind == WorkloadKind::deployment
                        ? field["type"].choice<UpdateStrategy>({{"RollingUpdate", rolling}, {"Recreate", recreate}})
                        : field["type"].choice<UpdateStrategy>({{"RollingUpdate", rolling}, {"OnDelete", on_delete}});
  const Field limits = field["rollingUpdate"];
  workload.strategy = type.value_or(rolling);
  workload.max_surge = decode_int_or_percent(limits["maxSurge"]).value_or(surge);
  workload.max_unavailable = decode_int_or_percent(limits["maxUnavailable"]).value_or(unavailable);
  workload.partition = limits["partition"].int32(0).value_or(0);
}

void decode_job(const Field& spec, Workload& workload) {
  if (spec["scheduling"]) {
    add_unsupported_need(workload.pod.spec, "its Job's spec.scheduling");
  }
  const std::int32_t parallelism = spec["parallelism"].int32(0).value_or(1);
  workload.completions = spec["completions"].int32(0);
  const bool is_suspended = spec["suspend"].boolean();
  workload.awaits_queue = is_suspended && workload.queue_labels->contains(queue_name_label);
  workload.replicas =
      is_suspended && !workload.awaits_queue ? 0 : std::min(parallelism, workload.completions.value_or(parallelism));
  workload.has_failure_policy = static_cast<bool>(spec["podFailurePolicy"]);
  workload.indexed = spec["completionMode"].choice<bool>({{"Indexed", true}, {"NonIndexed", false}}).value_or(false);
}

/// A Job that has a status runs no more pods than it has completions left.
void discount_finished(const Field& status, Workload& workload) {
  if (workload.completions) {
    const std::int64_t left = *workload.completions - status["succeeded"].int32(0).value_or(0);
    workload.replicas = std::clamp<std::int64_t>(left, 0, workload.replicas);
  }
  for (const Field condition : status["conditions"].items()) {
    const std::string_view type = condition["type"].text();
    if ((type == "Complete" || type == "Failed") && condition["status"].text() == "True") {
      workload.replicas = 0;
      workload.finished = true;
      workload.run.ended = decode_time(condition["lastTransitionTime"]);
    }
  }
  workload.run.started = decode_time(status["startTime"]);
  workload.run.succeeded_pods = status["succeeded"].int32(0).value_or(0);
  workload.run.failed_pods = status["failed"].int32(0).value_or(0);
  // Once a pod has ended, a Job has reasons of its own to run fewer.
  workload.is_short = workload.run.started != not_yet && workload.run.succeeded_pods + workload.run.failed_pods == 0 &&
                      status["active"].int32(0).value_or(0) < workload.replicas;
}

void decode_replica_status(const Field& status, Workload& workload) {
  workload.has_status = static_cast<bool>(status["observedGeneration"]);
  const std::int64_t made = status["replicas"].int32(0).value_or(0);
  if (workload.has_status && made == status["readyReplicas"].int32(0).value_or(0)) {
    workload.settled_replicas = made;
  }
  workload.is_rolled_out = workload.has_status && made == status["updatedReplicas"].int32(0);
  if (const Field failure = condition(status, "ReplicaFailure"); failure["status"].text() == "True") {
    workload.replica_failure = failure["message"].string();
  }
  const bool lacks_pods = workload.kind == WorkloadKind::daemon_set
                              ? status["currentNumberScheduled"].int32(0) < status["desiredNumberScheduled"].int32(0)
                              : made < workload.replicas;
  workload.is_short = !workload.replica_failure.empty() || (workload.has_status && lacks_pods);
}

}  // namespace

PodTemplate decode_template(const Field& field, Pool& pool, Completeness completeness) {
  return {.labels = pool.labels(decode_labels(field["metadata"]["labels"])),
          .spec = pool.specs(decode_pod_spec(field, pool, completeness)),
          .node_name = field["spec"]["nodeName"].string(),
          .eviction_blockers = decode_eviction_blockers(field),
          .restarted_at = field["metadata"]["annotations"][restart_annotation].string()};
}

std::string_view pod_spec_path(WorkloadKind kind) {
  return kind == WorkloadKind::cron_job ? "spec.jobTemplate.spec.template.spec" : "spec.template.spec";
}

Field pod_in(const Field& object, const Object& decoded) {
  const Field spec = object["spec"];
  const auto* workload = std::get_if<Workload>(&decoded);
  if (workload == nullptr) {
    return object;
  }
  return (workload->kind == WorkloadKind::cron_job ? spec["jobTemplate"]["spec"] : spec)["template"];
}

Workload decode_workload(const Field& object, WorkloadKind kind, Meta meta, Pool& pool) {
  const Field spec = object["spec"].required();
  const Field pod_holder = kind == WorkloadKind::cron_job ? spec["jobTemplate"].required()["spec"] : spec;
  Workload workload{
      .meta = std::move(meta), .kind = kind, .pod = decode_template(pod_holder["template"].required(), pool)};
  const Field job = kind == WorkloadKind::cron_job ? spec["jobTemplate"] : object;
  workload.queue_labels = pool.labels(decode_queue_labels({job["metadata"], pod_holder["template"]["metadata"]}));
  workload.replicas = spec["replicas"].int32(0).value_or(1);
  constexpr IntOrPercent quarter{.value = 25, .percent = true};
  switch (kind) {
    case WorkloadKind::deployment:
      decode_strategy(spec["strategy"], quarter, quarter, workload);
      workload.paused = spec["paused"].boolean();
      workload.autoscaler_flags = decode_autoscaler_flags(spec["template"]);
      if (workload.max_surge.value == 0 && workload.max_unavailable.value == 0) {
        spec["strategy"]["rollingUpdate"].refuse("maxSurge and maxUnavailable cannot both be zero");
      }
      break;
    case WorkloadKind::stateful_set:
      decode_strategy(spec["updateStrategy"], {}, {.value = 1}, workload);
      workload.ordered =
          spec["podManagementPolicy"].choice<bool>({{"OrderedReady", true}, {"Parallel", false}}).value_or(true);
      workload.claim_templates = spec["volumeClaimTemplates"].list([](const Field& claim) {
        return std::pair(claim["metadata"]["name"].required().string(), decode_claim_spec(claim));
      });
      workload.update_revision = object["status"]["updateRevision"].string();
      workload.first_ordinal = spec["ordinals"]["start"].int32(0).value_or(0);
      break;
    case WorkloadKind::daemon_set:
      decode_strategy(spec["updateStrategy"], {}, {.value = 1}, workload);
      break;
    case WorkloadKind::job:
      decode_job(spec, workload);
      discount_finished(object["status"], workload);
      return workload;
    case WorkloadKind::cron_job:
      decode_job(pod_holder, workload);
      workload.replicas = spec["suspend"].boolean() ? 0 : workload.replicas;
      return workload;
    default:
      break;
  }
  decode_replica_status(object["status"], workload);
  workload.pod.digest = decode_template_digest(object);
  workload.states_replicas = static_cast<bool>(spec["replicas"]);
  workload.selector = decode_own_selector(spec["selector"], workload);
  return workload;
}

}  // namespace berth::api
