#include "apps/heal/isolation.h"

#include "api/decode/answer.h"
#include "api/decode/pod.h"
#include "api/decode/values.h"
#include "base/json_text.h"
#include "io/kube/lister.h"

namespace berth {
namespace {

constexpr const char* label = "lifecycle";
constexpr const char* isolated = "isolated";
constexpr const char* isolated_annotation = "berth.dev/isolated";

std::optional<std::string> text_if_any(const api::Field& field) {
  return field ? std::optional(field.string()) : std::nullopt;
}

Json json_of(const std::optional<std::string>& text) { return text ? Json(*text) : Json(); }

NodeHealth health_of(const api::Field& node) {
  const api::Field meta = node["metadata"];
  const api::Field ready = api::condition(node["status"], "Ready");
  NodeHealth health{.name = meta["name"].string(),
                    .uid = meta["uid"].string(),
                    .version = meta["resourceVersion"].string(),
                    .is_ready = ready ? std::optional(ready["status"].text() == "True") : std::nullopt,
                    .is_unreachable = ready["status"].text() == "Unknown",
                    .since = api::decode_time(ready["lastTransitionTime"]),
                    .is_cordoned = node["spec"]["unschedulable"].boolean(),
                    .lifecycle = text_if_any(meta["labels"][label])};
  if (const api::Field note = meta["annotations"][isolated_annotation]) {
    Answer before(note.text());
    // A note that someone has spoilt is no licence to uncordon.
    health.isolation = {.was_cordoned = before["wasCordoned"].boolean(true), .lifecycle = text_if_any(before[label])};
  }
  return health;
}

HttpRequest patch(const NodeHealth& node, Json change) {
  change["metadata"]["resourceVersion"] = node.version;
  return {.method = "PATCH",
          .path = "/api/v1/nodes/" + url_escape(node.name),
          .headers = {"Content-Type: application/merge-patch+json"},
          .body = text_of(change)};
}

Result<> for_each(ApiClient& client, std::string_view kind, const ListFilter& filter,
                  const std::function<void(const api::Field&, const api::Meta&)>& take) {
  api::Pool pool;
  Decoder decoder{.pool = pool};
  const api::Kind& listed = *api::core_kinds().find(kind);
  return list_now(client, decoder, listed, filter, [&](api::Document::Index item) {
    api::DecodeContext reading{.document = decoder.document, .root = item};
    take(reading.object(), api::decode_meta(reading.object(), listed, "", pool));
  });
}

/// Healing only does sooner what Kubernetes would do, and only to a pod that loses nothing by it.
std::string_view why_spared(const api::Field& pod, const api::Meta& meta, const NodeHealth& node) {
  constexpr std::int64_t default_toleration_seconds = 300;
  const api::Taint outage{.key = std::string(node.is_unreachable ? api::unreachable_taint : api::not_ready_taint),
                          .effect = api::Effect::no_execute};
  const std::optional<std::int64_t> stay =
      api::seconds_until_evicted(api::decode_tolerations(pod["spec"]["tolerations"]), {outage});
  const api::EvictionBlockers eviction_blockers = api::decode_eviction_blockers(pod);
  if (eviction_blockers.refuses_eviction) {
    return "it is marked as not safe to evict";
  }
  if (!stay || *stay > default_toleration_seconds) {
    return "its tolerations ask for it to outlast the outage";
  }
  if (!meta.owner) {
    return "it has no controller to replace it";
  }
  return eviction_blockers.has_local_storage ? "it has data on the node, in an emptyDir or a hostPath" : "";
}

}  // namespace

Result<std::vector<NodeHealth>> list_health(ApiClient& client, NodeChoice choice) {
  std::vector<NodeHealth> nodes;
  if (choice != NodeChoice::none) {
    BERTH_TRY(for_each(client, "Node",
                       {.labels = choice == NodeChoice::all ? "" : fmt::format("{}={}", label, isolated)},
                       [&](const api::Field& node, const api::Meta&) { nodes.push_back(health_of(node)); }));
  }
  return nodes;
}

Result<std::vector<StrandedPod>> list_stranded(ApiClient& client, const NodeHealth& node) {
  std::vector<StrandedPod> pods;
  const auto take = [&](const api::Field& pod, const api::Meta& meta) {
    if (!meta.owner->ties_to_node() && !pod["metadata"]["annotations"]["kubernetes.io/config.mirror"]) {
      pods.push_back({.pod = {.namespace_name = meta.namespace_name, .name = meta.name, .uid = meta.uid},
                      .due = api::decode_time(pod["metadata"]["deletionTimestamp"]),
                      .why_spared = why_spared(pod, meta, node)});
    }
  };
  BERTH_TRY(for_each(client, "Pod", {.fields = "spec.nodeName=" + node.name}, take));
  return pods;
}

HttpRequest isolate_node(const NodeHealth& node) {
  Json change;
  change["spec"]["unschedulable"] = true;
  change["metadata"]["labels"][label] = isolated;
  change["metadata"]["annotations"][isolated_annotation] =
      text_of({{"at", timestamp()}, {"wasCordoned", node.is_cordoned}, {label, json_of(node.lifecycle)}});
  return patch(node, std::move(change));
}

HttpRequest release_node(const NodeHealth& node) {
  const NodeHealth::Before before = node.isolation.value_or(NodeHealth::Before{.was_cordoned = true});
  Json change;
  change["metadata"]["annotations"][isolated_annotation] = nullptr;
  if (node.lifecycle == isolated) {
    change["metadata"]["labels"][label] = json_of(before.lifecycle);
  }
  if (!before.was_cordoned) {
    change["spec"]["unschedulable"] = nullptr;
  }
  return patch(node, std::move(change));
}

}  // namespace berth
