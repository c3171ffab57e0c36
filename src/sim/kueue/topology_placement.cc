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

/// A preferred level gives way to each wider one, and then to the whole flavor.
Result<> place_together(Scheduler& scheduler, Together& pods) {
  const std::size_t count = pods.members.size();
  const std::vector<std::string>& levels = *pods.levels;
  const auto asked = std::ranges::find(levels, pods.domain.key);
  GangSearch search(scheduler.cycle(), pods.members);
  for (auto level = asked != levels.end() ? std::make_reverse_iterator(asked + 1) : levels.rend();
       level != levels.rend(); ++level) {
    if (search.place_in_a_domain(*level, count)) {
      return {};
    }
    if (pods.domain.is_required) {
      const std::optional<GangSearch::Room> most = search.roomiest(*level);
      return fail("no {} has room for {}{}", noun_of(*level), counted(count, "pod"),
                  most && most->pods > 0 && most->pods < count
                      ? fmt::format("; the most is {}, in {}={}", most->pods, *level, most->value)
                      : "");
    }
  }
  const NodeSet labelled = scheduler.cluster().nodes().topology(levels.back()).labelled();
  return search.place(count, &labelled) ? Result<>()
                                        : fail("the nodes of its flavor have no room for {}", counted(count, "pod"));
}

}  // namespace

bool needs_topology(const Assignment& assignment) {
  return std::ranges::any_of(assignment.flavors, [](const auto& flavors) { return with_topology(flavors) != nullptr; });
}

Result<std::map<PodId, api::Labels::Entry>> assign_topology(Scheduler& scheduler, const QuotaTree& tree,
                                                            std::span<const PodSet> pod_sets,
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
  std::map<PodId, api::Labels::Entry> ties;
  for (Together& together : std::views::values(groups)) {
    BERTH_TRY(place_together(scheduler, together));
    const std::string& lowest = together.levels->back();
    for (const Decision& member : together.members) {
      if (const std::string* value = cluster.nodes()[member.node.value()].meta.labels->find(lowest)) {
        ties[member.pod] = {lowest, *value};
      }
    }
  }
  return ties;
}

}  // namespace berth::kueue
