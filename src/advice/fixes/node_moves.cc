// The moves against what a node is: its cordon, its taints and its labels.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "advice/explain/diagnosis.h"
#include "advice/fixes/move.h"
#include "api/resources.h"
#include "base/text.h"

namespace berth {
namespace {

using api::PodSpec;
using Moves = std::vector<Move>;

constexpr std::string_view other_platform = "Its images may not run on another operating system or architecture.";

/// A label that says what a machine is, or where, which a new value would not make true.
bool is_fact(std::string_view key) { return key.contains("kubernetes.io/") && !key.starts_with("node-role."); }

/// A label that an autoscaler or a cloud sets, and goes by.
bool is_managed(std::string_view key) {
  static constexpr std::array<std::string_view, 4> owners{"karpenter.", "eks.amazonaws.com/", "cloud.google.com/",
                                                          "kubernetes.azure.com/"};
  return std::ranges::any_of(owners, [&](std::string_view owner) { return key.starts_with(owner); });
}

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

bool has_unwanted_device(const RefusedPod& refused) {
  const api::ResourceList requests = api::total_requests(*refused.pod.shape->spec->containers, {});
  const auto is_device = [](const api::ResourceList::Entry& entry) {
    return api::is_extended(entry.first) && entry.second != api::Quantity();
  };
  return std::ranges::any_of(node_of(refused).allocatable, is_device) && std::ranges::none_of(requests, is_device);
}

Moves against_selector(const RefusedPod& refused, const api::Labels::Entry& wanted) {
  Moves moves;
  add_label_move(refused, wanted.first, wanted.second, moves);
  if (const std::string* written = refused.written.node_rules->selector.find(wanted.first);
      written == nullptr || *written != wanted.second) {
    return moves;
  }
  const std::size_t first_edit = moves.size();
  const auto words_of = [](const api::Labels::Entry& label) { return api::Selector(api::Labels{label}).to_string(); };
  const auto drop = [key = wanted.first](api::NodeRules& rules) { rules.selector.erase(key); };
  if (const auto near = find_near_label(refused.cluster, wanted)) {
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

/// It is another machine, and so not of its model's instance type.
Move move_to_other_platform(const std::string& name, const std::string& key, const std::string& value) {
  return {.kind = "shape",
          .cost = 1,
          .words = key.ends_with("/os") ? "but running " + value : fmt::format("but with an {} processor", value),
          .action = action::ShapeNode{name, [key, value](api::Node& node) {
                                        set_label(node, key, value);
                                        set_label(node, std::string(api::instance_type_label), std::nullopt);
                                      }}};
}

/// For the first label of a required node affinity that is a typo.
std::optional<Move> move_to_correct_affinity(const ClusterState& cluster, const std::vector<api::NodeTerm>& terms) {
  for (std::size_t position = 0; position < terms.size(); ++position) {
    std::vector<api::Requirement> all = terms[position].labels.requirements();
    for (api::Requirement& one : all) {
      const bool is_one_label = one.op == api::Operator::in && one.values.size() == 1;
      const auto near = is_one_label ? find_near_label(cluster, {one.key, one.values.front()}) : std::nullopt;
      if (!near || !near->is_typo) {
        continue;
      }
      const std::string before = one.to_string();
      one = {.key = near->found.first, .op = api::Operator::in, .values = {near->found.second}};
      return Move{.kind = "node affinity",
                  .cost = 1,
                  .words = fmt::format("select {} instead of {}", one.to_string(), before),
                  .action = editing(&PodSpec::node_rules, [position, all](api::NodeRules& rules) {
                    if (position < rules.required.size()) {
                      rules.required[position].labels = api::Selector(all);
                    }
                  })};
    }
  }
  return std::nullopt;
}

}  // namespace

bool guards_the_cluster(const api::Taint& taint) {
  return taint.is_condition() || taint.key == "node-role.kubernetes.io/control-plane" ||
         taint.key == "node-role.kubernetes.io/master" || taint.key == "CriticalAddonsOnly";
}

void add_label_move(const RefusedPod& refused, const std::string& key, const std::optional<std::string>& value,
                    Moves& moves) {
  const std::string& name = node_of(refused).meta.name;
  const bool overwrites = node_of(refused).meta.labels->contains(key);
  if (!api::is_label_key(key) || !api::is_label_value(value.value_or("")) ||
      (key == api::hostname_label && (overwrites || value != name))) {
    return;
  }
  if (const auto near = value ? find_near_label(refused.cluster, {key, *value}) : std::nullopt; near && near->is_typo) {
    return;
  }
  if (refused.is_node_new && value && names_platform(key)) {
    moves.push_back(move_to_other_platform(name, key, *value));
    return;
  }
  const std::string label = value ? api::Selector(api::Labels{{key, *value}}).to_string() : "";
  if (refused.is_node_new) {
    moves.push_back(
        {.kind = "shape",
         .cost = 1,
         .words = value ? "labelled " + label : "without the label " + key,
         .action = action::ShapeNode{name, [key, value](api::Node& node) { set_label(node, key, value); }}});
    return;
  }
  if ((overwrites && is_fact(key)) || names_platform(key) || is_managed(key)) {
    return;
  }
  Move& move = moves.emplace_back(Move{.kind = "label",
                                       .cost = overwrites ? 6 : 3,
                                       .words = value ? fmt::format("label node {} with {}", name, label)
                                                      : fmt::format("take the label {} off node {}", key, name),
                                       .action = action::LabelNode{.node = name, .key = key, .value = value},
                                       .caveat = is_fact(key) ? "Only if that is true of the machine." : ""});
  if (node_of(refused).meta.labels->contains(api::node_pool_label)) {
    move.cost += 5;
    move.caveat = "Karpenter replaces its nodes, and the label goes with this one. Put it in the NodePool to keep it.";
  }
  const auto relies_on_it = [&](const PodShape& other) {
    return requires_key(*other.spec->node_rules, [&](const std::string& one) { return one == key; });
  };
  if (overwrites && refused.cluster.find_pod_info(refused.node, relies_on_it)) {
    make_harmful(move, "Pods that run there select the label as it is, and their replacements could not return.");
  }
}

void add_wanted_labels(const RefusedPod& refused, Moves& moves) {
  for (const api::NodeTerm& term : refused.refusal.wanted) {
    const std::vector<api::Requirement>& all = term.labels.requirements();
    const auto unmet = std::ranges::find_if(
        all, [&](const api::Requirement& one) { return !one.matches(*node_of(refused).meta.labels); });
    if (unmet != all.end()) {
      add_label_move(refused, unmet->key, value_for(*unmet), moves);
    }
  }
}

Moves moves_against_cordon(const RefusedPod& refused) {
  const std::string& name = node_of(refused).meta.name;
  return {{.kind = "uncordon", .cost = 3, .words = "uncordon node " + name, .action = action::Uncordon{name}}};
}

Moves moves_against_taint(const RefusedPod& refused) {
  const std::vector<api::Taint>& taints = node_of(refused).taints;
  const auto found = std::ranges::find_if(taints, [&](const api::Taint& taint) {
    return taint.forbids_scheduling() && !api::tolerates(*refused.pod.shape->spec->tolerations, taint);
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
  if (!guards_the_cluster(taint) && has_unwanted_device(refused)) {
    moves.back().cost = 12;
    moves.back().caveat = "Those nodes are kept for pods that need their devices, and this one needs none.";
  }
  if (refused.is_node_new) {
    moves.push_back({.kind = "shape",
                     .cost = guards_the_cluster(taint) ? 6 : 3,
                     .words = "without the taint " + taint.key,
                     .action = action::ShapeNode{node_of(refused).meta.name,
                                                 [taint](api::Node& node) { std::erase(node.taints, taint); }}});
  }
  return moves;
}

Moves moves_against_node_rules(const RefusedPod& refused) {
  const api::NodeRules& rules = *refused.pod.shape->spec->node_rules;
  const api::Labels& labels = *node_of(refused).meta.labels;
  for (const api::Labels::Entry& wanted : rules.selector) {
    if (const std::string* value = labels.find(wanted.first); value == nullptr || *value != wanted.second) {
      return against_selector(refused, wanted);
    }
  }
  // A DaemonSet's pod is tied to its node by the controller.
  const bool is_own = refused.refusal.wanted.empty() || refused.refusal.wanted == rules.required;
  if (is_own && refused.pod.shape->owner->kind == api::WorkloadKind::daemon_set) {
    return {};
  }
  Moves moves;
  add_wanted_labels(refused, moves);
  if (is_own && !rules.required.empty() && refused.written.node_rules->required == rules.required) {
    if (std::optional<Move> correction = move_to_correct_affinity(refused.cluster, rules.required)) {
      moves.push_back(std::move(*correction));
    }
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

}  // namespace berth
