// The PyTorchJob of Kubeflow's training operator.

#include <fmt/format.h>

#include "base/text.h"
#include "operators/blueprint.h"

namespace berth::operators {
namespace {

Draft& draw_pytorch_role(Blueprint& blueprint, const api::Field& role) {
  blueprint.expect(role, {"replicas", "restartPolicy", "template"});
  const std::string& job = blueprint.meta().name;
  const std::string type = lower_case(role.key());
  Draft& draft = blueprint.add(type, api::WorkloadKind::job, role["template"]);
  draft.set_replicas(role["replicas"].int32(1, type == "master" ? 1 : INT32_MAX).value_or(1));
  // With metrics, the operator makes an autoscaler for the workers.
  if (const api::Field elastic = blueprint.object()["spec"]["elasticPolicy"];
      type == "worker" && elastic["metrics"].has_items()) {
    draft.set_replicas(std::max<std::int64_t>(draft.workload.replicas, elastic["minReplicas"].int32(1).value_or(1)));
  }
  draft.select_by({{"training.kubeflow.org/job-name", job},
                   {"training.kubeflow.org/operator-name", "pytorchjob-controller"},
                   {"training.kubeflow.org/replica-type", type}});
  draft.part.members = {.name = fmt::format("{}-{}-{{replica}}", job, type),
                        .labels = {{"training.kubeflow.org/replica-index", "{replica}"}}};
  draft.part.follows_scale = type == "worker";
  if (std::ranges::count(draft.spec.containers->list, "pytorch", &api::Container::name) == 0) {
    role["template"]["spec"]["containers"].refuse("needs a container with the name pytorch");
  }
  return draft;
}

void draw_pytorch_job(Blueprint& blueprint) {
  const api::Field spec = blueprint.object()["spec"].required();
  blueprint.expect(spec, {"elasticPolicy", "nprocPerNode", "pytorchReplicaSpecs", "runPolicy"});
  blueprint.read_run_policy(spec["runPolicy"], "kubeflow.org/training-operator");
  if (has_condition(blueprint.object(), {"Succeeded", "Failed"})) {
    blueprint.finish();
  }
  const api::Field roles = spec["pytorchReplicaSpecs"].required();
  roles.allow({"Master", "Worker"});
  std::vector<Draft*> drafts;
  std::int64_t pods = 0;
  if (roles["Master"]) {
    drafts.emplace_back(&draw_pytorch_role(blueprint, roles["Master"]))->labels["training.kubeflow.org/job-role"] =
        "master";
    ++pods;
  }
  if (roles["Worker"]) {
    pods += drafts.emplace_back(&draw_pytorch_role(blueprint, roles["Worker"]))->workload.replicas;
  }
  if (drafts.size() == 2) {
    drafts.back()->add_container(added_container("init-pytorch", api::ContainerRole::init,
                                                 {.cpu = "50m", .memory = "10Mi"}, {.cpu = "100m", .memory = "20Mi"}));
  }
  if (const api::Field policy = spec["runPolicy"]["schedulingPolicy"]) {
    for (Draft* draft : drafts) {
      revise(draft->spec.handling, [&](api::SchedulingSpec& handling) {
        handling.gang.group = "pytorchjob/" + blueprint.meta().name;
        handling.gang.size = policy["minAvailable"].integer(1, INT32_MAX).value_or(pods);
      });
    }
  }
}

}  // namespace

std::vector<KindDefinition> pytorch_job_kinds() {
  return {
      {.api_version = "kubeflow.org/v1", .kind = "PyTorchJob", .resource = "pytorchjobs", .draw = draw_pytorch_job}};
}

}  // namespace berth::operators
