// The moves against a pod's placement rules, and the table of which plugin's refusal gets which moves.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "advice/conflict.h"
#include "advice/diagnosis.h"
#include "advice/fixes/move.h"
#include "advice/subject.h"
#include "api/resources.h"
#include "base/text.h"
#include "workloads/displacement.h"

namespace berth {
namespace {

using api::PodSpec;
using Moves = std::vector<Move>;

constexpr std::int32_t strongest_preference = 100;
constexpr std::string_view other_platform = "Its images may not run on another operating system or architecture.";

const api::Node& node_of(const Setback& setback) { return setback.cluster.nodes()[setback.node]; }

bool guards_the_cluster(const api::Taint& taint) {
  return taint.is_condition() || taint.key == "node-role.kubernetes.io/control-plane" ||
         taint.key == "node-role.kubernetes.io/master" || taint.key == "CriticalAddonsOnly";
}

/// A label that says what a machine is, or where, which a new value would not make true.
bool is_fact(std::string_view key) { return key.contains("kubernetes.io/") && !key.starts_with("node-role."); }

/// An image may be built for one of these alone.
bool names_platform(std::string_view key) {
  return key.ends_with("kubernetes.io/os") || key.ends_with("kubernetes.io/arch");
}

template <typename Matches>
bool requires_key(const api::NodeRules& rules, Matches matches) {
  return std::ranges::any_of(rules.selector, matches, &api::Labels::Entry::first) ||
         std::ranges::any_of(rules.required, [&](const api::NodeTerm& term) {
           return std::ranges::any_of(term.labels.requirements(), matches, &api::Requirement::key);
         });
}

void make_harmful(Move& move, std::string_view why) {
  move.cost += Move::harmful;
  move.caveat = why;
}

void add_label_move(const Setback& setback, const std::string& key, const std::optional<std::string>& value,
                    Moves& moves) {
  const std::string& name = node_of(setback).meta.name;
  const bool overwrites = node_of(setback).meta.labels->contains(key);
  if (!api::is_label_key(key) || !api::is_label_value(value.value_or("")) ||
      (key == api::hostname_label && (overwrites || value != name))) {
    return;
  }
  const std::string label = value ? api::Selector(api::Labels{{key, *value}}).to_string() : "";
  if (setback.is_node_new) {
    moves.push_back(
        {.kind = "shape",
         .cost = 1,
         .words = value ? "labelled " + label : "without the label " + key,
         .action = action::ShapeNode{name, [key, value](api::Node& node) { set_label(node, key, value); }}});
    return;
  }
  if (overwrites && is_fact(key)) {
    return;
  }
  Move& move = moves.emplace_back(Move{.kind = "label",
                                       .cost = overwrites ? 6 : 3,
                                       .words = value ? fmt::format("label node {} with {}", name, label)
                                                      : fmt::format("take the label {} off node {}", key, name),
                                       .action = action::LabelNode{.node = name, .key = key, .value = value},
                                       .caveat = is_fact(key) ? "Only if that is true of the machine." : ""});
  const auto relies_on_it = [&](const PodShape& other) {
    return requires_key(*other.spec->node_rules, [&](const std::string& one) { return one == key; });
  };
  if (overwrites && setback.cluster.find_resident(setback.node, relies_on_it)) {
    make_harmful(move, "Pods that run there select the label as it is, and their replacements could not return.");
  }
}

/// A label that would satisfy it: nothing where that means having none.
std::optional<std::string> value_for(const api::Requirement& requirement) {
  std::string first = requirement.values.empty() ? "true" : requirement.values.front();
  const Wide bound = parse_integer(first).value_or(0);
  switch (requirement.op) {
    case api::Operator::in:
    case api::Operator::exists:
      return first;
    case api::Operator::greater_than:
      return fmt::to_string(bound + 1);
    case api::Operator::less_than:
      return fmt::to_string(bound - 1);
    default:
      return std::nullopt;
  }
}

void add_deletion(const Setback& setback, Moves& moves) {
  if (!setback.refusal.blocker) {
    return;
  }
  // A pod that does not run yet cannot be deleted, and a DaemonSet's would be back at once.
  const api::Pod& other = setback.cluster.pod(*setback.refusal.blocker).object;
  if (!other.node_name.empty() && fate_of(other.meta) != Fate::tied &&
      workload_of(other.meta) != workload_of(setback.pod.object.meta)) {
    moves.push_back({.kind = "delete",
                     .cost = Move::harmful,
                     .words = "delete pod " + other.meta.key(),
                     .action = action::DeletePod{other.meta.namespace_name, other.meta.name},
                     .caveat = "That pod is running, and any replacement has to find another place."});
  }
}

Moves against_cordon(const Setback& setback) {
  const std::string& name = node_of(setback).meta.name;
  return {{.kind = "uncordon", .cost = 3, .words = "uncordon node " + name, .action = action::Uncordon{name}}};
}

bool has_unwanted_device(const Setback& setback) {
  const api::ResourceList requests = api::total_requests(*setback.pod.shape->spec->containers, {});
  const auto is_device = [](const api::ResourceList::Entry& entry) {
    return api::is_extended(entry.first) && entry.second != api::Quantity();
  };
  return std::ranges::any_of(node_of(setback).allocatable, is_device) && std::ranges::none_of(requests, is_device);
}

Moves against_taint(const Setback& setback) {
  const std::vector<api::Taint>& taints = node_of(setback).taints;
  const auto found = std::ranges::find_if(taints, [&](const api::Taint& taint) {
    return taint.forbids_scheduling() && !api::tolerates(*setback.pod.shape->spec->tolerations, taint);
  });
  if (found == taints.end()) {
    return {};
  }
  const api::Taint& taint = *found;
  const api::Toleration toleration{.key = taint.key,
                                   .value = taint.value.empty() ? std::nullopt : std::optional(taint.value),
                                   .effect = taint.effect};
  Moves moves{
      {.kind = "tolerate",
       .cost = guards_the_cluster(taint) ? 2 * Move::harmful : 2,
       .words = "tolerate the taint " + taint.to_string(),
       .action = editing(&PodSpec::tolerations, [toleration](api::Tolerations& all) { all.push_back(toleration); }),
       .caveat =
           guards_the_cluster(taint) ? "That taint keeps pods off a control-plane node, or one in trouble." : ""}};
  if (!guards_the_cluster(taint) && has_unwanted_device(setback)) {
    moves.back().cost = 12;
    moves.back().caveat = "Those nodes are kept for pods that need their devices, and this one needs none.";
  }
  if (setback.is_node_new) {
    moves.push_back({.kind = "shape",
                     .cost = guards_the_cluster(taint) ? 6 : 3,
                     .words = "without the taint " + taint.key,
                     .action = action::ShapeNode{node_of(setback).meta.name,
                                                 [taint](api::Node& node) { std::erase(node.taints, taint); }}});
  }
  return moves;
}

Moves against_selector(const Setback& setback, const api::Labels::Entry& wanted) {
  Moves moves;
  add_label_move(setback, wanted.first, wanted.second, moves);
  if (!setback.written.node_rules->selector.contains(wanted.first)) {
    return moves;
  }
  const std::size_t first_edit = moves.size();
  const auto words_of = [](const api::Labels::Entry& label) { return api::Selector(api::Labels{label}).to_string(); };
  const auto drop = [key = wanted.first](api::NodeRules& rules) { rules.selector.erase(key); };
  if (const auto near = find_near_label(setback.cluster, wanted)) {
    const std::array found{std::string_view(near->found.second)};
    const bool is_slip = found.front().empty() || wanted.second.empty() || found.front() == wanted.second ||
                         nearest(wanted.second, found);
    moves.push_back({.kind = "selector",
                     .cost = is_slip ? 1 : 4,
                     .words = fmt::format("select {} instead of {}", words_of(near->found), words_of(wanted)),
                     .action = editing(&PodSpec::node_rules, [drop, label = near->found](api::NodeRules& rules) {
                       drop(rules);
                       rules.selector[label.first] = label.second;
                     })});
  }
  moves.push_back({.kind = "selector",
                   .cost = 5,
                   .words = "drop the nodeSelector " + words_of(wanted),
                   .action = editing(&PodSpec::node_rules, drop)});
  for (Move& edit : std::span(moves).subspan(names_platform(wanted.first) ? first_edit : moves.size())) {
    make_harmful(edit, other_platform);
  }
  return moves;
}

void soften_node_affinity(api::NodeRules& rules) {
  for (api::NodeTerm& term : std::exchange(rules.required, {})) {
    rules.preferred.push_back({.weight = strongest_preference, .term = std::move(term)});
  }
}

Moves against_node_rules(const Setback& setback) {
  const api::NodeRules& rules = *setback.pod.shape->spec->node_rules;
  const api::Labels& labels = *node_of(setback).meta.labels;
  for (const api::Labels::Entry& wanted : rules.selector) {
    if (const std::string* value = labels.find(wanted.first); value == nullptr || *value != wanted.second) {
      return against_selector(setback, wanted);
    }
  }
  // A DaemonSet's pod is tied to its node by the controller.
  const bool is_own = setback.refusal.wanted.empty() || setback.refusal.wanted == rules.required;
  if (is_own && setback.pod.shape->owner->kind == api::WorkloadKind::daemon_set) {
    return {};
  }
  Moves moves;
  add_wanted_labels(setback, moves);
  if (is_own && !rules.required.empty() && setback.written.node_rules->required == rules.required) {
    moves.push_back({.kind = "node affinity",
                     .cost = 5,
                     .words = "make the required node affinity a preference",
                     .action = editing(&PodSpec::node_rules, &soften_node_affinity)});
    if (requires_key({.required = rules.required}, names_platform)) {
      make_harmful(moves.back(), other_platform);
    }
  }
  return moves;
}

void add_spread_moves(const Setback& setback, std::size_t position, Moves& moves) {
  const api::SpreadConstraints& all = *setback.pod.shape->spec->spread;
  const api::SpreadConstraint& constraint = all[position];
  const std::string& key = constraint.topology_key;
  const SpreadCounts counts = count_spread(setback.cluster, *setback.pod.shape, constraint);
  const auto emptiest =
      std::ranges::min_element(counts.by_domain, {}, [](const auto& domain) { return domain.second; });
  const std::string* here = node_of(setback).meta.labels->find(key);
  if (key == api::hostname_label) {
    add_label_move(setback, key, node_of(setback).meta.name, moves);
  } else if (emptiest != counts.by_domain.end() && (here == nullptr || setback.is_node_new)) {
    add_label_move(setback, key, emptiest->first, moves);
  }
  const api::SpreadConstraints& written = *setback.written.spread;  // The template may have changed since.
  if (position >= written.size() || written[position].topology_key != key || !written[position].hard) {
    return;
  }
  const auto add = [&](std::string_view kind, int cost, std::string_view words, const auto& edit) {
    moves.push_back({.kind = kind,
                     .cost = cost,
                     .words = fmt::format("{} on the spread over {}", words, key),
                     .action = editing(&PodSpec::spread,
                                       [position, edit](api::SpreadConstraints& edited) { edit(edited[position]); })});
  };
  add("spread policy", 1, "set nodeTaintsPolicy: Honor",
      [](api::SpreadConstraint& edited) { edited.honor_taints = true; });
  add("spread policy", 1, "set nodeAffinityPolicy: Honor",
      [](api::SpreadConstraint& edited) { edited.honor_node_affinity = true; });
  add("spread policy", 3, "drop minDomains", [](api::SpreadConstraint& edited) { edited.min_domains = 1; });
  // Two constraints cannot have both the key and whenUnsatisfiable in common.
  if (std::ranges::count(all, key, &api::SpreadConstraint::topology_key) == 1) {
    add("spread", 4, "set whenUnsatisfiable: ScheduleAnyway", [](api::SpreadConstraint& edited) {
      edited.hard = false;
      edited.min_domains = 1;
    });
  }
  if (const std::int64_t* count = here != nullptr ? find_in(counts.by_domain, *here) : nullptr) {
    const auto skew = static_cast<std::int32_t>(*count + 1 - emptiest->second);
    add("spread", 3, fmt::format("raise maxSkew to {}", skew),
        [skew](api::SpreadConstraint& edited) { edited.max_skew = std::max(edited.max_skew, skew); });
  }
}

Moves against_spread(const Setback& setback) {
  Moves moves;
  const api::SpreadConstraints& all = *setback.pod.shape->spec->spread;
  for (std::size_t position = 0; position < all.size(); ++position) {
    if (all[position].hard) {
      add_spread_moves(setback, position, moves);
    }
  }
  return moves;
}

Moves against_pod_terms(const Setback& setback) {
  Moves moves;
  const api::PodTerms& terms = *setback.pod.shape->spec->pod_terms;
  const auto outline = [](const api::PodTerm& term) { return std::tie(term.repels, term.topology_key); };
  const bool is_as_written = std::ranges::equal(terms, *setback.written.pod_terms, {}, outline, outline);
  for (std::size_t position = 0; position < terms.size() && is_as_written; ++position) {
    if (terms[position].required()) {
      moves.push_back(
          {.kind = "pod affinity",
           .cost = 4,
           .words = fmt::format("make the {} a preference", describe(terms[position])),
           .action = editing(&PodSpec::pod_terms, [words = describe(terms[position])](api::PodTerms& edited) {
             for (api::PodTerm& term : edited) {
               term.weight = term.required() && describe(term) == words ? strongest_preference : term.weight;
             }
           })});
    }
  }
  add_deletion(setback, moves);
  return moves;
}

Moves against_ports(const Setback& setback) {
  Moves moves;
  add_deletion(setback, moves);
  const api::Containers& containers = *setback.written.containers;
  if (containers.host_network || !setback.refusal.blocker) {
    return moves;
  }
  const std::vector<api::Port>& taken = setback.cluster.pod(*setback.refusal.blocker).shape->host_ports;
  for (const api::Container& container : containers.list) {
    if (const auto port = std::ranges::find_first_of(container.ports, taken, collide); port != container.ports.end()) {
      moves.push_back({.kind = "host port",
                       .cost = 6,
                       .words = fmt::format("give up host port {}", port->host_port),
                       .action = editing(&PodSpec::containers,
                                         [unwanted = *port](api::Containers& edited) {
                                           for (api::Container& one : edited.list) {
                                             std::erase(one.ports, unwanted);
                                           }
                                         }),
                       .caveat = "Its clients then need a Service to reach it."});
    }
  }
  return moves;
}

/// No label lets a node that exists reach a volume, but a new node can be made where the volume is.
Moves against_volume_places(const Setback& setback) {
  Moves moves = moves_against_volumes(setback);
  if (setback.is_node_new) {
    add_wanted_labels(setback, moves);
  }
  return moves;
}

Moves against_volume_users(const Setback& setback) {
  Moves moves = moves_against_volumes(setback);
  add_deletion(setback, moves);
  return moves;
}

}  // namespace

void add_wanted_labels(const Setback& setback, Moves& moves) {
  for (const api::NodeTerm& term : setback.refusal.wanted) {
    const std::vector<api::Requirement>& all = term.labels.requirements();
    const auto unmet = std::ranges::find_if(
        all, [&](const api::Requirement& one) { return !one.matches(*node_of(setback).meta.labels); });
    if (unmet != all.end()) {
      add_label_move(setback, unmet->key, value_for(*unmet), moves);
    }
  }
}

std::vector<Move> moves_against(const Setback& setback) {
  static constexpr auto by_plugin = std::to_array<std::pair<std::string_view, Moves (*)(const Setback&)>>({
      {"NodeUnschedulable", against_cordon},
      {"TaintToleration", against_taint},
      {"NodeAffinity", against_node_rules},
      {"NodePorts", against_ports},
      {"NodeResourcesFit", moves_against_shortfall},
      {"VolumeRestrictions", against_volume_users},
      {"VolumeBinding", against_volume_places},
      {"VolumeZone", against_volume_places},
      {"PodTopologySpread", against_spread},
      {"InterPodAffinity", against_pod_terms},
      {"DTCL", moves_against_expression},
      {"TopologyHierarchy", moves_against_pin},
  });
  for (const auto& [plugin, propose] : by_plugin) {
    if (plugin == setback.refusal.plugin) {
      return propose(setback);
    }
  }
  return {};
}

std::vector<Move> moves_against_hold(const Scheduler& scheduler, const api::Pod& pod) {
  const api::Handling& handling = *pod.spec->handling;
  Moves moves;
  if (scheduler.profile_of(pod) == nullptr) {
    for (const Profile& profile : scheduler.profiles()) {
      const std::string& name = profile.scheduler_name;
      const bool is_slip = nearest(handling.scheduler_name, std::array{std::string_view(name)}).has_value();
      moves.push_back(
          {.kind = "scheduler",
           .cost = is_slip ? 1 : 2,
           .words = "set schedulerName to " + name,
           .action = editing(&PodSpec::handling, [name](api::Handling& edited) { edited.scheduler_name = name; }),
           .caveat = "If another scheduler serves the pod, give berth its configuration with --config."});
    }
  } else if (!handling.gates.empty()) {
    moves.push_back({.kind = "gates",
                     .cost = 2,
                     .words = fmt::format("remove the scheduling gate {}", fmt::join(handling.gates, " and ")),
                     .action = editing(&PodSpec::handling, [](api::Handling& edited) { edited.gates.clear(); }),
                     .caveat = "Whatever set a gate may be about to lift it."});
  }
  return moves;
}

std::optional<Move> move_to_give_way(const OfflineCluster& offline, PodId pod) {
  const ClusterState& cluster = offline.state();
  const api::Meta& meta = cluster.pod(pod).object.meta;
  const api::Workload* workload = offline.find_workload(workload_of(meta));
  if (workload == nullptr || !workload->must_surge()) {
    return std::nullopt;
  }
  std::vector<PodId> old = pods_of(cluster, workload_of(meta));
  std::erase_if(old, [&](PodId other) {
    return cluster.pod(other).object.node_name.empty() || cluster.pod(other).object.meta.owner == meta.owner;
  });
  if (old.empty()) {
    return std::nullopt;
  }
  return Move{.kind = "strategy",
              .cost = 2,
              .words = "roll with maxSurge: 0 and maxUnavailable: 1, so that an old pod leaves first",
              .action = action::GiveWay{cluster.pod(by_seniority(cluster, std::move(old)).back()).object.meta.key()},
              .caveat = "It runs one replica short while it rolls."};
}

Move move_to_add_node(const ClusterState& cluster, NodeId model) {
  const std::string& name = cluster.nodes().name(model);
  const api::Node& node = cluster.nodes()[model];
  const bool is_good_example = !node.unschedulable && std::ranges::none_of(node.taints, guards_the_cluster);
  return {.kind = "node",
          .cost = is_good_example ? 7 : 8,
          .words = "like " + name,
          .action = action::AddNode{.model = name, .name = name_for_copy(cluster, name)},
          .caveat = "kubectl cannot make a machine: grow the node's pool."};
}

}  // namespace berth
