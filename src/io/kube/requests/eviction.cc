#include "io/kube/requests/eviction.h"

#include "io/kube/lister.h"
#include "io/kube/requests/pod_requests.h"

namespace berth {
namespace {

/// By uid.
Result<std::map<std::string, api::Pod>> list_siblings(ApiClient& client, const api::Meta& pod,
                                                      const api::Selector& siblings) {
  api::Pool pool;
  Decoder decoder{.pool = pool};
  const api::Kind& kind = *api::core_kinds().find("Pod");
  std::map<std::string, api::Pod> pods;
  BERTH_TRY(list_now(
      client, decoder, kind, {.fields = "metadata.namespace=" + pod.namespace_name, .labels = siblings.to_string()},
      [&](api::Document::Index item) {
        if (const auto other = std::get<api::Pod>(decoder.decode(kind, item).object); other.meta.owner == pod.owner) {
          pods[other.meta.uid] = other;
        }
      }));
  return pods;
}

/// Empty once there is nothing more to wait for.
std::string what_is_awaited(const api::Pod* replacement, bool is_old_there) {
  if (replacement == nullptr) {
    return "no replacement was made";
  }
  if (replacement->node_name.empty()) {
    return fmt::format("its replacement {} is Pending", replacement->meta.name);
  }
  if (replacement->status.unready || replacement->status.running_since == api::not_yet) {
    return fmt::format("its replacement {} on {} is not Ready", replacement->meta.name, replacement->node_name);
  }
  return is_old_there ? "it is still terminating" : "";
}

}  // namespace

Result<Replacement> evict_and_follow(ApiClient& client, const api::Meta& pod, const api::Selector& siblings,
                                     const Patience& patience) {
  const auto before = list_siblings(client, pod, siblings);
  BERTH_TRY(before);
  const HttpResponse response =
      client.call(evict_pod({.namespace_name = pod.namespace_name, .name = pod.name, .uid = pod.uid}));
  if (response.status == 429 || response.status == 404 || response.status == 409) {
    return Replacement{.refusal = describe_failure(response)};
  }
  if (!response.ok()) {
    return fail("cannot evict it: {}", describe_failure(response));
  }
  Poller poller(patience);
  std::string awaited = "no replacement was made";
  while (poller.wait()) {
    const auto pods = list_siblings(client, pod, siblings);
    const api::Pod* replacement = nullptr;
    for (const auto& [uid, other] : pods ? *pods : *before) {
      if (!before->contains(uid) && (replacement == nullptr || other.meta.created < replacement->meta.created)) {
        replacement = &other;
      }
    }
    awaited = pods ? what_is_awaited(replacement, pods->contains(pod.uid)) : pods.error().message;
    if (awaited.empty() && replacement != nullptr) {
      return Replacement{.pod = replacement->meta.key(), .node = replacement->node_name};
    }
  }
  return fail("it was evicted, and {} {}", poller.ending(), awaited);
}

}  // namespace berth
