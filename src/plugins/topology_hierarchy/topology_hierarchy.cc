#include <algorithm>

#include "api/decode/values.h"
#include "base/slot_cache.h"
#include "framework/filter_results.h"
#include "framework/normaliser.h"
#include "plugins/registry.h"
#include "plugins/topology_hierarchy/hierarchy.h"
#include "state/domain_counts.h"

namespace berth::plugins {
namespace {

class TopologyHierarchy final : public PreEnqueuePlugin, public FilterPlugin, public ScorePlugin, public ExplainPlugin {
 public:
  TopologyHierarchy(std::vector<std::string> keys, bool needs_full_path)
      : counts_(keys.size()), hierarchy_(std::move(keys), needs_full_path) {}

  [[nodiscard]] std::optional<std::string> hold(const api::Pod& pod) const override {
    if (pod.spec->directives->near.empty()) {
      return std::nullopt;
    }
    const Result<api::Selector>& selector = neighbours_of(pod.spec->directives, pod.meta.namespace_name).selector;
    return selector ? std::nullopt
                    : std::optional(fmt::format("{}: {}", api::annotation::near, selector.error().message));
  }

  // A node's own pods have no other place to go, and one of them may be what labels it.
  void filter(const CycleState& cycle, FilterResults& results) override {
    const NodeTable& nodes = cycle.cluster.nodes();
    if (const NodeSet& broken = hierarchy_.with_gaps(nodes); !broken.empty() && !cycle.shape.owner->ties_to_node()) {
      results.add({.tag = gap}) -= broken;
    }
    if (const std::string& prefix = cycle.shape.spec->directives->topology; !prefix.empty()) {
      auto [under, hit] = pins_.lookup(prefix, nodes.version());
      if (!hit) {
        under = hierarchy_.under(nodes, prefix);
      }
      results.add({.tag = pin}) &= under;
    }
  }

  [[nodiscard]] std::string reason(const CycleState& cycle, std::size_t tag) const override {
    return tag == gap ? "node(s) had a gap in their topology path"
                      : fmt::format("node(s) didn't lie within {:.200}", cycle.shape.spec->directives->topology);
  }

  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t tag, NodeId node) const override {
    const api::Node& object = cycle.cluster.nodes()[node];
    return tag == gap ? fmt::format("has no label {}", hierarchy_.first_missing(object)) : hierarchy_.describe(object);
  }

  /// A node earns a point from each chosen pod for each level that they share, the node itself being the last.
  /// Each level that they do not share is two hops, so the most points are the fewest hops.
  Scores score(const CycleState& cycle, const NodeSet& feasible) override {
    const NodeCounts* pods = chosen_pods(cycle);
    if (pods == nullptr) {
      return {};
    }
    const NodeTable& nodes = cycle.cluster.nodes();
    for (std::size_t level = 0; level < counts_.size(); ++level) {
      counts_[level].count_all(hierarchy_.level(nodes, level), *pods);
    }
    std::int64_t most = 0;
    for (const NodeCount& count : *pods) {
      most = std::max(most, points_above(count.node, counts_.size()) + count.all());
    }
    const auto scaled = [&](std::int64_t points) { return static_cast<std::uint8_t>(points * top_score / most); };
    scores_.assign(feasible.capacity(), 0);
    for (std::size_t level = 0; level < counts_.size(); ++level) {
      for (const Domain domain : counts_[level].occupied()) {
        const SparseNodes members = counts_[level].topology().nodes_in(domain);
        kernels::fill_where(members, scaled(points_above(first_of(members), level + 1)), scores_);
      }
    }
    for (const NodeCount& count : *pods) {
      scores_[index(count.node)] = scaled(points_above(count.node, counts_.size()) + count.all());
    }
    return {.by_node = scores_};
  }

  void comment(const CycleState& cycle, std::vector<std::string>& notes) override {
    if (const std::string& text = cycle.shape.spec->directives->near; !text.empty() && chosen_pods(cycle) == nullptr) {
      notes.push_back(fmt::format("No placed pod of its namespace matches {}: {}.", api::annotation::near, text));
    }
  }

 private:
  static constexpr std::size_t gap = 0;
  static constexpr std::size_t pin = 1;

  struct Neighbours {
    Result<api::Selector> selector;
    std::shared_ptr<const SelectorCounts> selector_counts;  ///< Made on first use.
  };

  static NodeId first_of(SparseNodes nodes) {
    return static_cast<NodeId>((nodes.front().position * NodeSet::word_size) +
                               static_cast<std::size_t>(std::countr_zero(nodes.front().bits)));
  }

  [[nodiscard]] std::int64_t points_above(NodeId node, std::size_t levels) const {
    std::int64_t points = 0;
    for (const DomainCounts& counts : std::span(counts_).first(levels)) {
      points += counts.around(node);
    }
    return points;
  }

  Neighbours& neighbours_of(const Shared<api::PodAnnotations>& directives, const std::string& namespace_name) const {
    auto [neighbours, hit] = neighbours_.lookup({directives, namespace_name});
    if (!hit) {
      neighbours = {.selector = api::parse_selector(directives->near)};
    }
    return neighbours;
  }

  /// Null if there are none.
  const NodeCounts* chosen_pods(const CycleState& cycle) {
    if (cycle.shape.spec->directives->near.empty()) {
      return nullptr;
    }
    auto& [selector, selector_counts] = neighbours_of(cycle.shape.spec->directives, cycle.shape.namespace_name);
    if (!selector_counts && selector) {
      selector_counts =
          cycle.cluster.selector_counts({{.selector = *selector, .namespaces = {cycle.shape.namespace_name}}});
    }
    return selector_counts && !selector_counts->pods.empty() ? &selector_counts->pods : nullptr;
  }

  std::vector<DomainCounts> counts_;  ///< By level.
  Hierarchy hierarchy_;
  SlotCache<std::string, NodeSet> pins_{256};
  mutable SlotCache<std::pair<Shared<api::PodAnnotations>, std::string>, Neighbours> neighbours_{4096};
  std::vector<std::uint8_t> scores_;
};

std::unique_ptr<Plugin> make_topology_hierarchy(const api::Field& args, const Handle& /*handle*/) {
  constexpr std::size_t most_levels = 8;
  args.allow({"apiVersion", "kind", "keys", "requireFullPath"});
  std::vector<std::string> keys = args["keys"].list(api::decode_label_key);
  if (keys.size() > most_levels) {
    args["keys"].fail(fmt::format("has more than {} levels", most_levels));
  } else if (keys.empty()) {
    keys = {std::string(api::region_label), std::string(api::zone_label), std::string(api::rack_label)};
  }
  return std::make_unique<TopologyHierarchy>(std::move(keys), args["requireFullPath"].boolean());
}

}  // namespace

/// Takes region, zone and rack as one path: it refuses a path with a gap or outside the pod's berth.dev/topology, and
/// scores by the hops to the pods of its berth.dev/near.
Registration topology_hierarchy_plugin() {
  using enum Point;
  return {.name = "TopologyHierarchy",
          .points = {pre_enqueue, pre_filter, filter, pre_score, score},
          .make = make_topology_hierarchy,
          .origin = Origin::opt_in,
          .code = ReasonCode::topology_annotation,
          .need = {.name = api::annotation::topology,
                   .is_in = [](const api::PodSpec& pod) { return !pod.directives->topology.empty(); }}};
}

}  // namespace berth::plugins
