#include "advice/explain/constraints.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "advice/explain/amounts.h"
#include "api/resources.h"

namespace berth {
namespace {

using Constraints = std::vector<DroppableConstraint>;
using Asks = PodConstraint::Kind;

/// "zone", or the key itself.
std::string_view domain_name(std::string_view key) {
  if (key == api::hostname_label) {
    return "node";
  }
  return key == api::zone_label || key == api::region_label ? key.substr(key.find('/') + 1) : key;
}

void add_node_rules(const PodShape& shape, Constraints& constraints) {
  const api::NodeRules& rules = *shape.spec->node_rules;
  for (const api::Labels::Entry& entry : rules.selector) {
    const std::string label = api::Selector(api::Labels{entry}).to_string();
    constraints.push_back(
        {{Asks::node_labels, "nodeSelector " + label, "labelled " + label, "lacks the label " + label},
         [key = entry.first](api::PodSpec& spec) {
           revise(spec.node_rules, [&](api::NodeRules& edited) { edited.selector.erase(key); });
         }});
  }
  // The tie of a DaemonSet's pod to its node is not the pod's to give up.
  if (!rules.required.empty() && shape.owner->kind != api::WorkloadKind::daemon_set) {
    const std::string terms = api::to_string(rules.required);
    constraints.push_back(
        {{Asks::node_labels, "required node affinity " + terms,
          fmt::format("selected by the pod's node affinity ({})", terms),
          fmt::format("fails the pod's node affinity ({})", terms)},
         [](api::PodSpec& spec) { revise(spec.node_rules, [](api::NodeRules& edited) { edited.required.clear(); }); }});
  }
}

void add_directives(const api::PodAnnotations& directives, Constraints& constraints) {
  for (const auto& [name, text, code] :
       {std::tuple(api::annotation::require, &api::PodAnnotations::require, ReasonCode::require_annotation),
        std::tuple(api::annotation::topology, &api::PodAnnotations::topology, ReasonCode::topology_annotation)}) {
    if (!(directives.*text).empty()) {
      constraints.push_back(
          {{Asks::annotation, fmt::format("its {}", name), fmt::format("allowed by the pod's {}", name),
            fmt::format("fails the pod's {}", name), code},
           [dropped = text](api::PodSpec& spec) {
             revise(spec.directives, [&](api::PodAnnotations& edited) { (edited.*dropped).clear(); });
           }});
    }
  }
}

bool minds_cordons(const api::Tolerations& tolerations) {
  return !api::tolerates(tolerations, {.key = std::string(api::unschedulable_taint)});
}

void add_intolerance(const NodeTable& nodes, const api::Tolerations& tolerations, Constraints& constraints) {
  constexpr std::size_t most_named = 2;
  std::vector<std::string> names;
  for (const auto& [taint, tainted] : nodes.taints()) {
    if (taint.forbids_scheduling() && taint.key != api::unschedulable_taint && !api::tolerates(tolerations, taint)) {
      names.push_back(taint.to_string());
    }
  }
  if (names.size() > most_named) {
    names = {fmt::format("{} taints", names.size())};
  }
  if (!nodes.cordoned().empty() && minds_cordons(tolerations)) {
    names.emplace_back("a cordon");
  }
  constraints.push_back({{Asks::taints, fmt::format("not tolerating {}", fmt::join(names, " or "))},
                         [](api::PodSpec& spec) { spec.tolerations = Shared(api::Tolerations(1)); }});
}

PodConstraint constraint_of(const api::PodTerm& term) {
  const std::string pods = "a pod labelled " + (term.selector ? term.selector->to_string() : "nothing");
  const std::string where =
      term.topology_key == api::hostname_label ? "" : fmt::format(" in its {}", domain_name(term.topology_key));
  return {Asks::pod_term,
          describe(term),
          term.repels ? "allowed by the pod's anti-affinity" : "near " + pods,
          term.repels ? fmt::format("already has {}{}, which the pod's anti-affinity forbids", pods, where)
                      : fmt::format("lacks {}{}, which the pod's affinity requires", pods, where),
          std::nullopt,
          "",
          term.topology_key};
}

void add_pod_rules(const PodShape& shape, Constraints& constraints) {
  const api::PodSpec& pod = *shape.spec;
  constraints.push_back(
      {{Asks::repulsion, "its labels, which the anti-affinity of other pods keeps away",
        "allowed by the anti-affinity of other pods", "is closed to the pod by the anti-affinity of other pods",
        ReasonCode::existing_anti_affinity},
       [](api::PodSpec& /*spec*/) {},
       true});
  for (const api::PodTerm& term : *pod.pod_terms) {
    if (term.required()) {
      constraints.push_back({constraint_of(term),
                             [term](api::PodSpec& spec) {
                               revise(spec.pod_terms, [&](api::PodTerms& terms) { std::erase(terms, term); });
                             },
                             term.repels && term.selector && term.selector->matches(*shape.labels)});
    }
  }
  for (const api::SpreadConstraint& constraint : *pod.spread) {
    if (constraint.hard) {  // It is softened, since a pod without any would get the profile's defaults.
      const std::string rule = fmt::format("the pod's spread by {}", domain_name(constraint.topology_key));
      constraints.push_back({{Asks::spread, describe(constraint), "allowed by " + rule,
                              fmt::format("would break {}, which has maxSkew {}", rule, constraint.max_skew),
                              std::nullopt, "", constraint.topology_key},
                             [constraint](api::PodSpec& spec) {
                               revise(spec.spread, [&](api::SpreadConstraints& all) {
                                 std::ranges::find(all, constraint)->hard = false;
                               });
                             }});
    }
  }
}

void drop_request(const std::string& name, api::Containers& containers) {
  containers.pod_requests.erase(name);
  containers.overhead.erase(name);
  for (api::Container& container : containers.list) {
    container.requests.erase(name);
  }
}

void drop_ports(api::Containers& containers) {
  for (api::Container& container : containers.list) {
    container.ports.clear();
  }
}

void add_needs(const ClusterState& cluster, const PodShape& pod, Constraints& constraints) {
  for (const Demand& demand : pod.demands) {
    if (demand.asked > 0 && demand.resource != resource::pods) {
      const std::string& name = cluster.resources().name(demand.resource);
      const std::string need = spoken_need(name, demand.asked);
      constraints.push_back(
          {{Asks::request, fmt::format("its request for {} {}", api::format_amount(name, demand.asked), name),
            fmt::format("with {} free", need), fmt::format("has less than {} free", need), std::nullopt, name},
           [name](api::PodSpec& spec) { revise(spec.containers, std::bind_front(drop_request, name)); }});
    }
  }
  if (const api::GpuShare& share = pod.spec->handling->gpu_share) {
    const std::string part = share.thousandths > 0 ? fmt::format("{:g}%", static_cast<double>(share.thousandths) / 10)
                                                   : fmt::format("{} MiB", share.mebibytes);
    const std::string gpus = share.devices > 1 ? fmt::format("{} GPUs, each with", share.devices) : "a GPU with";
    constraints.push_back({{Asks::gpu_share, "its share of a GPU", "with the pod's share of a GPU free",
                            fmt::format("lacks {} {} free, which is the pod's share", gpus, part)},
                           [](api::PodSpec& spec) {
                             revise(spec.handling, [](api::SchedulingSpec& handling) { handling.gpu_share = {}; });
                           }});
  }
  if (!pod.host_ports.empty()) {
    std::set<std::int32_t> numbers;
    std::ranges::transform(pod.host_ports, std::inserter(numbers, numbers.end()), &api::Port::host_port);
    constraints.push_back(
        {{Asks::host_ports, "its host ports", "with the pod's host ports free",
          fmt::format("already has host port {} in use", fmt::join(numbers, " or ")), ReasonCode::host_port},
         [](api::PodSpec& spec) { revise(spec.containers, drop_ports); }});
  }
  for (const api::PodClaim& claim : pod.spec->handling->claims) {
    constraints.push_back(
        {{Asks::resource_claim, "its resource claim " + claim.name, "with devices for the resource claim " + claim.name,
          "lacks free devices for the resource claim " + claim.name, ReasonCode::other},
         [claim](api::PodSpec& spec) {
           revise(spec.handling, [&](api::SchedulingSpec& handling) { std::erase(handling.claims, claim); });
         }});
  }
  for (const api::PodVolume& one : *pod.spec->volumes) {
    constraints.push_back(
        {{Asks::volume, "its volume " + one.name, fmt::format("in reach of the pod's volume \"{}\"", one.name),
          fmt::format("cannot use the pod's volume \"{}\"", one.name), ReasonCode::volume_location},
         [one](api::PodSpec& spec) {
           revise(spec.volumes, [&](api::PodVolumes& volumes) { std::erase(volumes, one); });
         }});
  }
}

}  // namespace

std::vector<DroppableConstraint> constraints_of(const ClusterState& cluster, const PodShape& pod) {
  Constraints constraints;
  add_node_rules(pod, constraints);
  add_directives(*pod.spec->directives, constraints);
  add_intolerance(cluster.nodes(), *pod.spec->tolerations, constraints);
  add_pod_rules(pod, constraints);
  add_needs(cluster, pod, constraints);
  return constraints;
}

std::string words_on_taints(const ClusterState& cluster, const NodeSet& nodes, const api::Tolerations& tolerations) {
  constexpr std::size_t most_named = 2;
  std::set<std::string> parts;
  std::set<std::string> names;
  for (const NodeId id : nodes) {
    const api::Node& node = cluster.nodes()[id];
    std::vector<api::Taint> refusing = node.taints;
    std::erase_if(refusing,
                  [&](const api::Taint& one) { return !one.forbids_scheduling() || api::tolerates(tolerations, one); });
    if (std::ranges::any_of(refusing, [](const api::Taint& one) {
          return one.key == api::unreachable_taint || one.key == api::not_ready_taint;
        })) {
      parts.emplace("is not Ready");
    } else if (node.unschedulable && minds_cordons(tolerations)) {
      parts.emplace("is cordoned");
    } else if (!refusing.empty()) {
      names.insert(refusing.front().to_string());
    }
  }
  std::vector<std::string> all(parts.begin(), parts.end());
  if (names.size() > most_named) {
    all.push_back("has a taint that the pod does not tolerate, such as " + *names.begin());
  } else if (!names.empty()) {
    all.push_back(fmt::format("has the taint {}, which the pod does not tolerate", fmt::join(names, " or ")));
  }
  return all.empty() ? "has a taint that the pod does not tolerate" : fmt::to_string(fmt::join(all, " or "));
}

}  // namespace berth
