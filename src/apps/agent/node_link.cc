#include "apps/agent/node_link.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "api/decode/answer.h"
#include "api/decode/kinds.h"
#include "api/decode/pod.h"
#include "api/resources.h"
#include "apps/agent/resctrl.h"
#include "base/json_text.h"

namespace berth::agent {
namespace {

constexpr const char* manager_label = "app.kubernetes.io/managed-by";
constexpr const char* manager = "berth-agent";

api::ResourceList init_peak_of(const api::Containers& containers) {
  api::Containers initial = api::aligned_part(containers);
  while (!initial.list.empty() && initial.list.back().role != api::ContainerRole::init) {
    initial.list.pop_back();
  }
  return api::total_requests(initial, {});
}

PodNames names_of(const api::Field& pod) {
  PodNames names{.namespace_name = pod["metadata"]["namespace"].string(), .name = pod["metadata"]["name"].string()};
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses"}) {
    for (const api::Field container : pod["status"][list].items()) {
      const std::string id = container["containerID"].string();
      names.containers[id.substr(id.rfind('/') + 1)] = container["name"].string();
    }
  }
  api::Pool pool;
  const api::PodStatus status = api::decode_pod_status(pod["status"]);
  const Shared<api::Containers> containers = api::decode_pod_spec(pod, pool).containers;
  names.is_finished = status.finished;
  names.is_starting = status.running_since == api::not_yet;
  names.cache_ways = api::total_requests(*containers, {}).value_or(cache_ways_resource, {}).units();
  names.init_peak = init_peak_of(*containers);
  return names;
}

}  // namespace

HttpResponse NodeLink::call(HttpRequest request) {
  request.timeout = std::chrono::seconds(10);
  request.is_wanted = is_wanted_;
  return client_.call(std::move(request));
}

Result<> NodeLink::read_node() {
  const HttpResponse response = call({.path = "/api/v1/nodes/" + url_escape(node_)});
  if (!response.ok()) {
    return fail("cannot read the Node {}: {}", node_, describe_failure(response));
  }
  constexpr std::string_view prefix = "node-role.kubernetes.io/";
  Answer node(response.body);
  std::vector<std::string_view> roles;
  for (const api::Field label : node["metadata"]["labels"].members()) {
    if (label.key().starts_with(prefix)) {
      roles.push_back(label.key().substr(prefix.size()));
    }
  }
  role_ = roles.empty() ? "worker" : fmt::to_string(fmt::join(roles, ","));
  uid_ = node["metadata"]["uid"].string();
  kubelet_url_.clear();
  for (const api::Field address : node["status"]["addresses"].items()) {
    if (const std::string host = address["address"].string();
        kubelet_url_.empty() && address["type"].text() == "InternalIP") {
      kubelet_url_ = fmt::format("https://{}:{}", host.contains(':') ? "[" + host + "]" : host,
                                 node["status"]["daemonEndpoints"]["kubeletEndpoint"]["Port"].int32().value_or(0));
    }
  }
  return {};
}

Result<std::string> NodeLink::find_kubelet() {
  BERTH_TRY(read_node());
  return kubelet_url_.empty() ? fail("the Node {} has no InternalIP", node_) : Result<std::string>(kubelet_url_);
}

Result<> NodeLink::apply(const api::Kind& kind, Json object) {
  BERTH_TRY(uid_.empty() ? read_node() : Result<>());
  const Json owner{{"apiVersion", "v1"}, {"kind", "Node"}, {"name", node_}, {"uid", uid_}};
  object.update(
      Json{{"apiVersion", kind.api_version},
           {"kind", kind.name},
           {"metadata",
            {{"name", node_}, {"labels", {{manager_label, manager}}}, {"ownerReferences", Json::array({owner})}}}});
  // Applying it removes a field that has gone absent, which a merge would keep.
  const HttpResponse response = call({.method = "PATCH",
                                      .path = fmt::format("/apis/{}/{}/{}?fieldManager=berth-agent&force=true",
                                                          kind.api_version, kind.resource, url_escape(node_)),
                                      .headers = {"Content-Type: application/apply-patch+yaml"},
                                      .body = text_of(object)});
  if (response.status != 200) {
    uid_.clear();  // If it had to be made anew, the Node may have been too.
  }
  if (response.ok()) {
    return {};
  }
  return fail("cannot publish the {}: {}", kind.name,
              response.status == 404 ? "its CustomResourceDefinition is not installed" : describe_failure(response));
}

Result<> NodeLink::publish(const api::Signals& signals) {
  Json load{{"timestamp", timestamp()}};
  for (std::size_t signal = 0; signal < signals.size(); ++signal) {
    if (const std::optional<double> share = signals[signal]) {
      const std::string path(api::signal_names[signal]);
      load[path.substr(0, path.find('.'))][path.substr(path.find('.') + 1)] = std::round(*share * 1000) / 1000;
    }
  }
  return apply(api::load_kinds().front(), std::move(load));
}

Result<> NodeLink::advertise(const std::string& resource, int amount) {
  const Json amounts{{resource, std::to_string(amount)}};
  const HttpResponse response =
      call({.method = "PATCH",
            .path = fmt::format("/api/v1/nodes/{}/status", url_escape(node_)),
            .headers = {"Content-Type: application/merge-patch+json"},
            .body = text_of({{"status", {{"capacity", amounts}, {"allocatable", amounts}}}})});
  return response.ok() ? Result<>() : fail("cannot advertise {}: {}", resource, describe_failure(response));
}

Result<std::map<std::string, PodNames>> NodeLink::list_pods() {
  // Version zero is answered from the API server's cache, which has an index on the node.
  const HttpResponse response =
      call({.path = "/api/v1/pods?resourceVersion=0&fieldSelector=" + url_escape("spec.nodeName=" + node_)});
  if (!response.ok()) {
    return fail("cannot list the node's pods: {}", describe_failure(response));
  }
  std::map<std::string, PodNames> pods;
  Answer list(response.body);
  for (const api::Field pod : list["items"].items()) {
    const api::Field static_uid = pod["metadata"]["annotations"]["kubernetes.io/config.mirror"];
    pods[(static_uid ? static_uid : pod["metadata"]["uid"]).string()] = names_of(pod);
  }
  return pods;
}

Result<> remove_published(ApiClient& client, const api::Kind& kind) {
  const HttpResponse response =
      client.call({.method = "DELETE",
                   .path = fmt::format("/apis/{}/{}?labelSelector={}", kind.api_version, kind.resource,
                                       url_escape(fmt::format("{}={}", manager_label, manager))),
                   .timeout = std::chrono::minutes(2)});
  return response.ok() || response.status == 404
             ? Result<>()
             : fail("cannot delete {}: {}", kind.resource, describe_failure(response));
}

}  // namespace berth::agent
