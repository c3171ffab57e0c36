#include "io/kube/requests/pod_requests.h"

#include <fmt/format.h>

#include "base/json_text.h"

namespace berth {
namespace {

std::string path_of(const ObjectReference& pod, std::string_view subresource = "") {
  return fmt::format("/api/v1/namespaces/{}/pods/{}{}", url_escape(pod.namespace_name), url_escape(pod.name),
                     subresource);
}

HttpRequest patch_status(const ObjectReference& pod, Json status) {
  return {.method = "PATCH",
          .path = path_of(pod, "/status"),
          .headers = {"Content-Type: application/strategic-merge-patch+json"},
          .body = text_of({{"metadata", {{"uid", pod.uid}}}, {"status", std::move(status)}})};
}

}  // namespace

HttpRequest get_pod(const ObjectReference& pod) { return {.path = path_of(pod)}; }

HttpRequest bind_pod(const ObjectReference& pod, const std::string& version, const std::string& node) {
  return {
      .method = "POST",
      .path = path_of(pod, "/binding"),
      .body = text_of(
          {{"apiVersion", "v1"},
           {"kind", "Binding"},
           {"metadata",
            {{"name", pod.name}, {"namespace", pod.namespace_name}, {"uid", pod.uid}, {"resourceVersion", version}}},
           {"target", {{"kind", "Node"}, {"name", node}}}})};
}

HttpRequest annotate_proposal(const ObjectReference& pod, const std::string& version, const std::string& proposal) {
  const Json meta{{"uid", pod.uid}, {"resourceVersion", version}, {"annotations", {{proposal_annotation, proposal}}}};
  return {.method = "PATCH",
          .path = path_of(pod, "/status"),
          .headers = {"Content-Type: application/merge-patch+json"},
          .body = text_of({{"metadata", meta}})};
}

HttpRequest change_status(const ObjectReference& pod, const StatusChange& change) {
  Json status = Json::object();
  if (change.condition) {
    Json condition{{"type", "PodScheduled"},
                   {"status", "False"},
                   {"reason", change.condition->reason},
                   {"message", change.condition->message}};
    if (change.condition->is_transition) {
      condition["lastTransitionTime"] = timestamp();
    }
    status["conditions"] = Json::array({std::move(condition)});
  }
  if (change.nominated_node) {
    status["nominatedNodeName"] = change.nominated_node->empty() ? Json() : Json(*change.nominated_node);
  }
  return patch_status(pod, std::move(status));
}

HttpRequest merge_status(const ObjectReference& pod, const std::string& status) {
  return patch_status(pod, Json::parse(status));
}

HttpRequest mark_as_victim(const ObjectReference& pod, const std::string& scheduler_name) {
  Json condition{{"type", "DisruptionTarget"},
                 {"status", "True"},
                 {"reason", "PreemptionByScheduler"},
                 {"message", scheduler_name + ": preempting to accommodate a higher priority pod"},
                 {"lastTransitionTime", timestamp()}};
  return patch_status(pod, {{"conditions", Json::array({std::move(condition)})}});
}

HttpRequest delete_pod(const ObjectReference& pod) {
  return {.method = "DELETE",
          .path = path_of(pod),
          .body = text_of({{"apiVersion", "v1"}, {"kind", "DeleteOptions"}, {"preconditions", {{"uid", pod.uid}}}})};
}

HttpRequest evict_pod(const ObjectReference& pod, const std::string& version) {
  Json preconditions{{"uid", pod.uid}};
  if (!version.empty()) {
    preconditions["resourceVersion"] = version;
  }
  return {.method = "POST",
          .path = path_of(pod, "/eviction"),
          .body = text_of({{"apiVersion", "policy/v1"},
                           {"kind", "Eviction"},
                           {"metadata", {{"name", pod.name}, {"namespace", pod.namespace_name}}},
                           {"deleteOptions", {{"preconditions", preconditions}}}})};
}

}  // namespace berth
