#include "plugins/coscheduling/coscheduling.h"

#include <ranges>

#include "api/resources.h"
#include "base/text.h"
#include "plugins/priority_sort/priority_sort.h"

namespace berth::plugins {
namespace {

/// What the pods that this one may preempt hold.
Wide held_by_lesser(const ClusterState& cluster, const PodShape& pod, ResourceId resource) {
  Wide held = 0;
  for (const NodeId node : cluster.nodes().present()) {
    for (const Resident& resident : std::views::reverse(cluster.residents(node))) {
      if (resident.priority >= pod.priority || !pod.spec->handling->may_preempt.value_or(true)) {
        break;
      }
      held += demand_for(resident.shape->demands, resource).held;
    }
  }
  return held;
}

/// Empty if the nodes have the group's minResources in sum, free or to be had by preemption.
std::string missing_resources(const ClusterState& cluster, const PodShape& pod, const api::PodGroup& group) {
  for (const auto& [name, quantity] : group.min_resources) {
    const std::optional<ResourceId> id = cluster.resources().find(name);
    const Wide free = id ? cluster.resources()[*id].total_free : 0;
    if (const Wide lacking = api::to_amount(name, quantity) - free;
        lacking > 0 && (!id || lacking > held_by_lesser(cluster, pod, *id))) {
      return fmt::format("{} {} by its minResources, and {} is free", api::format_quantity(name, quantity), name,
                         api::format_at_most(name, free));
    }
  }
  return "";
}

class Coscheduling final : public QueueSort, public Grouper {
 public:
  // Only because scheduler-plugins' configuration has it as the sort. Members need not be next to each other here.
  [[nodiscard]] Rank rank(const PodRecord& pod) const override { return rank_by_priority(pod); }

  [[nodiscard]] std::optional<Gang> gang_of(const ClusterState& cluster, const PodRecord& pod) const override {
    const PodGroups::Entry* entry = pod.shape->group.empty() ? nullptr : cluster.groups().find(pod.shape->group);
    if (entry == nullptr || (entry->group && entry->spare() >= 0)) {
      return std::nullopt;
    }
    Gang gang{.name = "PodGroup " + pod.shape->group};
    if (!entry->group) {
      gang.refusal = gang.name + " does not exist";
      return gang;
    }
    gang.name += entry->placed.empty() ? "" : fmt::format(" (beside {} placed)", entry->placed.size());
    gang.needed = static_cast<std::size_t>(-entry->spare());
    const std::string shortage = entry->placed.empty() ? missing_resources(cluster, *pod.shape, *entry->group) : "";
    if (entry->waiting.size() < gang.needed) {
      gang.refusal =
          fmt::format("{} needs {} at once, and has {}", gang.name, counted(gang.needed, "pod"), entry->waiting.size());
    } else if (!shortage.empty()) {
      gang.refusal = fmt::format("{} needs {}", gang.name, shortage);
    } else if (gang.needed == 1) {
      return std::nullopt;
    } else {
      gang.members.assign(entry->waiting.begin(), entry->waiting.end());
    }
    return gang;
  }
};

}  // namespace

std::unique_ptr<Plugin> make_coscheduling(const api::Field& args) {
  // These are scheduler-plugins', and bound a wait that berth does not have.
  args.allow({"apiVersion", "kind", "permitWaitingTimeSeconds", "podGroupBackoffSeconds", "podGroupRejectPercentage"});
  return std::make_unique<Coscheduling>();
}

}  // namespace berth::plugins
