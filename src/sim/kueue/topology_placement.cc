#include "sim/kueue/topology_placement.h"

#include <ranges>

#include "base/text.h"
#include "scheduler/gang_search.h"

namespace berth::kueue {
namespace {

/// Pods that get their domain together.
struct Together {
  const std::vector<std::string>* levels = nullptr;
  api::GangDomain domain;
  Decisions members;
};

const ResourceFlavor* with_topology(std::span<const ResourceFlavor* const> flavors) {
  const auto found = std::ranges::find_if(flavors, [](const ResourceFlavor* one) { return !one->topology.empty(); });
  return found != flavors.end() ? *found : nullptr;
}

/// "rack" for example.com/topology-rack.
std::string_view noun_of(std::string_view label) {
  return label == api::hostname_label ? "node" : label.substr(label.find_last_of("/-.") + 1);
}

/// How many levels there are down to the one that is asked for. Zero if none is.
std::size_t depth_of(const Together& pods) {
  const auto asked = std::ranges::find(*pods.levels, pods.domain.key);
  return asked != pods.levels->end() ? static_cast<std::size_t>(asked - pods.levels->begin()) + 1 : 0;
}

Tie tie_to(const api::Labels& node, const Together& pods) {
  const std::span<const std::string> levels = *pods.levels;
  Tie tie{.pin = {levels.back(), node.value_or(levels.back(), "")}};
  for (const std::string& key : levels.first(pods.domain.is_required ? depth_of(pods) : 0)) {
    tie.domain[key] = node.value_or(key, "");
  }
  return tie;
}

/// A preferred level gives way to each wider one, and then to the whole flavor.
Result<> place_together(Scheduler& scheduler, Together& pods) {
  const std::size_t count = pods.members.size();
  GangSearch search(scheduler.cycle(), pods.members);
  for (std::size_t depth = depth_of(pods); depth > 0; --depth) {
    const GangSearch::Level level{.keys = *pods.levels, .position = depth - 1};
    if (search.place_in_a_domain(level, count)) {
      return {};
    }
    if (pods.domain.is_required) {
      const std::optional<GangSearch::Room> most = search.roomiest(level);
      return fail("no {} has room for {}{}", noun_of(pods.domain.key), counted(count, "pod"),
                  most && most->pods > 0 && most->pods < count
                      ? fmt::format("; the most is {}, in {}={}", most->pods, pods.domain.key, most->value)
                      : "");
    }
  }
  const NodeTable& nodes = scheduler.cluster().nodes();
  NodeSet labelled = nodes.present();
  std::ranges::for_each(*pods.levels, [&](const std::string& key) { labelled &= nodes.topology(key).labelled(); });
  return search.place(count, &labelled)
             ? Result<>()
             : fail("the nodes of its flavor that have all the Topology's labels have no room for {}",
                    counted(count, "pod"));
}

}  // namespace

void apply_tie(const Tie& tie, api::PodSpec& pod) {
  revise(pod.node_rules, [&](api::NodeRules& rules) { rules.selector.fill_from(tie.domain); });
  if (!pod.node_rules->selector.contains(tie.pin.first)) {
    revise(pod.node_rules, [&](api::NodeRules& rules) { rules.selector[tie.pin.first] = tie.pin.second; });
    revise(pod.handling, [&](api::SchedulingSpec& handling) { handling.gang.pinned_label = tie.pin.first; });
  }
}

bool needs_topology(const Assignment& assignment) {
  return std::ranges::any_of(assignment.flavors, [](const auto& flavors) { return with_topology(flavors) != nullptr; });
}

Result<Ties> assign_topology(Scheduler& scheduler, const QuotaTree& tree, std::span<const PodSet> pod_sets,
                             const Assignment& assignment) {
  ClusterState& cluster = scheduler.cluster();
  std::map<std::pair<std::string, std::size_t>, Together> groups;
  for (std::size_t position = 0; position < pod_sets.size(); ++position) {
    const ResourceFlavor* flavor = with_topology(assignment.flavors[position]);
    const api::GangSpec& gang = pod_sets[position].spec->handling->gang;
    for (const PodId pod : flavor != nullptr ? std::span(pod_sets[position].pods) : std::span<const PodId>()) {
      // A pod that no profile here may try is another scheduler's, and is reported as that.
      if (!cluster.pod(pod).node && !scheduler.hold(cluster.pod(pod).object)) {
        Together& together = groups[{gang.pod_set_group, gang.pod_set_group.empty() ? position : 0}];
        together.levels = &tree.topologies.at(flavor->topology).labels;
        together.domain = gang.spelling == api::GangSpec::Spelling::kueue ? gang.domain : api::GangDomain();
        together.members.push_back({.pod = pod});
      }
    }
  }
  const Transaction undone(cluster.journal());
  Ties ties;
  for (Together& together : std::views::values(groups)) {
    BERTH_TRY(place_together(scheduler, together));
    for (const Decision& member : together.members) {
      ties[member.pod] = tie_to(*cluster.nodes()[member.node.value()].meta.labels, together);
    }
  }
  return ties;
}

}  // namespace berth::kueue
