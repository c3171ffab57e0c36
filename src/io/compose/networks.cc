// Docker's networks keep services apart. In Kubernetes, every pod reaches every other unless a NetworkPolicy says no.

#include <algorithm>

#include "api/selector.h"
#include "base/string_map.h"
#include "io/compose/service.h"

namespace berth::compose {
namespace {

/// What a service's networks let it reach, and be reached from.
struct Neighbourhood {
  std::vector<std::string> peers;      ///< The services on one of its networks, itself too.
  std::vector<std::string> strangers;  ///< The project's others.
  bool is_internal = true;             ///< None of its networks leads outside.
  bool has_external = false;           ///< One has members that are not in the file.
};

Neighbourhood neighbourhood_of(const Draft& draft, const std::set<std::string>& own, const Project& project) {
  Neighbourhood found;
  for (const std::string& name : own) {
    const bool is_implied = name == "default" && !project.root()["networks"]["default"];
    const std::optional<Field> network =
        is_implied ? std::nullopt : project.declaration("networks", name, draft.service["networks"]);
    found.is_internal = network && read_flag((*network)["internal"]) && found.is_internal;
    found.has_external = (network && external_name(*network)) || found.has_external;
  }
  for (const auto& [service, networks] : project.networks()) {
    (std::ranges::find_first_of(networks, own) != networks.end() ? found.peers : found.strangers).push_back(service);
  }
  return found;
}

Json pods_named(const char* operation, const std::vector<std::string>& services) {
  Json selector = Json::object();
  if (!services.empty()) {
    selector["matchExpressions"].push_back({{"key", service_label}, {"operator", operation}, {"values", services}});
  }
  return Json::array({{{"podSelector", selector}}});
}

/// Services find one another by name.
Json to_cluster_dns() {
  constexpr int dns = 53;
  Json system;
  system["namespaceSelector"]["matchLabels"][std::string(api::namespace_name_label)] = "kube-system";
  return {{"to", Json::array({system})},
          {"ports", {{{"port", dns}, {"protocol", "UDP"}}, {{"port", dns}, {"protocol", "TCP"}}}}};
}

Json open_ports(const Ports& ports) {
  Json open = Json::array();
  for (const Json& port : ports.published) {
    open.push_back({{"port", port["targetPort"]}, {"protocol", port["protocol"]}});
  }
  for (const Json& port : ports.of_container) {
    if (port.contains("hostPort")) {
      open.push_back({{"port", port["containerPort"]}, {"protocol", port["protocol"]}});
    }
  }
  return open;
}

/// Null where the networks keep nothing from it.
Json rules_for(const Neighbourhood& around, const Ports& ports) {
  if (around.strangers.empty() && !around.is_internal) {
    return {};
  }
  const Json peers = around.has_external ? pods_named("NotIn", around.strangers) : pods_named("In", around.peers);
  Json spec;
  spec["policyTypes"].push_back("Ingress");
  spec["ingress"].push_back({{"from", peers}});
  if (around.is_internal) {
    spec["policyTypes"].push_back("Egress");
    spec["egress"].push_back({{"to", peers}});
    spec["egress"].push_back(to_cluster_dns());
  } else if (const Json open = open_ports(ports); !open.empty()) {
    spec["ingress"].push_back({{"ports", open}});
  }
  return spec;
}

}  // namespace

bool is_reachable(const Draft& draft, const Project& project) {
  const std::set<std::string>* own = find_in(project.networks(), draft.name);
  return own != nullptr && !neighbourhood_of(draft, *own, project).is_internal;
}

void write_network_policy(const Draft& draft, const Ports& ports, Project& project) {
  const Field mode = draft.service["network_mode"];
  Json spec;
  if (mode.text() == "none") {
    spec["policyTypes"] = Json::array({"Ingress", "Egress"});
  } else if (mode.text().contains(':')) {
    mode.fail("a pod cannot use another's network, and its traffic would go round that service; put both in one pod");
  } else if (!mode.text().empty() && mode.text() != "host" && mode.text() != "bridge" && mode.text() != "default") {
    mode.fail("expected host, none or bridge; name any other network under networks");
  } else if (const std::set<std::string>* own = find_in(project.networks(), draft.name)) {
    static_cast<void>(read_names(draft.service["networks"]));  // So that they are not reported as dropped.
    spec = rules_for(neighbourhood_of(draft, *own, project), ports);
  }
  if (!spec.is_null()) {
    Json policy = manifest_of("networking.k8s.io/v1", "NetworkPolicy", draft.name);
    spec["podSelector"]["matchLabels"] = labels_for(draft.name);
    policy["spec"] = std::move(spec);
    project.add(std::move(policy), "service " + draft.name, draft.service);
  }
}

}  // namespace berth::compose
