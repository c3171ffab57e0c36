#include "io/kube/requests/released_pods.h"

#include "api/decode/pod.h"
#include "base/json_text.h"
#include "io/kube/requests/list_fields.h"
#include "io/kube/requests/pod_requests.h"
#include "io/kube/requests/poller.h"

namespace berth {
namespace {

constexpr const char* released_from_annotation = "berth.dev/released-from";

ReplicaPod replica_pod_of(const api::Field& object) {
  const api::Field meta = object["metadata"];
  const api::Field saved_hash = meta["labels"][released_label];
  ReplicaPod pod{.reference = {.namespace_name = meta["namespace"].string(),
                               .name = meta["name"].string(),
                               .uid = meta["uid"].string()},
                 .version = meta["resourceVersion"].string(),
                 .node = object["spec"]["nodeName"].string(),
                 .template_hash = (saved_hash ? saved_hash : meta["labels"][api::template_hash_label]).string(),
                 .released_from = saved_hash ? meta["annotations"][released_from_annotation].string() : "",
                 .is_ready = api::condition(object["status"], "Ready")["status"].text() == "True",
                 .is_terminating = static_cast<bool>(meta["deletionTimestamp"])};
  for (const api::Field owner : meta["ownerReferences"].items()) {
    if (owner["controller"].boolean()) {
      pod.controller = owner["name"].string();
    } else if (owner["kind"].text() == "Deployment" && pod.released_from.starts_with(owner["name"].text())) {
      pod.deployment_uid = owner["uid"].string();
    }
  }
  return pod;
}

HttpRequest patch_metadata(const ReplicaPod& pod, Json metadata) {
  metadata["resourceVersion"] = pod.version;
  return {.method = "PATCH",
          .path = get_pod(pod.reference).path,
          .headers = {"Content-Type: application/strategic-merge-patch+json"},
          .body = text_of({{"metadata", std::move(metadata)}})};
}

HttpRequest give_back(const ReplicaPod& pod) {
  Json metadata;
  metadata["labels"][std::string(api::template_hash_label)] = pod.template_hash;
  metadata["labels"][std::string(released_label)] = nullptr;
  metadata["annotations"][released_from_annotation] = nullptr;
  if (!pod.deployment_uid.empty()) {
    metadata["ownerReferences"].push_back({{"$patch", "delete"}, {"uid", pod.deployment_uid}});
  }
  return patch_metadata(pod, std::move(metadata));
}

/// Gives one pod back. Each attempt starts from a fresh reading, since an earlier one may have had no clear answer.
class PodRestorer {
 public:
  PodRestorer(ApiClient& client, const ObjectReference& pod) : client_(client), pod_(pod) {}

  Result<Restoration> run() {
    Poller poller({.timeout = retry_timeout});
    Result<bool> is_settled = attempt();
    while (!is_settled.value_or(false) && !is_refused_ && poller.wait()) {
      is_settled = attempt();
    }
    BERTH_TRY(is_settled);
    return done_;
  }

 private:
  Result<bool> attempt() {
    const auto found = list_replica_pods(client_, only_named(pod_.namespace_name, pod_.name));
    BERTH_TRY(found);
    if (found->empty() || found->front().reference.uid != pod_.uid || found->front().is_terminating) {
      return true;
    }
    const ReplicaPod& pod = found->front();
    if (pod.released_from.empty()) {
      return !pod.controller.empty();
    }
    bool has_replica_set = false;
    BERTH_TRY(list_fields(client_, "ReplicaSet", only_named(pod_.namespace_name, pod.released_from),
                          [&](const api::Field& set) { has_replica_set = !set["metadata"]["deletionTimestamp"]; }));
    done_ = has_replica_set ? Restoration::restored : Restoration::evicted;
    const HttpResponse response = client_.call(has_replica_set ? give_back(pod) : evict_pod(pod_, pod.version));
    if (!response.ok()) {
      is_refused_ = !is_transient(response) && response.status != 409 && response.status != 404;
      return fail("{}", describe_failure(response));
    }
    return false;
  }

  ApiClient& client_;
  const ObjectReference& pod_;
  Restoration done_ = Restoration::not_needed;
  bool is_refused_ = false;
};

}  // namespace

Result<std::vector<ReplicaPod>> list_replica_pods(ApiClient& client, const ListFilter& filter) {
  std::vector<ReplicaPod> pods;
  BERTH_TRY(list_fields(client, "Pod", filter, [&](const api::Field& pod) { pods.push_back(replica_pod_of(pod)); }));
  return pods;
}

Result<std::vector<ReplicaPod>> list_released_pods(ApiClient& client) {
  Result<std::vector<ReplicaPod>> pods = list_replica_pods(client, {.labels = std::string(released_label)});
  BERTH_TRY(pods);
  std::erase_if(*pods, [](const ReplicaPod& pod) { return pod.is_terminating || pod.released_from.empty(); });
  return pods;
}

// With the Deployment as an owner, the pod is deleted along with it, and is no stray object for a GitOps tool to prune.
HttpRequest release_pod(const ReplicaPod& pod, const ObjectReference& deployment) {
  Json metadata;
  metadata["labels"][std::string(api::template_hash_label)] = nullptr;
  metadata["labels"][std::string(released_label)] = pod.template_hash;
  metadata["annotations"][released_from_annotation] = pod.controller;
  metadata["ownerReferences"].push_back(
      {{"apiVersion", "apps/v1"}, {"kind", "Deployment"}, {"name", deployment.name}, {"uid", deployment.uid}});
  return patch_metadata(pod, std::move(metadata));
}

Result<Restoration> restore_pod(ApiClient& client, const ObjectReference& pod) {
  return PodRestorer(client, pod).run();
}

}  // namespace berth
