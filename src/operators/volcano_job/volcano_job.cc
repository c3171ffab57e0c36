// Volcano's Job, whose tasks are one gang.

#include <fmt/format.h>

#include "operators/blueprint.h"

namespace berth::operators {
namespace {

Draft& draw_task(Blueprint& blueprint, const api::Field& task, std::size_t position) {
  blueprint.expect(task, {"dependsOn", "maxRetry", "minAvailable", "name", "partitionPolicy", "policies", "replicas",
                          "template", "topologyPolicy"});
  const api::Field spec = blueprint.object()["spec"];
  const api::Meta& meta = blueprint.meta();
  const std::string name = task["name"] ? task["name"].string() : fmt::format("default{}", position);
  Draft& draft = blueprint.add(name, api::WorkloadKind::job, task["template"]);
  draft.set_replicas(task["replicas"].int32(0).value_or(0));
  draft.select_by({{"volcano.sh/job-name", meta.name}, {"volcano.sh/task-spec", name}});
  draft.labels["volcano.sh/job-namespace"] = meta.namespace_name;
  draft.labels["volcano.sh/queue-name"] = spec["queue"] ? spec["queue"].text() : "default";
  draft.part.members = {.name = fmt::format("{}-{}-{{replica}}", meta.name, name),
                        .labels = {{"volcano.sh/task-index", "{replica}"}}};
  revise(draft.spec.handling, [&](api::SchedulingSpec& handling) {
    if (!task["template"]["spec"]["schedulerName"]) {
      handling.scheduler_name = spec["schedulerName"] ? spec["schedulerName"].text() : "volcano";
    }
    if (handling.priority_class.empty()) {
      handling.priority_class = spec["priorityClassName"].text();
    }
  });
  for (const api::Field volume : spec["volumes"].items()) {
    if (const std::string claim = volume["volumeClaimName"].string(); !claim.empty()) {
      revise(draft.spec.volumes, [&](api::PodVolumes& volumes) { volumes.push_back({.name = claim, .claim = claim}); });
    } else {
      blueprint.leave_unjudged("berth does not make the claim that its pods share");
    }
  }
  if (task["partitionPolicy"]) {
    blueprint.leave_unjudged("berth does not place a task partition by partition");
  }
  return draft;
}

void draw_volcano_job(Blueprint& blueprint) {
  const api::Field spec = blueprint.object()["spec"].required();
  blueprint.expect(
      spec, {"maxRetry", "minAvailable", "minSuccess", "networkTopology", "plugins", "policies", "priorityClassName",
             "queue", "runningEstimate", "schedulerName", "tasks", "ttlSecondsAfterFinished", "volumes"});
  if (spec["networkTopology"] && spec["networkTopology"]["mode"].text() != "soft") {
    blueprint.leave_unjudged("berth does not read the HyperNodes of its networkTopology");
  }
  if (const std::string_view phase = blueprint.object()["status"]["state"]["phase"].text();
      phase == "Completed" || phase == "Failed" || phase == "Terminated" || phase == "Aborted") {
    blueprint.finish();
  }
  if (spec["tasks"].items().empty()) {
    spec["tasks"].fail("a Job needs at least one task");
  }
  std::vector<Draft*> tasks;
  std::int64_t pods = 0;
  std::int64_t of_tasks = 0;
  std::int64_t made_at_once = 0;
  for (const api::Field task : spec["tasks"].items()) {
    const std::int64_t replicas = tasks.emplace_back(&draw_task(blueprint, task, tasks.size()))->workload.replicas;
    pods += replicas;
    made_at_once += task["dependsOn"]["name"].has_items() ? 0 : replicas;
    of_tasks += task["minAvailable"].integer(0, replicas).value_or(replicas);
  }
  const std::int64_t stated = spec["minAvailable"].integer(0, pods).value_or(0);
  if ((stated > 0 ? stated : of_tasks) > made_at_once) {
    blueprint.leave_unjudged("its minAvailable counts pods that are made only once others run, so it may never start");
  }
  // Volcano ignores the tasks' own minimums if they add up to more than the Job's. berth keeps them by starting all.
  const std::int64_t size = stated > 0 && stated < of_tasks ? stated : pods;
  for (Draft* task : tasks) {
    revise(task->spec.handling, [&](api::SchedulingSpec& handling) {
      handling.gang.group = "job.batch.volcano.sh/" + blueprint.meta().name;
      handling.gang.size = std::max<std::int64_t>(1, size);
    });
  }
}

}  // namespace

std::vector<KindDefinition> volcano_job_kinds() {
  return {{.api_version = "batch.volcano.sh/v1alpha1",
           .kind = "Job",
           .resource = "jobs",
           .short_names = {"vcjob", "vj"},
           .draw = draw_volcano_job}};
}

}  // namespace berth::operators
