#include "scheduler/gang_cycle.h"

#include <algorithm>

#include "base/text.h"
#include "scheduler/gang_search.h"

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

/// The tightest domain with room for a leader and as many like it as will follow. Nothing if there is none.
std::optional<NodeSet> domain_for_followers(SchedulingCycle& steps, Decisions members, const Gang& gang) {
  ClusterState& cluster = steps.cluster();
  const Transaction undone(cluster.journal());
  api::Pod follower = cluster.pod(members.front().pod).object;
  follower.status = {};
  const std::string stem = follower.meta.name;
  for (std::size_t number = 0; number < gang.followers; ++number) {
    follower.meta.name = fmt::format("{} (follower {})", stem, number);  // No real name has a space.
    members.push_back({.pod = cluster.add_pod(follower, 0)});
  }
  if (!GangSearch(steps, members).place_in_a_domain(GangSearch::Level::of(gang.domain.key), members.size())) {
    return std::nullopt;
  }
  return nodes_of_domain(cluster, gang.domain.key,
                         cluster.nodes()[members.front().node.value()].meta.labels->value_or(gang.domain.key, ""));
}

/// A domain that holds all the members comes before one that holds only enough.
bool search_for(SchedulingCycle& steps, Decisions& members, const Gang& gang) {
  const std::string& key = gang.domain.key;
  if (key.empty() && !GangSearch::is_mixed(steps.cluster(), gang.members)) {
    return false;
  }
  GangSearch search(steps, members);
  const auto level = GangSearch::Level::of(key);
  if (!key.empty() && (search.place_in_a_domain(level, members.size()) ||
                       (gang.needed < members.size() && search.place_in_a_domain(level, gang.needed)))) {
    return true;
  }
  return !gang.domain.is_required && search.place(gang.needed, nullptr);
}

/// For a gang that fits in no domain: the one in which room is being made for it, or the one of the few roomiest in
/// which it has the fewest victims, or else the roomiest.
std::string domain_to_wait_for(SchedulingCycle& steps, Decisions members, const Gang& gang, bool may_preempt) {
  constexpr std::size_t most_tried = 16;
  ClusterState& cluster = steps.cluster();
  const std::string& key = gang.domain.key;
  const PodRecord& first = cluster.pod(members.front().pod);
  if (first.nominated) {
    return cluster.nodes()[*first.nominated].meta.labels->value_or(key, "");
  }
  const GangSearch search(steps, members);
  std::vector<GangSearch::Room> rooms = search.rooms(GangSearch::Level::of(key));
  std::ranges::stable_sort(rooms, std::greater{}, &GangSearch::Room::pods);
  std::pair<std::size_t, std::string> best(SIZE_MAX, rooms.empty() ? "" : rooms.front().value);
  std::size_t tried = 0;
  for (auto room = rooms.begin(); may_preempt && room != rooms.end() && tried < most_tried; ++room) {
    const NodeSet nodes = search.nodes_of(*room);
    if (std::ranges::none_of(
            nodes, [&](NodeId node) { return cluster.lowest_priorities()[index(node)] < first.shape->priority; })) {
      continue;
    }
    ++tried;
    const Confinement confined(steps, &nodes);
    const Transaction undone(cluster.journal());
    Decisions trial = members;
    place_greedily(steps, trial, gang.needed);
    preempt_for_members(steps, trial, gang.needed);
    if (count_placed(trial) >= gang.needed && victims_of(trial).size() < best.first) {
      best = {victims_of(trial).size(), room->value};
    }
  }
  return best.second;
}

/// Whether the gang starts. If it does not, the members are left as far as preemption gets them, in a state that the
/// caller must undo.
bool start(SchedulingCycle& steps, Decisions& members, const Gang& gang, bool may_preempt, Decision& refusal) {
  const std::string& key = gang.domain.key;
  std::optional<NodeSet> within;
  std::string where = ", and there is";
  if (gang.followers > 0) {
    within = domain_for_followers(steps, members, gang);
  } else if (search_for(steps, members, gang)) {
    return true;
  } else if (gang.domain.is_required) {
    const std::string value = domain_to_wait_for(steps, members, gang, may_preempt);
    within = nodes_of_domain(steps.cluster(), key, value);
    where = within->empty() ? fmt::format(" with one value of {}, which no node has, so there is", key)
                            : fmt::format(" with one value of {}, and {} has", key, value);
  }
  const Confinement confined(steps, within ? &*within : nullptr);
  const std::size_t fitting = place_greedily(steps, members, gang.needed);
  if (fitting >= gang.needed) {
    return true;
  }
  refusal.gang_summary =
      fmt::format("{} needs {} at once{} room for {}", gang.name, counted(gang.needed, "pod"), where, fitting);
  refusal.message = fmt::format("{}. For the next, {}", refusal.gang_summary,
                                std::ranges::find(members, std::optional<NodeId>(), &Decision::node)->message);
  if (may_preempt) {
    preempt_for_members(steps, members, gang.needed);
  }
  return false;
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
    members = gang.undecided();
    Transaction transaction(steps.cluster().journal());
    if (start(steps, members, gang, may_preempt, refusal)) {
      transaction.commit();
      // The others have turns of their own, so that a gang is no way past the queue.
      for (Decision& member : members) {
        if (!member.node) {
          member = {.pod = member.pod, .is_deferred = true};
        }
      }
      return with_first(id, std::move(members));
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
