#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "api/decode/placement.h"
#include "framework/filter_results.h"
#include "framework/share_cache.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

/// The one node that a term is tied to by name: nothing if it is tied to none, and empty if it names two at once.
std::optional<std::string_view> pinned_name(const api::NodeTerm& term) {
  std::optional<std::string_view> pinned;
  for (const api::Requirement& requirement : term.name.requirements()) {
    if (requirement.op == api::Operator::in) {
      pinned = !pinned || *pinned == requirement.values.front() ? std::string_view(requirement.values.front()) : "";
    }
  }
  return pinned;
}

/// Why the node fails the selector, or nothing if it does not.
std::string mismatch(const api::Selector& selector, const api::Labels& labels) {
  for (const api::Requirement& requirement : selector.requirements()) {
    const std::string* value = labels.find(requirement.key);
    if (!requirement.accepts(value)) {
      return fmt::format("needs {}, has {}", requirement.to_string(),
                         value != nullptr ? fmt::format("\"{}\"", *value) : "no such label");
    }
  }
  return "";
}

std::string mismatch(const api::NodeRules& rules, const api::Node& node) {
  if (std::string text = mismatch(api::Selector(rules.selector), *node.meta.labels); !text.empty()) {
    return text;
  }
  std::vector<std::string> by_term;
  for (const api::NodeTerm& term : rules.required) {
    std::string text = mismatch(term.labels, *node.meta.labels);
    if (text.empty()) {
      text = term.name.empty() ? "an empty term matches no node" : "needs " + term.name.to_string();
    }
    by_term.push_back(std::move(text));
  }
  return fmt::to_string(fmt::join(by_term, "; or "));
}

class NodeAffinity final : public PreFilterPlugin,
                           public FilterPlugin,
                           public EnqueueExtensions,
                           public RefusalFacts,
                           public ScorePlugin {
 public:
  explicit NodeAffinity(api::NodeRules added) : added_(std::move(added)) {}

  PreFilterResult pre_filter(const CycleState& cycle) override {
    const std::vector<api::NodeTerm>& terms = cycle.shape.spec->node_rules->required;
    if (terms.empty() ||
        !std::ranges::all_of(terms, [](const api::NodeTerm& term) { return pinned_name(term).has_value(); })) {
      return {};
    }
    if (std::ranges::all_of(terms, [](const api::NodeTerm& term) { return pinned_name(term) == ""; })) {
      return {.refusal = "pod affinity terms conflict"};
    }
    NodeSet named(cycle.cluster.nodes().capacity());
    for (const api::NodeTerm& term : terms) {
      if (const auto node = cycle.cluster.nodes().find(pinned_name(term).value_or(""))) {
        named.insert(*node);
      }
    }
    return {.only = std::move(named)};
  }

  void filter(const CycleState& cycle, FilterResults& results) override {
    for (const std::size_t tag : {added_tag, own_tag}) {
      if (const Shared<api::NodeRules>& rules = rules_of(cycle, tag);
          !rules->selector.empty() || !rules->required.empty()) {
        results.add({.tag = tag}) &= cycle.cluster.matcher().match(rules).allowed;
      }
    }
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t tag) const override {
    return tag == added_tag ? "node(s) didn't match scheduler-enforced node affinity"
                            : "node(s) didn't match Pod's node affinity/selector";
  }

  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t tag, NodeId node) const override {
    return mismatch(*rules_of(cycle, tag), cycle.cluster.nodes()[node]);
  }

  [[nodiscard]] std::vector<api::NodeTerm> wanted(const CycleState& cycle, std::size_t tag) const override {
    return rules_of(cycle, tag)->required;
  }

  [[nodiscard]] bool queueing_hint(const ClusterState& cluster, const PodShape& refused,
                                   const NodeChange& change) const override {
    return change.pod == nullptr && cluster.matcher().match(added_).allowed.contains(change.node) &&
           cluster.matcher().match(refused.spec->node_rules).allowed.contains(change.node);
  }

  Scores score(const CycleState& cycle, const NodeSet& feasible) override {
    if (added_->preferred.empty() && cycle.shape.spec->node_rules->preferred.empty()) {
      return {};
    }
    return shares_.score(cycle.shape.spec->node_rules, cycle.cluster.nodes(), feasible, [&](std::span<double> weights) {
      for (const std::size_t tag : {added_tag, own_tag}) {
        for (const NodeMatcher::Preference& preference :
             cycle.cluster.matcher().match(rules_of(cycle, tag)).preferences) {
          kernels::add_where(preference.nodes, preference.weight, weights);
        }
      }
    });
  }

 private:
  static constexpr std::size_t added_tag = 0;
  static constexpr std::size_t own_tag = 1;

  [[nodiscard]] const Shared<api::NodeRules>& rules_of(const CycleState& cycle, std::size_t tag) const {
    return tag == added_tag ? added_ : cycle.shape.spec->node_rules;
  }

  Shared<api::NodeRules> added_;
  ShareCache<Shared<api::NodeRules>> shares_{/*reversed=*/false};
};

std::unique_ptr<Plugin> make_node_affinity(const api::Field& args, const Handle& /*handle*/) {
  args.allow({"apiVersion", "kind", "addedAffinity"});
  return std::make_unique<NodeAffinity>(api::decode_node_affinity(args["addedAffinity"]));
}

}  // namespace

/// nodeSelector and node affinity, with the affinity that a profile adds to all its pods.
Registration node_affinity_plugin() {
  using enum Point;
  return {.name = "NodeAffinity",
          .points = {pre_filter, filter, pre_score, score},
          .make = make_node_affinity,
          .default_weight = 2,
          .code = ReasonCode::node_affinity};
}

}  // namespace berth::plugins
