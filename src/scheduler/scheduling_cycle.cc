#include "scheduler/scheduling_cycle.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/stable_hash.h"
#include "base/text.h"

namespace berth {

SchedulingCycle::SchedulingCycle(ClusterState& cluster, std::vector<Profile> profiles, std::uint64_t seed,
                                 std::vector<Extender> extenders)
    : cluster_(cluster), profiles_(std::move(profiles)), seed_(seed), extenders_(std::move(extenders)) {
  for (const Profile& profile : profiles_) {
    groups_ = profile.pod_group.empty() ? groups_ : profile.pod_group.front().plugin;
  }
  invariant(!profiles_.empty() && profiles_.front().queue_sort.size() == 1, "there is a profile with a queue sort");
}

const Profile* SchedulingCycle::profile_of(const api::Pod& pod) const {
  const auto found = std::ranges::find(profiles_, pod.spec->handling->scheduler_name, &Profile::scheduler_name);
  return found == profiles_.end() ? nullptr : &*found;
}

std::optional<std::string> SchedulingCycle::hold(const api::Pod& pod) const {
  const api::SchedulingSpec& handling = *pod.spec->handling;
  if (!handling.queue_hold.empty()) {
    return handling.queue_hold;
  }
  const Profile* profile = profile_of(pod);
  if (profile == nullptr) {
    std::vector<std::string_view> served;
    std::ranges::transform(profiles_, std::back_inserter(served), &Profile::scheduler_name);
    return fmt::format("no profile serves schedulerName \"{}\"; the profiles are: {}", handling.scheduler_name,
                       fmt::join(served, ", "));
  }
  for (const Enabled<PreEnqueuePlugin>& entry : profile->pre_enqueue) {
    if (auto reason = entry.plugin->hold(pod)) {
      return reason;
    }
  }
  // Not a plugin, so that no configuration can have a pod placed by ignoring what it needs.
  if (!handling.unsupported_needs.empty()) {
    return fmt::format("needs {}, which berth does not support yet", fmt::join(handling.unsupported_needs, " and "));
  }
  for (const Need& need : profile->unmet_needs) {
    if (need.is_in(*pod.spec) && !need.gate.empty()) {
      return fmt::format("{} needs the feature gate {}, which is off in Kubernetes {}", need.name, need.gate,
                         cluster_.features().version().minor_name());
    }
    if (need.is_in(*pod.spec)) {
      return fmt::format("{} needs the {} plugin, which the profile {} does not enable", need.name, need.plugin,
                         profile->scheduler_name);
    }
  }
  return std::nullopt;
}

Rank SchedulingCycle::rank(PodId id) const {
  return profiles_.front().queue_sort.front().plugin->rank(cluster_.pod(id));
}

CycleState SchedulingCycle::begin(PodId id, const ExtenderResult* extender_result) const {
  const PodRecord& pod = cluster_.pod(id);
  invariant(pod.shape != nullptr && !pod.node, "the pod to schedule exists and is not placed");
  const api::Meta& meta = pod.object.meta;
  return {.cluster = cluster_,
          .id = id,
          .pod = pod,
          .shape = *pod.shape,
          .seed = stable_hash(stable_hash(seed_, meta.namespace_name), meta.name),
          .extender_result = extender_result,
          .groups = groups_,
          .within = within_,
          .profile = profile_of(pod.object)};
}

const Profile* SchedulingCycle::run_filters(const CycleState& cycle, Decision& decision, FilterResults::Extent extent) {
  decision.pod = cycle.id;
  if (auto reason = hold(cycle.pod.object)) {
    decision.message = std::move(*reason);
    return nullptr;
  }
  for (const Extender& extender : extenders_) {
    if (cycle.extender_result == nullptr && !extender.ignorable && extender.has_extender_result_on(cycle.pod.object)) {
      decision.message = "needs the word of an extender, which only berth serve asks, and only about a pod in no gang";
      return nullptr;
    }
  }
  if (cluster_.nodes().size() == 0) {
    decision.message = "no nodes available to schedule pods";
    decision.requeue_on = {cluster_event::node};
    return nullptr;
  }
  const Profile& profile = *cycle.profile;
  results_.run(cycle, profile, extent);
  end_phase(Phase::filter);
  return &profile;
}

const Profile* SchedulingCycle::judge(const CycleState& cycle, Decision& decision, PostFilters post_filters,
                                      FilterResults::Extent extent) {
  const Profile* profile = run_filters(cycle, decision, extent);
  if (profile == nullptr) {
    return nullptr;
  }
  if (!results_.feasible().empty()) {
    decision.node = choose(cycle, *profile);
    return profile;
  }
  results_.diagnose();
  decision.message = results_.message();
  decision.is_error = results_.is_aborted();
  decision.refused_by = results_.refused_by();
  decision.requeue_on = results_.requeue_on();
  // After a pre-filter's refusal, kube-scheduler's first post-filter fails, unless that was its own pre-filter or it is
  // preemption, which has none.
  const std::vector<Enabled<PostFilterPlugin>>& enabled = profile->post_filter;
  const bool can_follow_veto = !enabled.empty() && (enabled.front().name == results_.veto_plugin() ||
                                                    (enabled.size() == 1 && enabled.front().plugin->preempts()));
  const bool goes_on = results_.veto().empty() || (!decision.is_error && can_follow_veto);
  if (goes_on && post_filters != PostFilters::none) {
    run_post_filters(cycle, *profile, decision, post_filters);
  }
  return profile;
}

void SchedulingCycle::run_post_filters(const CycleState& cycle, const Profile& profile, Decision& decision,
                                       PostFilters post_filters) {
  PostFilterResult& result = decision.post_filter;
  std::shared_ptr<const ClaimRelease> release;
  for (const Enabled<PostFilterPlugin>& entry : profile.post_filter) {
    if (!result.is_final() && (post_filters == PostFilters::all || !entry.plugin->preempts())) {
      result = entry.plugin->post_filter(cycle, results_);
      release = release ? release : result.release;
      decision.requeue_on |= entry.plugin->events_after_failure();
      end_phase(Phase::post_filter);
    }
  }
  const bool is_limited = preemption_limit_ && result.is_final() && !result.waits;
  if (std::string why_not = is_limited ? preemption_limit_(cycle.pod) : ""; !why_not.empty()) {
    result = {.why_not = std::move(why_not), .drop_nomination = true};
  }
  result.release = std::move(release);
}

const std::vector<Scored>& SchedulingCycle::score(const CycleState& cycle, const Profile& profile) {
  scored_.clear();
  for (const Enabled<ScorePlugin>& entry : profile.score) {
    scored_.push_back({.scorer = &entry, .scores = entry.plugin->score(cycle, results_.feasible())});
  }
  return scored_;
}

NodeId SchedulingCycle::choose(const CycleState& cycle, const Profile& profile) {
  constexpr std::size_t few_nodes = 256;  // Adding up theirs takes no longer, and gives each that ties the same chance.
  const auto any_of = [&](const NodeSet& best) { return best.nth(cycle.seed % best.count()); };
  if (favoured_) {
    const NodeSet& best = find_best(cycle, profile);
    const NodeSet& favoured = favoured_(cluster_.nodes());
    return any_of(best.intersects(favoured) ? best & favoured : best);
  }
  const NodeSet& feasible = results_.feasible();
  if (feasible.capacity() <= few_nodes || cycle.pod.nominated || cycle.extender_result != nullptr ||
      feasible.after(*feasible.begin()) == *feasible.begin()) {
    return any_of(find_best(cycle, profile));
  }
  if (!NodeSearch::can_bound(score(cycle, profile))) {
    return any_of(select_best(cycle));
  }
  const NodeId node = search_.find(cycle, scored_, feasible);
  end_phase(Phase::score);
  return node;
}

const NodeSet& SchedulingCycle::find_best(const CycleState& cycle, const Profile& profile) {
  const NodeSet& feasible = results_.feasible();
  if (cycle.pod.nominated && feasible.contains(*cycle.pod.nominated)) {
    best_.reset(feasible.capacity());
    best_.insert(*cycle.pod.nominated);
    return best_;
  }
  if (feasible.count() == 1) {
    return feasible;
  }
  score(cycle, profile);
  return select_best(cycle);
}

const NodeSet& SchedulingCycle::select_best(const CycleState& cycle) {
  const NodeSet& feasible = results_.feasible();
  columns_.clear();
  class_columns_.resize(std::max(class_columns_.size(), scored_.size()));
  for (std::size_t position = 0; position < scored_.size(); ++position) {
    const auto& [scorer, scores] = scored_[position];
    std::vector<std::uint8_t>& column = class_columns_[position];
    for (const ScoreClass& one : scores.classes) {
      column.resize(feasible.capacity());
      kernels::fill_where(*one.nodes, one.score, column);
    }
    if (!scores.by_node.empty() || !scores.classes.empty()) {
      columns_.push_back(
          {.scores = scores.classes.empty() ? scores.by_node.data() : column.data(), .weight = scorer->weight});
    }
  }
  if (cycle.extender_result != nullptr) {
    add_rankings(*cycle.extender_result);
  }
  kernels::select_best(columns_, feasible, best_);
  end_phase(Phase::score);
  return best_;
}

void SchedulingCycle::add_rankings(const ExtenderResult& extender_result) {
  constexpr std::int32_t to_percent = 10;
  rankings_.clear();
  for (const ExtenderResult::Ranking& ranking : extender_result.rankings) {
    std::vector<std::uint8_t>& column = rankings_.emplace_back(cluster_.nodes().capacity());
    for (const auto& [name, score] : ranking.scores) {
      if (const auto node = cluster_.nodes().find(name)) {
        column[index(*node)] =
            static_cast<std::uint8_t>(std::clamp<std::int64_t>(score, 0, std::numeric_limits<std::uint8_t>::max()));
      }
    }
    columns_.push_back({.scores = column.data(), .weight = ranking.weight * to_percent});
  }
}

std::optional<NodeId> SchedulingCycle::place(PodId id) {
  const CycleState cycle = begin(id);
  Decision decision;
  if (const Profile* profile = run_filters(cycle, decision); profile != nullptr && !results_.feasible().empty()) {
    assume(cycle, *profile, choose(cycle, *profile), decision);
  }
  return cycle.pod.node;
}

void SchedulingCycle::assume(const CycleState& cycle, const Profile& profile, NodeId node, Decision& decision) {
  Transaction transaction(cluster_.journal());
  decision.frees_nominated_room = cycle.pod.nominated.value_or(node) != node;
  cluster_.place(cycle.id, node);
  const auto refused = [&](std::string_view plugin, const std::optional<std::string>& reason) {
    if (reason) {
      decision = {.pod = cycle.id,
                  .message = fmt::format("refused by {}: {}", plugin, *reason),
                  .refused_by = {plugin},
                  .requeue_on = {cluster_event::wildcard}};
    }
    return reason.has_value();
  };
  for (const Enabled<ReservePlugin>& entry : profile.reserve) {
    if (refused(entry.name, entry.plugin->reserve(cycle, node, cluster_))) {
      return;
    }
  }
  for (const Enabled<PermitPlugin>& entry : profile.permit) {
    if (refused(entry.name, entry.plugin->permit(cycle, node))) {
      return;
    }
  }
  for (const Enabled<PreBindPlugin>& entry : profile.pre_bind) {
    if (std::shared_ptr<PreBindWork> work = entry.plugin->pre_bind(cycle, node)) {
      decision.pre_bind.push_back(std::move(work));
    }
  }
  for (const Enabled<BindPlugin>& entry : profile.bind) {
    if (const auto write = entry.plugin->bind(cycle, node)) {
      decision.writes.push_back(*write);
      transaction.commit();
      end_phase(Phase::reserve);
      return;
    }
  }
  refused("the bind plugins", "none of them takes this pod");
}

void SchedulingCycle::nominate(PodId pod, std::optional<NodeId> node, Decision& decision) {
  const std::optional<NodeId> before = cluster_.pod(pod).nominated;
  decision.frees_nominated_room = decision.frees_nominated_room || (before && before != node);
  cluster_.nominate(pod, node);
  decision.writes.emplace_back(NominatePod{.pod = pod, .node = node});
}

void SchedulingCycle::make_room(const CycleState& cycle, Decision& decision) {
  if (decision.post_filter.release) {
    decision.writes.emplace_back(decision.post_filter.release);
  }
  const std::optional<Preemption>& preemption = decision.post_filter.preemption;
  if (!preemption) {
    if (decision.post_filter.drop_nomination && cycle.pod.nominated) {
      nominate(cycle.id, std::nullopt, decision);
    }
    return;
  }
  nominate(cycle.id, preemption->node, decision);
  // Less important pods that were waiting for room on this node may no longer get it.
  for (const PodId rival : cluster_.nominated_pods().pods_on(preemption->node)) {
    if (cluster_.pod(rival).shape->priority < cycle.shape.priority) {
      nominate(rival, std::nullopt, decision);
    }
  }
  for (const PodId victim : preemption->victims) {
    decision.writes.emplace_back(EvictPod{victim});
  }
  decision.requeue_on |= {cluster_event::pod_left};
}

}  // namespace berth
