// How a Scheduler decides for a gang: member by member in one Transaction, which stands only if enough are placed.

#include <algorithm>

#include "base/text.h"
#include "engine/scheduler.h"

namespace berth {
namespace {

std::size_t count_placed(const std::vector<Companion>& members) {
  return static_cast<std::size_t>(
      std::ranges::count_if(members, [](const Companion& member) { return member.decision.node.has_value(); }));
}

Decision split_off(PodId id, std::vector<Companion> members) {
  const auto own = std::ranges::find(members, id, &Companion::pod);
  Decision decision = std::move(own->decision);
  members.erase(own);
  decision.companions = std::move(members);
  return decision;
}

}  // namespace

std::optional<Gang> Scheduler::gang_of(PodId id) const {
  const api::Pod& pod = cluster_.pod(id).object;
  const Profile* profile = profile_of(pod);
  if (profile == nullptr || profile->grouper.empty()) {
    return std::nullopt;
  }
  std::optional<Gang> gang = profile->grouper.front().plugin->gang_of(cluster_, cluster_.pod(id));
  if (!gang || hold(pod)) {
    return std::nullopt;
  }
  gang->plugin = profile->grouper.front().name;
  std::erase_if(gang->members, [&](PodId member) {
    const api::Pod& other = cluster_.pod(member).object;
    return member == id || profile_of(other) != profile || hold(other);
  });
  gang->members.push_back(id);
  // Those for which room is being made come first, or the others would evict more pods in their place.
  std::ranges::sort(gang->members, {},
                    [&](PodId member) { return std::pair(!cluster_.pod(member).nominated, rank(member)); });
  if (gang->refusal.empty() && gang->members.size() < gang->needed) {
    gang->refusal = fmt::format("{} needs {} at once, and only {} can be tried", gang->name,
                                counted(gang->needed, "pod"), gang->members.size());
  }
  return gang;
}

// Again while any is placed, since one member may need another beside it.
void Scheduler::place_members(std::vector<Companion>& members, std::size_t needed) {
  for (bool has_placed = true; has_placed;) {
    has_placed = false;
    for (auto& [pod, decision] : members) {
      if (decision.node || needed == 0) {
        continue;
      }
      decision = {};
      const Cycle cycle = begin(pod);
      if (const Profile* profile = judge(cycle, decision, Remedies::none); decision.node) {
        assume(cycle, *profile, *decision.node, decision);
      }
      has_placed = has_placed || decision.node.has_value();
      needed -= decision.node ? 1U : 0U;
    }
  }
}

void Scheduler::preempt_for_members(std::vector<Companion>& members, std::size_t needed) {
  const std::string& group = cluster_.pod(members.front().pod).shape->group;
  std::size_t placed = count_placed(members);
  std::size_t untried = members.size() - placed;
  for (auto& [pod, decision] : members) {
    if (decision.node || placed >= needed || placed + untried < needed) {
      continue;
    }
    --untried;
    Decision trial;
    judge(begin(pod), trial);
    decision.remedy = std::move(trial.remedy);
    if (decision.remedy.waits) {
      return;
    }
    std::optional<Preemption>& preemption = decision.remedy.preemption;
    if (preemption) {
      if (std::ranges::any_of(preemption->victims,
                              [&](PodId one) { return cluster_.pod(one).shape->group == group; })) {
        continue;
      }
      for (const PodId victim : preemption->victims) {
        cluster_.unplace(victim);
      }
      cluster_.nominate(pod, preemption->node);
    }
    decision.node = place_alone(pod);
    placed += decision.node ? 1U : 0U;
  }
}

Decision Scheduler::schedule_gang(PodId id, const Gang& gang, Remedies remedies) {
  if (!gang.refusal.empty()) {
    Decision decision{.message = gang.refusal,
                      .refused_by = {gang.plugin},
                      .remedy = {.drop_nomination = true},
                      .helped_by = Changes::node | Changes::pod_left | Changes::catalog};
    make_room(begin(id), decision);
    return decision;
  }
  std::vector<Companion> members;
  std::ranges::transform(gang.members, std::back_inserter(members), [](PodId pod) { return Companion{.pod = pod}; });
  std::size_t fitting = 0;
  std::string obstacle;
  {
    Transaction transaction(cluster_.journal());
    place_members(members, gang.needed);
    fitting = count_placed(members);
    if (fitting >= gang.needed) {
      transaction.commit();
      // The others have turns of their own, so that a gang is no way past the queue.
      for (Companion& member : members) {
        if (!member.decision.node) {
          member.decision = {.is_deferred = true};
        }
      }
      return split_off(id, std::move(members));
    }
    obstacle = std::ranges::find_if(members, [](const Companion& one) { return !one.decision.node; })->decision.message;
    if (remedies == Remedies::sought) {
      preempt_for_members(members, gang.needed);
    }
  }

  const bool makes_room = count_placed(members) >= gang.needed;
  const bool waits = std::ranges::any_of(members, [](const Companion& one) { return one.decision.remedy.waits; });
  Changes helped_by = Changes::catalog | Changes::pod_left;
  for (const Companion& member : members) {
    helped_by = helped_by | member.decision.helped_by;
  }
  const std::string message = fmt::format("{} needs {} at once, and there is room for {}. For the next, {}", gang.name,
                                          counted(gang.needed, "pod"), fitting, obstacle);
  for (auto& [pod, decision] : members) {
    const std::optional<NodeId> node = makes_room ? decision.node : std::nullopt;
    Remedy remedy{.preemption = node ? std::move(decision.remedy.preemption) : std::nullopt,
                  .drop_nomination = makes_room || !waits,
                  .freed_claim = std::move(decision.remedy.freed_claim)};
    decision = {.message = message, .refused_by = {gang.plugin}, .remedy = std::move(remedy), .helped_by = helped_by};
    if (node && !decision.remedy.preemption) {
      nominate(pod, node, decision);
    } else {
      make_room(begin(pod), decision);
    }
  }
  return split_off(id, std::move(members));
}

std::optional<Decision> Scheduler::gang_refusal(PodId id, const Gang& gang) {
  const Transaction undone(cluster_.journal());
  Decision decision = schedule_gang(id, gang);
  if (decision.node || decision.is_deferred) {
    return std::nullopt;
  }
  decision.writes.clear();
  return decision;
}

}  // namespace berth
