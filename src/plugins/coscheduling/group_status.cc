#include "plugins/coscheduling/group_status.h"

#include "api/decode/answer.h"
#include "base/json_text.h"

namespace berth::plugins {
namespace {

struct Phases {
  std::int64_t all = 0;
  std::int64_t running = 0;
  std::int64_t succeeded = 0;
  std::int64_t failed = 0;
};

/// As scheduler-plugins' controller has it.
std::string phase_patch(const Phases& pods, std::int64_t least) {
  std::string_view phase = pods.running + pods.succeeded >= least ? "Running" : "Scheduling";
  phase = pods.failed > 0 && pods.failed + pods.running + pods.succeeded >= least ? "Failed" : phase;
  phase = pods.succeeded >= least ? "Finished" : phase;
  phase = pods.all < least ? "Pending" : phase;
  return text_of(
      {{"status",
        {{"phase", phase}, {"running", pods.running}, {"succeeded", pods.succeeded}, {"failed", pods.failed}}}});
}

Phases phases_in(const std::string& pod_list) {
  Answer answer(pod_list);
  Phases pods;
  for (const api::Field pod : answer["items"].items()) {
    const std::string_view phase = pod["status"]["phase"].text();
    ++pods.all;
    pods.running += phase == "Running" ? 1 : 0;
    pods.succeeded += phase == "Succeeded" ? 1 : 0;
    pods.failed += phase == "Failed" ? 1 : 0;
  }
  return pods;
}

/// The scheduler does not follow pods that have ended, so for a group that has begun it asks for them.
StatusWrite phase_of(const ClusterState& cluster, const api::PodGroup& group, const PodGroupStatus& members) {
  const Phases pods{.all = std::ssize(members.waiting) + std::ssize(members.placed),
                    .running = std::ranges::count_if(members.placed, [&](PodId pod) {
                      return cluster.pod(pod).object.on_node_since() != api::not_yet;
                    })};
  const std::string patch = phase_patch(pods, group.min_members);
  StatusWrite write{.path = object_path("scheduling.x-k8s.io/v1alpha1", "podgroups", group.meta),
                    .digest = fmt::format("{} {} {}", pods.all, pods.running, group.min_members),
                    .patch = [patch](const std::string& /*answer*/) { return std::string(patch); }};
  if (group.progress == api::PodGroup::Progress::begun) {
    write.read_path = fmt::format("/api/v1/namespaces/{}/pods?labelSelector={}", url_escape(group.meta.namespace_name),
                                  url_escape(fmt::format("{}={}", api::pod_group_label, group.meta.name)));
    write.patch = [least = group.min_members](const std::string& body) { return phase_patch(phases_in(body), least); };
  }
  return write;
}

StatusWrite condition_of(const api::PodGroup& group, bool is_scheduled) {
  const Json condition{{"type", "PodGroupInitiallyScheduled"},
                       {"status", is_scheduled ? "True" : "False"},
                       {"reason", is_scheduled ? "Scheduled" : "Unschedulable"},
                       {"message", is_scheduled ? "" : "The group cannot start; its pods' conditions say why."}};
  return {.path = object_path("scheduling.k8s.io/v1beta1", "podgroups", group.meta),
          .patch_type = "strategic-merge-patch",
          .digest = text_of(condition),
          .patch = [condition](const std::string& /*body*/) {
            Json timed = condition;
            timed["lastTransitionTime"] = timestamp();
            return text_of({{"status", {{"conditions", Json::array({timed})}}}});
          }};
}

}  // namespace

std::optional<StatusWrite> status_of(const ClusterState& cluster, const api::PodGroup& group,
                                     const PodGroupStatus& members) {
  using enum api::PodGroup::Project;
  if (group.project == volcano || group.progress == api::PodGroup::Progress::over) {
    return std::nullopt;
  }
  const auto was_refused = [&](PodId pod) { return cluster.pod(pod).object.status.verdict != 0; };
  if (group.project == kubernetes && members.spare() < 0 && std::ranges::none_of(members.waiting, was_refused)) {
    return std::nullopt;
  }
  StatusWrite write =
      group.project == kubernetes ? condition_of(group, members.spare() >= 0) : phase_of(cluster, group, members);
  write.object = "PodGroup " + group.meta.key();
  return write;
}

}  // namespace berth::plugins
