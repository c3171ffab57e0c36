// A LeaderWorkerSet has `replicas` groups, each of a leader and its workers.

#include "api/decode/storage.h"
#include "api/decode/values.h"
#include "operators/blueprint.h"

namespace berth::operators {
namespace {

constexpr const char* worker_index_label = "leaderworkerset.sigs.k8s.io/worker-index";

/// The workers go wherever their leader has, and wait for it.
void make_exclusive(const std::string& key, std::int64_t size, bool is_leader, Draft& draft) {
  const std::string group(api::leader_group_label);
  if (is_leader) {
    draft.keep_others_out(key, group, false);
  } else {
    draft.add_term({.topology_key = key,
                    .selector = api::Selector(api::Labels{{worker_index_label, "0"}}),
                    .match_label_keys = {group}});
  }
  revise(draft.spec.handling, [&](api::SchedulingSpec& handling) {
    if (handling.gang.spelling == api::GangSpec::Spelling::none) {
      handling.gang.size = size;
      handling.gang.domain = {.key = key, .is_required = true};
      handling.gang.spelling = api::GangSpec::Spelling::leader_worker_set;
    }
  });
}

void draw_role(Blueprint& blueprint, const api::Field& pod_template, std::int64_t size, bool is_leader) {
  const api::Field spec = blueprint.object()["spec"];
  const api::Meta& meta = blueprint.meta();
  const std::int64_t replicas = spec["replicas"].int32(0).value_or(1);
  const std::int64_t pods = is_leader ? 1 : size - 1;
  Draft& draft = blueprint.add(is_leader ? "leader" : "worker", api::WorkloadKind::stateful_set, pod_template);
  draft.set_replicas(replicas, pods);
  draft.workload.states_replicas = static_cast<bool>(spec["replicas"]);
  draft.select_by({{"leaderworkerset.sigs.k8s.io/name", meta.name}});
  draft.workload.selector.add(
      {.key = worker_index_label, .op = is_leader ? api::Operator::in : api::Operator::not_in, .values = {"0"}});
  draft.part.members = {
      .name = meta.name + (is_leader ? "-{replica}" : "-{replica}-{index}"),
      .labels = {{"leaderworkerset.sigs.k8s.io/group-index", "{replica}"}, {worker_index_label, "{index}"}},
      .hashed_labels = {{std::string(api::leader_group_label), meta.key() + "-{replica}"}},
      .first_index = is_leader ? 0 : 1,
      .owner = api::WorkloadKind::stateful_set};
  draft.part.survives_moves = size == 1;
  draft.part.admission_unit = api::AdmissionUnit::replica;
  if (size > 1 && !spec["leaderWorkerTemplate"]["leaderTemplate"]) {  // To Kueue too, they are then one pod set.
    draft.part.sized_with = is_leader ? "worker" : "";
    revise(draft.spec.handling, [](api::SchedulingSpec& handling) { handling.gang.pod_set_group = "main"; });
  }

  const api::Field update = spec["rolloutStrategy"]["rollingUpdateConfiguration"];
  update.allow({"maxSurge", "maxUnavailable", "partition"});
  const api::IntOrPercent surge = api::decode_int_or_percent(update["maxSurge"]).value_or(api::IntOrPercent());
  const api::IntOrPercent down =
      api::decode_int_or_percent(update["maxUnavailable"]).value_or(api::IntOrPercent{.value = 1});
  if (surge.value == 0 && down.value == 0) {
    update["maxUnavailable"].refuse("maxSurge and maxUnavailable cannot both be zero");
  }
  if (update["partition"].int32(0).value_or(0) > 0) {
    blueprint.leave_unjudged("berth plays an update of all its groups, and not of those from the partition on");
  }
  draft.workload.max_surge = {.value = pods * std::min(replicas, surge.rounded_up(replicas))};
  draft.workload.max_unavailable = {
      .value = pods * std::max<std::int64_t>(down.rounded_down(replicas), surge.value == 0 ? 1 : 0)};
  draft.workload.claim_templates =
      spec["leaderWorkerTemplate"]["volumeClaimTemplates"].list([](const api::Field& claim) {
        return std::pair(claim["metadata"]["name"].required().string(), api::decode_claim_spec(claim));
      });
  if (const api::Field key = blueprint.object()["metadata"]["annotations"][api::annotation::exclusive_topology]) {
    make_exclusive(api::decode_label_key(key), size, is_leader, draft);
  }
}

void draw_leader_worker_set(Blueprint& blueprint) {
  const api::Field spec = blueprint.object()["spec"].required();
  blueprint.expect(spec, {"leaderWorkerTemplate", "networkConfig", "replicas", "rolloutStrategy", "startupPolicy"});
  const api::Field group = spec["leaderWorkerTemplate"].required();
  blueprint.expect(group, {"leaderTemplate", "persistentVolumeClaimRetentionPolicy", "restartPolicy", "size",
                           "subGroupPolicy", "volumeClaimTemplates", "workerTemplate"});
  if (blueprint.object()["metadata"]["annotations"]["leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology"]) {
    blueprint.leave_unjudged("berth does not give each subgroup a domain of its own");
  }
  const std::int64_t size = group["size"].int32(1).value_or(1);
  const api::Field worker = group["workerTemplate"].required();
  draw_role(blueprint, group["leaderTemplate"] ? group["leaderTemplate"] : worker, size, true);
  draw_role(blueprint, worker, size, false);
}

}  // namespace

std::vector<KindDefinition> leader_worker_set_kinds() {
  return {{.api_version = "leaderworkerset.x-k8s.io/v1",
           .kind = "LeaderWorkerSet",
           .resource = "leaderworkersets",
           .short_names = {"lws"},
           .draw = draw_leader_worker_set}};
}

}  // namespace berth::operators
