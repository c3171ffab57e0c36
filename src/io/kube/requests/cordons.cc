#include "io/kube/requests/cordons.h"

#include <algorithm>

#include "api/decode/answer.h"
#include "base/json_text.h"
#include "io/kube/requests/list_fields.h"
#include "io/kube/requests/poller.h"

namespace berth {
namespace {

constexpr const char* cordoned_annotation = "berth.dev/cordoned";
constexpr const char* cordon_manager = "berth-rebalance";

struct CordonReading {
  std::string version;
  bool is_cordoned = false;
  bool is_marked = false;
  bool is_ours = false;
  bool is_isolated = false;  ///< By healing.
};

/// The annotation outlasts a kubectl uncordon, so it alone does not say whose a later cordon is.
bool has_other_cordon_manager(const std::string& body) {
  const Json node = Json::parse(body, nullptr, false);  // Our own parser leaves managedFields out.
  const Json::json_pointer managers("/metadata/managedFields");
  const Json::json_pointer field("/fieldsV1/f:spec/f:unschedulable");
  return node.contains(managers) && std::ranges::any_of(node.at(managers), [&](const Json& entry) {
           return entry.contains(field) && entry.value("manager", Json()) != cordon_manager;
         });
}

CordonReading cordon_of(const std::string& body) {
  Answer node(body);
  const api::Field annotations = node["metadata"]["annotations"];
  CordonReading reading{.version = node["metadata"]["resourceVersion"].string(),
                        .is_cordoned = node["spec"]["unschedulable"].boolean(),
                        .is_marked = static_cast<bool>(annotations[cordoned_annotation]),
                        .is_isolated = static_cast<bool>(annotations["berth.dev/isolated"])};
  reading.is_ours = reading.is_cordoned && reading.is_marked && !has_other_cordon_manager(body);
  return reading;
}

/// `decide` gives a merge patch, or null for none. The patch holds only for the node as it was read.
Result<> patch_cordon(ApiClient& client, const std::string& name,
                      const std::function<Json(const CordonReading&)>& decide) {
  const std::string path = "/api/v1/nodes/" + url_escape(name);
  Poller poller({.timeout = retry_timeout});
  while (true) {
    HttpResponse response = client.call({.path = path});
    if (response.ok()) {
      const CordonReading node = cordon_of(response.body);
      Json change = decide(node);
      if (change.is_null()) {
        return {};
      }
      change["metadata"]["resourceVersion"] = node.version;
      response = client.call({.method = "PATCH",
                              .path = fmt::format("{}?fieldManager={}", path, cordon_manager),
                              .headers = {"Content-Type: application/merge-patch+json"},
                              .body = text_of(change)});
    }
    if (response.ok() || response.status == 404) {  // An autoscaler may remove a node as soon as it is empty.
      return {};
    }
    if ((!is_transient(response) && response.status != 409) || !poller.wait()) {
      return fail("{}", describe_failure(response));
    }
  }
}

}  // namespace

Result<std::vector<MarkedNode>> list_marked_nodes(ApiClient& client) {
  std::vector<MarkedNode> nodes;
  const auto take = [&](const api::Field& node) {
    if (const api::Field mark = node["metadata"]["annotations"][cordoned_annotation]) {
      nodes.push_back({.name = node["metadata"]["name"].string(),
                       .stage = mark.text() == "emptying" ? CordonStage::emptying : CordonStage::emptied});
    }
  };
  BERTH_TRY(list_fields(client, "Node", {}, take));
  return nodes;
}

Result<bool> cordon_node(ApiClient& client, const std::string& name, CordonStage stage) {
  bool was_open = false;
  const auto decide = [&](const CordonReading& node) {
    Json change;
    const bool may_write = !node.is_cordoned || node.is_ours;
    was_open = may_write && (was_open || !node.is_cordoned);
    if (may_write) {
      change["spec"]["unschedulable"] = true;
      change["metadata"]["annotations"][cordoned_annotation] = stage == CordonStage::emptying ? "emptying" : "emptied";
    }
    return change;
  };
  BERTH_TRY(patch_cordon(client, name, decide));
  return was_open;
}

Result<bool> uncordon_node(ApiClient& client, const std::string& name) {
  bool was_ours = false;
  bool is_isolated = false;
  const auto decide = [&](const CordonReading& node) {
    Json change;
    is_isolated = node.is_ours && node.is_isolated;
    if (!node.is_marked || is_isolated) {
      return change;
    }
    change["metadata"]["annotations"][cordoned_annotation] = nullptr;
    was_ours = node.is_ours;
    if (node.is_ours) {
      change["spec"]["unschedulable"] = nullptr;
    }
    return change;
  };
  BERTH_TRY(patch_cordon(client, name, decide));
  if (is_isolated) {
    return fail("healing has isolated the node; undo again once it is Ready");
  }
  return was_ours;
}

}  // namespace berth
