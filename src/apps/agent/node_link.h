#pragma once

#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "api/decode/kinds.h"
#include "apps/agent/exposition.h"
#include "io/kube/api_client.h"

namespace berth::agent {

/// All that an agent asks of the API server, about its one node. Each call waits for its answer.
class NodeLink {
 public:
  NodeLink(ApiClient& client, std::string node, std::function<bool()> is_wanted)
      : client_(client), node_(std::move(node)), is_wanted_(std::move(is_wanted)) {}

  /// Makes or replaces this node's object of a kind. The Node owns it, so that it goes when the Node does.
  Result<> apply(const api::Kind& kind, nlohmann::json object);
  /// The same for the NodeLoad.
  Result<> publish(const api::Signals& signals);
  /// Sets an extended resource of the Node.
  Result<> advertise(const std::string& resource, int amount);
  /// The URL of the node's kubelet.
  Result<std::string> find_kubelet();
  /// By the uid in their cgroups' names.
  Result<std::map<std::string, PodNames>> list_pods();
  /// From the Node's labels, as they were when apply() last had to read it.
  [[nodiscard]] const std::string& role() const { return role_; }

 private:
  HttpResponse call(HttpRequest request);
  Result<> read_node();

  ApiClient& client_;
  std::string node_;
  std::function<bool()> is_wanted_;
  std::string uid_;  ///< Empty if the Node is to be read.
  std::string role_;
  std::string kubelet_url_;
};

/// Deletes the objects of a kind that agents have published, on every node.
Result<> remove_published(ApiClient& client, const api::Kind& kind);

}  // namespace berth::agent
