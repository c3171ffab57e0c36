#include "io/kube/requests/network_policies.h"

#include "api/decode/values.h"
#include "io/kube/requests/list_fields.h"

namespace berth {

Result<std::string> find_policy_that_tells_apart(ApiClient& client, const api::Meta& pod, const api::Labels& after) {
  static constexpr api::Kind kind{.name = "NetworkPolicy",
                                  .api_version = "networking.k8s.io/v1",
                                  .resource = "networkpolicies",
                                  .namespaced = true};
  const auto tells_apart = [&](const api::Field& holder) {
    const api::Selector selector = api::decode_selector(holder["podSelector"]).value_or(api::Selector());
    return selector.matches(*pod.labels) != selector.matches(after);
  };
  std::string found;
  const auto judge = [&](const api::Field& policy) {
    const bool is_local = policy["metadata"]["namespace"].text() == pod.namespace_name;
    bool differs = is_local && tells_apart(policy["spec"]);
    for (const auto& [direction, peers] : {std::pair("ingress", "from"), std::pair("egress", "to")}) {
      for (const api::Field rule : policy["spec"][direction].items()) {
        for (const api::Field peer : rule[peers].items()) {
          differs = differs || ((is_local || peer["namespaceSelector"]) && tells_apart(peer));
        }
      }
    }
    if (differs) {
      found = fmt::format("{}/{}", policy["metadata"]["namespace"].text(), policy["metadata"]["name"].text());
    }
  };
  BERTH_TRY(list_fields(client, kind, {}, judge));
  return found;
}

}  // namespace berth
