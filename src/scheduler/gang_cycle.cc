#include "scheduler/gang_cycle.h"

#include <algorithm>

#include "base/text.h"

namespace berth {
namespace {

std::size_t count_placed(const Decisions& members) {
  return static_cast<std::size_t>(
      std::ranges::count_if(members, [](const Decision& member) { return member.node.has_value(); }));
}

Decisions with_first(PodId id, Decisions members) {
  const auto own = std::ranges::find(members, id, &Decision::pod);
  std::rotate(members.begin(), own, own + 1);
  return members;
}

// Again while any is placed, since one member may need another beside it.
void place_members(SchedulingCycle& steps, Decisions& members, std::size_t needed) {
  for (bool has_placed = true; has_placed;) {
    has_placed = false;
    for (Decision& member : members) {
      if (member.node || needed == 0) {
        continue;
      }
      const CycleState cycle = steps.begin(member.pod);
      member = {};
      if (const Profile* profile = steps.judge(cycle, member, PostFilters::none); member.node) {
        steps.assume(cycle, *profile, *member.node, member);
      }
      has_placed = has_placed || member.node.has_value();
      needed -= member.node ? 1U : 0U;
    }
  }
}

/// Takes victims off their nodes and places members there, until `needed` are placed or cannot be.
void preempt_for_members(SchedulingCycle& steps, Decisions& members, std::size_t needed) {
  ClusterState& cluster = steps.cluster();
  const std::string& group = cluster.pod(members.front().pod).shape->group;
  std::size_t placed = count_placed(members);
  std::size_t untried = members.size() - placed;
  for (Decision& member : members) {
    if (member.node || placed >= needed || placed + untried < needed) {
      continue;
    }
    --untried;
    Decision trial;
    steps.judge(steps.begin(member.pod), trial);
    member.post_filter = std::move(trial.post_filter);
    member.requeue_on |= trial.requeue_on;
    if (member.post_filter.waits) {
      return;
    }
    if (const std::optional<Preemption>& preemption = member.post_filter.preemption) {
      if (std::ranges::any_of(preemption->victims, [&](PodId one) { return cluster.pod(one).shape->group == group; })) {
        continue;
      }
      for (const PodId victim : preemption->victims) {
        cluster.unplace(victim);
      }
      cluster.nominate(member.pod, preemption->node);
    }
    member.node = steps.place(member.pod);
    placed += member.node ? 1U : 0U;
  }
}

/// Gives all the members the gang's `refusal`. Where preemption has found enough of them a node, they are nominated.
void refuse_members(SchedulingCycle& steps, Decisions& members, Decision refusal, std::size_t needed) {
  const bool makes_room = count_placed(members) >= needed;
  const bool waits = std::ranges::any_of(members, [](const Decision& one) { return one.post_filter.waits; });
  for (const Decision& member : members) {
    refusal.requeue_on |= member.requeue_on;
  }
  for (Decision& member : members) {
    const std::optional<NodeId> node = makes_room ? member.node : std::nullopt;
    refusal.pod = member.pod;
    refusal.post_filter = {.preemption = node ? std::move(member.post_filter.preemption) : std::nullopt,
                           .drop_nomination = makes_room || !waits,
                           .release = std::move(member.post_filter.release)};
    member = refusal;
    if (node && !member.post_filter.preemption) {
      steps.nominate(member.pod, node, member);
    } else {
      steps.make_room(steps.begin(member.pod), member);
    }
  }
}

}  // namespace

std::optional<Gang> find_gang(const SchedulingCycle& steps, PodId id) {
  const ClusterState& cluster = steps.cluster();
  const api::Pod& pod = cluster.pod(id).object;
  const Profile* profile = steps.profile_of(pod);
  if (profile == nullptr || profile->pod_group.empty()) {
    return std::nullopt;
  }
  std::optional<Gang> gang = profile->pod_group.front().plugin->gang_of(cluster.pod(id));
  if (!gang || steps.hold(pod)) {
    return std::nullopt;
  }
  gang->plugin = profile->pod_group.front().name;
  std::erase_if(gang->members, [&](PodId member) {
    const api::Pod& other = cluster.pod(member).object;
    return member == id || steps.profile_of(other) != profile || steps.hold(other);
  });
  gang->members.push_back(id);
  // Those for which room is being made come first, or the others would evict more pods in their place.
  std::ranges::sort(gang->members, {},
                    [&](PodId member) { return std::pair(!cluster.pod(member).nominated, steps.rank(member)); });
  if (gang->refusal.empty() && gang->members.size() < gang->needed) {
    gang->refusal = fmt::format("{} needs {} at once, and only {} can be tried", gang->name,
                                counted(gang->needed, "pod"), gang->members.size());
  }
  return gang;
}

Decisions schedule_gang(SchedulingCycle& steps, PodId id, const Gang& gang, bool may_preempt) {
  Decision refusal{.pod = id,
                   .message = gang.refusal,
                   .gang_summary = gang.refusal,
                   .refused_by = {gang.plugin},
                   .requeue_on = {cluster_event::node, cluster_event::pod_left, {.kind = gang.kind}}};
  Decisions members{refusal};
  if (gang.refusal.empty()) {
    members.assign(gang.members.size(), {});
    std::ranges::transform(gang.members, members.begin(), [](PodId pod) { return Decision{.pod = pod}; });
    Transaction transaction(steps.cluster().journal());
    place_members(steps, members, gang.needed);
    const std::size_t fitting = count_placed(members);
    if (fitting >= gang.needed) {
      transaction.commit();
      // The others have turns of their own, so that a gang is no way past the queue.
      for (Decision& member : members) {
        if (!member.node) {
          member = {.pod = member.pod, .is_deferred = true};
        }
      }
      return with_first(id, std::move(members));
    }
    refusal.gang_summary =
        fmt::format("{} needs {} at once, and there is room for {}", gang.name, counted(gang.needed, "pod"), fitting);
    refusal.message = fmt::format("{}. For the next, {}", refusal.gang_summary,
                                  std::ranges::find(members, std::optional<NodeId>(), &Decision::node)->message);
    if (may_preempt) {
      preempt_for_members(steps, members, gang.needed);
    }
  }
  Transaction transaction(steps.cluster().journal());
  refuse_members(steps, members, std::move(refusal), std::max<std::size_t>(gang.needed, 1));
  if (may_preempt) {
    transaction.commit();
  } else {
    std::ranges::for_each(members, [](Decision& member) { member.writes.clear(); });
  }
  return with_first(id, std::move(members));
}

std::optional<Decisions> gang_refusal(SchedulingCycle& steps, PodId id, const Gang& gang) {
  const Transaction undone(steps.cluster().journal());
  Decisions decisions = schedule_gang(steps, id, gang, true);
  if (decisions.front().node || decisions.front().is_deferred) {
    return std::nullopt;
  }
  decisions.front().writes.clear();
  return decisions;
}

}  // namespace berth
