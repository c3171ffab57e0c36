#include <ranges>

#include "api/resources.h"
#include "base/text.h"
#include "plugins/coscheduling/pod_groups.h"
#include "plugins/priority_sort/priority_sort.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

/// What the pods that this one may preempt hold.
Wide held_by_lesser(const ClusterState& cluster, const PodShape& pod, ResourceId resource) {
  Wide held = 0;
  for (const NodeId node : cluster.nodes().present()) {
    for (const PodInfo& pod_info : std::views::reverse(cluster.pod_infos(node))) {
      if (pod_info.priority >= pod.priority || !pod.spec->handling->may_preempt.value_or(true)) {
        break;
      }
      held += demand_for(pod_info.shape->demands, resource).held;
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

/// It is a queue sort only because scheduler-plugins' configuration has it as one. Members need not be next to each
/// other in the queue.
class Coscheduling final : public PrioritySort, public PodGroupPlugin {
 public:
  explicit Coscheduling(ClusterState& cluster) : cluster_(cluster), groups_(cluster.extend<PodGroups>()) {}

  [[nodiscard]] const PodGroupStatus* group_of(const PodShape& pod) const override {
    const PodGroups::Entry* entry = groups_.find(pod);
    return entry != nullptr && entry->group ? &entry->status : nullptr;
  }

  [[nodiscard]] std::optional<Gang> gang_of(const PodRecord& pod) const override {
    const PodGroups::Entry* entry = groups_.find(*pod.shape);
    if (entry == nullptr || (entry->group && entry->status.spare() >= 0)) {
      return std::nullopt;
    }
    Gang gang{.name = "PodGroup " + pod.shape->group, .kind = api::PodGroup::kind};
    if (!entry->group) {
      gang.refusal = gang.name + " does not exist";
      return gang;
    }
    gang.name += entry->status.placed.empty() ? "" : fmt::format(" (beside {} placed)", entry->status.placed.size());
    gang.needed = static_cast<std::size_t>(-entry->status.spare());
    const std::string shortage =
        entry->status.placed.empty() ? missing_resources(cluster_, *pod.shape, *entry->group) : "";
    if (entry->status.waiting.size() < gang.needed) {
      gang.refusal = fmt::format("{} needs {} at once, and has {}", gang.name, counted(gang.needed, "pod"),
                                 entry->status.waiting.size());
    } else if (!shortage.empty()) {
      gang.refusal = fmt::format("{} needs {}", gang.name, shortage);
    } else if (gang.needed == 1) {
      return std::nullopt;
    } else {
      gang.members.assign(entry->status.waiting.begin(), entry->status.waiting.end());
    }
    return gang;
  }

 private:
  const ClusterState& cluster_;
  const PodGroups& groups_;
};

std::unique_ptr<Plugin> make_coscheduling(const api::Field& args, const Handle& handle) {
  // These are scheduler-plugins', and bound a wait that berth does not have.
  args.allow({"apiVersion", "kind", "permitWaitingTimeSeconds", "podGroupBackoffSeconds", "podGroupRejectPercentage"});
  return std::make_unique<Coscheduling>(handle.cluster);
}

}  // namespace

/// Places the minMember pods of a PodGroup all at once, or none of them.
Registration coscheduling_plugin() {
  using enum Point;
  return {.name = "Coscheduling",
          .points = {queue_sort, pre_filter, post_filter, reserve, permit, post_bind},
          .make = make_coscheduling,
          .origin = Origin::opt_in,
          .kinds = api::pod_group_kinds()};
}

}  // namespace berth::plugins
