// A JobSet has several replicas of each of its Jobs.

#include <fmt/format.h>

#include <map>

#include "api/decode/values.h"
#include "base/string_map.h"
#include "io/files/api_schema.h"
#include "operators/blueprint.h"

namespace berth::operators {
namespace {

constexpr const char* job_key_label = "jobset.sigs.k8s.io/job-key";

Draft& draw_replicated_job(Blueprint& blueprint, const api::Field& replicated) {
  blueprint.expect(replicated, {"dependsOn", "groupName", "name", "replicas", "template"});
  const api::Meta& meta = blueprint.meta();
  const api::Field job = replicated["template"].required();
  check_against_type(job, "batch.v1.JobTemplateSpec");
  const std::string name = replicated["name"].required().string();
  Draft& draft = blueprint.add(name, api::WorkloadKind::job, job["spec"]["template"]);
  const std::int32_t parallelism = job["spec"]["parallelism"].int32(0).value_or(1);
  draft.set_replicas(replicated["replicas"].int32(0).value_or(1),
                     std::min(parallelism, job["spec"]["completions"].int32(0).value_or(parallelism)));
  draft.select_by({{"jobset.sigs.k8s.io/jobset-name", meta.name}, {"jobset.sigs.k8s.io/replicatedjob-name", name}});
  draft.labels["jobset.sigs.k8s.io/group-name"] = replicated["groupName"] ? replicated["groupName"].text() : "default";
  const std::string job_name = fmt::format("{}-{}-{{replica}}", meta.name, name);
  draft.part.members = {.name = job_name + "-{index}",
                        .labels = {{"jobset.sigs.k8s.io/job-index", "{replica}"},
                                   {"batch.kubernetes.io/job-completion-index", "{index}"},
                                   {"batch.kubernetes.io/job-name", job_name},
                                   {"job-name", job_name}},
                        .hashed_labels = {{job_key_label, meta.namespace_name + "/" + job_name}},
                        .owner = api::WorkloadKind::job};
  draft.part.follows_scale = false;

  const auto annotation = [&](std::string_view key) {
    const api::Field own = job["metadata"]["annotations"][key];
    return own ? own : blueprint.object()["metadata"]["annotations"][key];
  };
  if (annotation("alpha.jobset.sigs.k8s.io/node-selector")) {
    blueprint.leave_unjudged("berth does not tie each of its Jobs to the nodes that are labelled for it");
  } else if (const api::Field key = annotation("alpha.jobset.sigs.k8s.io/exclusive-topology")) {
    draft.keep_others_out(api::decode_label_key(key), job_key_label, true);
  }
  return draft;
}

void draw_job_set(Blueprint& blueprint) {
  const api::Field spec = blueprint.object()["spec"].required();
  blueprint.expect(spec, {"coordinator", "failurePolicy", "managedBy", "network", "replicatedJobs", "startupPolicy",
                          "successPolicy", "suspend", "ttlSecondsAfterFinished", "volumeClaimPolicies"});
  blueprint.read_run_policy(spec, "jobset.sigs.k8s.io/jobset-controller");
  if (spec["volumeClaimPolicies"].has_items()) {
    blueprint.leave_unjudged("berth does not make the claims of its volumeClaimPolicies");
  }
  if (has_condition(blueprint.object(), {"Completed", "Failed"})) {
    blueprint.finish();
  }
  std::map<std::string, api::Part*, std::less<>> earlier;
  for (const api::Field replicated : spec["replicatedJobs"].required().items()) {
    Draft& draft = draw_replicated_job(blueprint, replicated);
    for (const api::Field dependency : replicated["dependsOn"].items()) {
      api::Part* const* other = find_in(earlier, dependency["name"].text());
      const bool must_finish =
          dependency["status"].required().choice<bool>({{"Complete", true}, {"Ready", false}}).value_or(false);
      if (other == nullptr) {
        dependency["name"].fail("is not the name of an earlier entry of replicatedJobs");
        continue;
      }
      draft.part.stage = std::max(draft.part.stage, (*other)->stage + (must_finish ? 1 : 0));
      (*other)->is_awaited = (*other)->is_awaited || must_finish;
    }
    earlier[draft.name] = &draft.part;
  }
}

}  // namespace

std::vector<KindDefinition> job_set_kinds() {
  return {{.api_version = "jobset.x-k8s.io/v1alpha2", .kind = "JobSet", .resource = "jobsets", .draw = draw_job_set}};
}

}  // namespace berth::operators
