#include "sim/node_changes.h"

#include <algorithm>

#include "base/text.h"

namespace berth {

Result<NodeSet> find_nodes(const ClusterState& cluster, const std::string& text) {
  const NodeTable& nodes = cluster.nodes();
  if (text.find_first_of("=!(<>") != std::string::npos) {
    const auto selector = api::parse_selector(text);
    BERTH_TRY(selector);
    NodeSet selected = cluster.matcher().select(*selector);
    if (!selected.empty()) {
      return selected;
    }
    const std::string& key = selector->requirements().front().key;
    const std::vector<std::string_view> keys = nodes.label_keys();
    const auto in_full = std::ranges::find_if(keys, [&](std::string_view known) { return known.ends_with("/" + key); });
    return fail("no node has the labels {}{}", text,
                in_full != keys.end() ? fmt::format("; did you mean \"{}\"?", *in_full) : "");
  }
  NodeSet named(nodes.capacity());
  for (const std::string& word : split(text, ",")) {
    const std::string name = word.starts_with("node/") ? word.substr(word.find('/') + 1) : word;
    const auto node = nodes.find(name);
    if (node && nodes.present().contains(*node)) {
      named.insert(*node);
    } else if (const NodeSet& labelled = nodes.topology(name).labelled(); !labelled.empty()) {
      named |= labelled;
    } else {
      std::vector<std::string_view> known;
      for (const NodeId other : nodes.present()) {
        known.push_back(nodes.name(other));
      }
      return fail("no node has the name or the label \"{:.253}\"{}", name, did_you_mean(name, known));
    }
  }
  return named;
}

std::optional<api::Selector> selector_in(const ClusterState& cluster, const std::string& text) {
  const Result<api::Selector> selector = api::parse_selector(text);
  const auto is_label = [&](const api::Requirement& one) {
    return !cluster.nodes().topology(one.key).labelled().empty();
  };
  return selector && std::ranges::any_of(selector->requirements(), is_label) ? std::optional(*selector) : std::nullopt;
}

Result<NodeEdit> parse_label_change(const std::string& text) {
  const std::vector<std::string> parts = split(text, "=");
  const bool removes = parts.size() == 1 && text.ends_with('-');
  const std::string key = removes ? text.substr(0, text.size() - 1) : parts.front();
  if (!api::is_label_key(key) || (!removes && (parts.size() != 2 || !api::is_label_value(parts.back())))) {
    return fail("\"{:.400}\" is neither a label such as tier=batch nor the removal of one, such as tier-", text);
  }
  return [key, value = removes ? std::nullopt : std::optional(parts.back())](api::Node& node) {
    set_label(node, key, value);
  };
}

Result<NodeEdit> parse_taint_change(const std::string& text) {
  const bool removes = text.ends_with('-');
  const std::vector<std::string> halves = split(text.substr(0, text.size() - (removes ? 1 : 0)), ":");
  const std::vector<std::string> pair = split(halves.front(), "=");
  api::Taint taint{.key = pair.front(), .value = pair.size() == 2 ? pair.back() : ""};
  bool has_effect = false;
  for (const api::Effect effect :
       {api::Effect::no_schedule, api::Effect::prefer_no_schedule, api::Effect::no_execute}) {
    if (halves.size() == 2 && halves.back() == api::effect_name(effect)) {
      taint.effect = effect;
      has_effect = true;
    }
  }
  const bool needs_effect = !removes || halves.size() > 1;
  if (needs_effect != has_effect || pair.size() > 2 || !api::is_label_key(taint.key) ||
      !api::is_label_value(taint.value)) {
    return fail(
        "\"{:.400}\" is neither a taint such as dedicated=gpu:NoSchedule nor the removal of one, such as dedicated-; "
        "the effects are NoSchedule, PreferNoSchedule and NoExecute",
        text);
  }
  return [taint, removes, has_effect](api::Node& node) {
    std::erase_if(node.taints, [&](const api::Taint& other) {
      return other.key == taint.key && (!has_effect || other.effect == taint.effect);
    });
    if (!removes) {
      node.taints.push_back(taint);
    }
  };
}

void set_label(api::Node& node, const std::string& key, const std::optional<std::string>& value) {
  revise(node.meta.labels, [&](api::Labels& labels) {
    if (value) {
      labels[key] = *value;
    } else {
      labels.erase(key);
    }
  });
}

void cordon(api::Node& node) {
  node.unschedulable = true;
  if (std::ranges::count(node.taints, api::unschedulable_taint, &api::Taint::key) == 0) {
    node.taints.push_back({.key = std::string(api::unschedulable_taint), .effect = api::Effect::no_schedule});
  }
}

void make_unreachable(api::Node& node) {
  for (const api::Effect effect : {api::Effect::no_schedule, api::Effect::no_execute}) {
    if (const api::Taint taint{.key = std::string(api::unreachable_taint), .effect = effect};
        std::ranges::count(node.taints, taint) == 0) {
      node.taints.push_back(taint);
    }
  }
  node.allocatable = {};  // Not even a pod that tolerates everything would start.
}

void edit_node(ClusterState& cluster, NodeId node, const NodeEdit& edit) {
  api::Node changed = cluster.nodes()[node];
  edit(changed);
  cluster.set_node(std::move(changed));
}

}  // namespace berth
