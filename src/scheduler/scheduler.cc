#include "scheduler/scheduler.h"

#include <algorithm>

#include "scheduler/gang_cycle.h"

namespace berth {

std::optional<MissingObject> Scheduler::awaited(const api::Pod& pod) const {
  std::optional<MissingObject> found;
  if (const Profile* profile = profile_of(pod)) {
    for (const Enabled<PreEnqueuePlugin>& entry : profile->pre_enqueue) {
      found = found ? found : entry.plugin->awaited(cluster(), pod);
    }
  }
  return found;
}

FairSharePolicy* Scheduler::fair_share_policy() const {
  const std::vector<Enabled<FairSharePolicy>>& enabled = profiles().front().fair_share;
  return enabled.empty() ? nullptr : enabled.front().plugin;
}

bool Scheduler::queueing_hint(PodId id, std::span<const std::string_view> refused_by, const NodeChange& change) const {
  const PodRecord& pod = cluster().pod(id);
  if (refused_by.empty() || pod.nominated == change.node) {
    return true;
  }
  const Profile& profile = *profile_of(pod.object);
  // What made preemption fail is not among the refusals, so any pod's leaving may let it succeed.
  if (change.has_left && std::ranges::any_of(profile.post_filter, [&](const Enabled<PostFilterPlugin>& entry) {
        return entry.plugin->may_find_victims(cluster(), pod, change.node);
      })) {
    return true;
  }
  return std::ranges::any_of(refused_by, [&](std::string_view plugin) {
    const auto filter = std::ranges::find(profile.filter, plugin, &EnabledFilter::name);
    if (filter == profile.filter.end()) {
      return true;
    }
    return filter->enqueue != nullptr ? filter->enqueue->queueing_hint(cluster(), *pod.shape, change)
                                      : change.pod == nullptr;
  });
}

std::optional<Gang> Scheduler::gang_of(PodId id) const { return find_gang(cycle_, id); }

Decision Scheduler::decide(PodId id) {
  const std::optional<Gang> gang = gang_of(id);
  if (std::optional<Decisions> refusal = gang ? gang_refusal(cycle_, id, *gang) : std::nullopt) {
    return std::move(refusal->front());
  }
  Decision decision;
  cycle_.judge(cycle_.begin(id), decision);
  return decision;
}

Decisions Scheduler::schedule(PodId id, const CycleOptions& options) {
  if (const std::optional<Gang> gang = options.with_gang ? gang_of(id) : std::nullopt) {
    return schedule_gang(cycle_, id, *gang, options.may_preempt);
  }
  const CycleState cycle = cycle_.begin(id, options.extender_result);
  Decisions decisions(1);
  Decision& decision = decisions.front();
  const Profile* profile =
      cycle_.judge(cycle, decision, options.may_preempt ? PostFilters::all : PostFilters::without_preemption,
                   FilterResults::Extent::decision);
  if (decision.node) {
    cycle_.assume(cycle, *profile, *decision.node, decision);
  } else {
    cycle_.make_room(cycle, decision);
  }
  return decisions;
}

std::optional<NodeId> Scheduler::place(PodId id) {
  const std::optional<Gang> gang = gang_of(id);
  const bool is_alone = !gang || schedule_gang(cycle_, id, *gang, false).front().is_deferred;
  return is_alone ? place_alone(id) : cluster().pod(id).node;
}

bool Scheduler::fits(PodId id) {
  Decision unused;
  return cycle_.run_filters(cycle_.begin(id), unused) != nullptr && !cycle_.results().feasible().empty();
}

FeasibleNodes Scheduler::prospects(PodId id) {
  const CycleState cycle = cycle_.begin(id);
  Decision unused;
  const Profile* profile = cycle_.run_filters(cycle, unused);
  if (profile == nullptr || cycle_.results().feasible().empty()) {
    const NodeSet none(cluster().nodes().capacity());
    return {.feasible = none, .best = none};
  }
  return {.feasible = cycle_.results().feasible(), .best = cycle_.find_best(cycle, *profile)};
}

std::vector<CrossNodeRule> Scheduler::cross_node_rules(PodId id) {
  const CycleState cycle = cycle_.begin(id);
  std::vector<CrossNodeRule> all;
  if (!hold(cycle.pod.object)) {
    for (const EnabledFilter& filter : profile_of(cycle.pod.object)->filter) {
      if (filter.cross_node != nullptr) {
        filter.cross_node->depends_on(cycle, all);
      }
    }
  }
  return all;
}

std::vector<std::string> Scheduler::feasible_nodes(PodId id) {
  const CycleState cycle = cycle_.begin(id);
  std::vector<std::string> names;
  if (!hold(cycle.pod.object)) {
    cycle_.results().run(cycle, *profile_of(cycle.pod.object));
    for (const NodeId node : cycle_.results().feasible()) {
      names.push_back(cluster().nodes().name(node));
    }
  }
  return names;
}

}  // namespace berth
