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
class Coscheduling final : public PrioritySort, public PodGroupPlugin, public PreFilterPlugin, public StatusPlugin {
 public:
  explicit Coscheduling(ClusterState& cluster) : cluster_(cluster), groups_(cluster.extend<PodGroups>()) {}

  [[nodiscard]] const PodGroupStatus* group_of(const PodShape& pod) const override {
    const PodGroups::Entry* entry = groups_.find(pod);
    return entry != nullptr && (entry->group || (entry->is_implied && !is_led(pod))) ? &entry->status : nullptr;
  }

  /// Keeps a pod in the domain that its gang has taken.
  PreFilterResult pre_filter(const CycleState& cycle) override {
    const api::GangSpec& wish = cycle.shape.spec->handling->gang;
    const PodGroups::Entry* entry = groups_.find(cycle.shape);
    if (entry == nullptr) {
      return {.refusal = wish.spelling == api::GangSpec::Spelling::own
                             ? "the pod asks for a topology for its gang, and names no PodGroup"
                             : ""};
    }
    if (entry->group && !entry->group->unsupported_need.empty()) {
      return {.refusal =
                  fmt::format("its PodGroup has {}, which berth does not support yet", entry->group->unsupported_need),
              .requeue_on = {{.kind = api::PodGroup::kind}}};
    }
    const api::GangDomain domain = domain_of(*entry, cycle.shape);
    if (!domain.is_required) {
      return {};
    }
    const Topology& topology = cluster_.nodes().topology(domain.key);
    for (const PodId member : entry->status.placed) {
      if (const std::optional<Domain> taken = topology.domain_of(cluster_.pod(member).node.value())) {
        NodeSet nodes(cluster_.nodes().capacity());
        return {.only = nodes |= topology.nodes_in(*taken), .requeue_on = {cluster_event::pod_left}};
      }
    }
    return {.only = topology.labelled()};
  }

  void write_statuses(BindingHandle& handle) override { groups_.write_statuses(handle); }

  [[nodiscard]] std::optional<Gang> gang_of(const PodRecord& pod) const override {
    const PodGroups::Entry* entry = groups_.find(*pod.shape);
    if (entry == nullptr || ((entry->group || entry->is_implied) && entry->status.spare() >= 0)) {
      return std::nullopt;
    }
    if (!entry->group && is_led(*pod.shape)) {
      return led_gang(*entry, pod);
    }
    Gang gang{.name = (entry->group || !entry->is_implied ? "PodGroup " : "The gang ") + pod.shape->group,
              .kind = api::PodGroup::kind};
    if (!entry->group && !entry->is_implied) {
      gang.refusal = gang.name + " does not exist";
      return gang;
    }
    const bool is_new = entry->status.placed.empty();
    gang.name += is_new ? "" : fmt::format(" (beside {} placed)", entry->status.placed.size());
    gang.domain = is_new ? domain_of(*entry, *pod.shape) : api::GangDomain();
    gang.needed = std::max(static_cast<std::size_t>(-entry->status.spare()),
                           entry->group && entry->group->needs_every_member ? entry->status.waiting.size() : 0);
    const std::string shortage = is_new && entry->group ? missing_resources(cluster_, *pod.shape, *entry->group) : "";
    if (entry->status.waiting.size() < gang.needed) {
      gang.refusal = fmt::format("{} needs {} at once, and has {}", gang.name, counted(gang.needed, "pod"),
                                 entry->status.waiting.size());
    } else if (!shortage.empty()) {
      gang.refusal = fmt::format("{} needs {}", gang.name, shortage);
    } else if (gang.needed == 1 && gang.domain.key.empty()) {
      return std::nullopt;
    } else {
      gang.members.assign(entry->status.waiting.begin(), entry->status.waiting.end());
    }
    return gang;
  }

 private:
  static bool is_led(const PodShape& pod) {
    return pod.spec->handling->gang.spelling == api::GangSpec::Spelling::leader_worker_set;
  }

  /// The group's own word comes before its pods'.
  static api::GangDomain domain_of(const PodGroups::Entry& entry, const PodShape& pod) {
    return entry.group && !entry.group->domain.key.empty() ? entry.group->domain : pod.spec->handling->gang.domain;
  }

  /// A LeaderWorkerSet makes its workers only once their leader is bound, so the leader chooses for them.
  static std::optional<Gang> led_gang(const PodGroups::Entry& entry, const PodRecord& pod) {
    constexpr std::int64_t most_followers = 2000;
    const PodGroupStatus& members = entry.status;
    if (!members.placed.empty() || members.waiting.empty() || members.min_members == 1) {
      return std::nullopt;
    }
    return Gang{.name = "The group of " + pod.object.meta.key(),
                .kind = api::PodGroup::kind,
                .needed = members.waiting.size(),
                .members = {members.waiting.begin(), members.waiting.end()},
                .domain = pod.shape->spec->handling->gang.domain,
                .followers = static_cast<std::size_t>(
                    std::clamp<std::int64_t>(members.min_members - std::ssize(members.waiting), 0, most_followers))};
  }

  const ClusterState& cluster_;
  PodGroups& groups_;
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
          .kinds = api::pod_group_kinds(),
          .need = {.name = "a gang's schedulingGroup or required topology", .is_in = [](const api::PodSpec& pod) {
                     const api::GangSpec& gang = pod.handling->gang;
                     return gang.is_native ||
                            (gang.spelling == api::GangSpec::Spelling::own && gang.domain.is_required);
                   }}};
}

}  // namespace berth::plugins
