#include "engine/scheduler.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/stable_hash.h"
#include "base/text.h"

namespace berth {

Scheduler::Scheduler(ClusterState& cluster, std::vector<Profile> profiles, std::uint64_t seed,
                     std::vector<Extender> extenders)
    : cluster_(cluster),
      profiles_(std::move(profiles)),
      seed_(seed),
      extenders_(std::move(extenders)),
      has_gangs_(std::ranges::any_of(profiles_, [](const Profile& profile) { return !profile.grouper.empty(); })) {
  invariant(!profiles_.empty() && profiles_.front().queue_sort.size() == 1, "there is a profile with a queue sort");
}

const Profile* Scheduler::profile_of(const api::Pod& pod) const {
  const auto found = std::ranges::find(profiles_, pod.spec->handling->scheduler_name, &Profile::scheduler_name);
  return found == profiles_.end() ? nullptr : &*found;
}

std::optional<std::string> Scheduler::hold(const api::Pod& pod) const {
  const api::Handling& handling = *pod.spec->handling;
  const Profile* profile = profile_of(pod);
  if (profile == nullptr) {
    std::vector<std::string_view> served;
    std::ranges::transform(profiles_, std::back_inserter(served), &Profile::scheduler_name);
    return fmt::format("no profile serves schedulerName \"{}\"; the profiles are: {}", handling.scheduler_name,
                       fmt::join(served, ", "));
  }
  for (const Enabled<PreEnqueue>& entry : profile->pre_enqueue) {
    if (auto reason = entry.plugin->hold(pod)) {
      return reason;
    }
  }
  // Not a plugin, so that no configuration can have a pod placed by ignoring what it needs.
  if (!handling.unsupported_needs.empty()) {
    return fmt::format("needs {}, which berth does not support yet", fmt::join(handling.unsupported_needs, " and "));
  }
  for (const Need& need : profile->unmet_needs) {
    if (need.is_in(*pod.spec)) {
      return fmt::format("{} needs the {} plugin, which the profile {} does not enable", need.name, need.plugin,
                         profile->scheduler_name);
    }
  }
  return std::nullopt;
}

std::optional<Awaited> Scheduler::awaited(const api::Pod& pod) const {
  std::optional<Awaited> found;
  if (const Profile* profile = profile_of(pod)) {
    for (const Enabled<PreEnqueue>& entry : profile->pre_enqueue) {
      found = found ? found : entry.plugin->awaited(cluster_, pod);
    }
  }
  return found;
}

Sharing Scheduler::sharing() {
  if (profiles_.front().arbiter.empty()) {
    return {};
  }
  Arbiter* arbiter = profiles_.front().arbiter.front().plugin;
  return {.lane = [this, arbiter](PodId id) { return arbiter->lane(cluster_.pod(id)); },
          .weight = [this, arbiter](PodId id) { return arbiter->weight(cluster_, *cluster_.pod(id).tenant); },
          .on_turn = [this, arbiter] { arbiter->note_turn(cluster_); }};
}

std::optional<double> Scheduler::weight_of(const Tenant& tenant) const {
  const std::vector<Enabled<Arbiter>>& arbiter = profiles_.front().arbiter;
  return arbiter.empty() ? std::nullopt : std::optional(arbiter.front().plugin->weight(cluster_, tenant));
}

Rank Scheduler::rank(PodId id) const { return profiles_.front().queue_sort.front().plugin->rank(cluster_.pod(id)); }

bool Scheduler::queueing_hint(PodId id, std::span<const std::string_view> refused_by, const ClusterEvent& event) const {
  const PodRecord& pod = cluster_.pod(id);
  // What made preemption fail is not among the refusals, so any pod's leaving may let it succeed.
  const bool may_preempt =
      event.change == Changes::pod_left &&
      (cluster_.lowest_priorities()[index(event.node)] < pod.shape->priority || pod.tenant->has_quota());
  if (refused_by.empty() || may_preempt || pod.nominated == event.node) {
    return true;
  }
  const std::vector<Enabled<Filter>>& filters = profile_of(pod.object)->filter;
  return std::ranges::any_of(refused_by, [&](std::string_view plugin) {
    const auto filter = std::ranges::find(filters, plugin, &Enabled<Filter>::name);
    return filter == filters.end() || filter->plugin->queueing_hint(cluster_, *pod.shape, event);
  });
}

Cycle Scheduler::begin(PodId id, const Opinion* opinion) const {
  const PodRecord& pod = cluster_.pod(id);
  invariant(pod.shape != nullptr && !pod.node, "the pod to schedule exists and is not placed");
  const api::Meta& meta = pod.object.meta;
  return {.cluster = cluster_,
          .id = id,
          .pod = pod,
          .shape = *pod.shape,
          .seed = stable_hash(stable_hash(seed_, meta.namespace_name), meta.name),
          .opinion = opinion,
          .has_gangs = has_gangs_};
}

const Profile* Scheduler::sift(const Cycle& cycle, Decision& decision, Sieve::Extent extent) {
  if (auto reason = hold(cycle.pod.object)) {
    decision.message = std::move(*reason);
    return nullptr;
  }
  for (const Extender& extender : extenders_) {
    if (cycle.opinion == nullptr && !extender.ignorable && extender.has_opinion_on(cycle.pod.object)) {
      decision.message = "needs the word of an extender, which only berth serve asks, and only about a pod in no gang";
      return nullptr;
    }
  }
  if (cluster_.nodes().size() == 0) {
    decision.message = "no nodes available to schedule pods";
    decision.helped_by = Changes::node;
    return nullptr;
  }
  const Profile& profile = *profile_of(cycle.pod.object);
  sieve_.run(cycle, profile, extent);
  end_phase(Phase::filter);
  return &profile;
}

const Profile* Scheduler::judge(const Cycle& cycle, Decision& decision, Remedies remedies, Sieve::Extent extent) {
  const Profile* profile = sift(cycle, decision, extent);
  if (profile == nullptr) {
    return nullptr;
  }
  if (!sieve_.feasible().empty()) {
    decision.node = choose(cycle, *profile);
    return profile;
  }
  sieve_.diagnose();
  decision.message = sieve_.message();
  decision.is_error = sieve_.is_aborted();
  decision.refused_by = sieve_.refused_by();
  decision.helped_by = sieve_.helped_by();
  // After a pre-filter's refusal, kube-scheduler's first post-filter fails, unless that was its own pre-filter.
  const bool goes_on = sieve_.veto().empty() || (!decision.is_error && !profile->post_filter.empty() &&
                                                 profile->post_filter.front().name == sieve_.veto_plugin());
  for (const Enabled<PostFilter>& entry : profile->post_filter) {
    if (remedies == Remedies::sought && !decision.remedy.is_final() && goes_on) {
      std::string freed = std::move(decision.remedy.freed_claim);
      decision.remedy = entry.plugin->remedy(cycle, sieve_);
      if (!freed.empty()) {
        decision.remedy.freed_claim = std::move(freed);
      }
      end_phase(Phase::post_filter);
    }
  }
  apply_preemption_limit(cycle.pod, decision.remedy);
  return profile;
}

void Scheduler::apply_preemption_limit(const PodRecord& pod, Remedy& remedy) const {
  if (!preemption_limit_ || !remedy.is_final() || remedy.waits) {
    return;
  }
  if (std::string why_not = preemption_limit_(pod); !why_not.empty()) {
    remedy = {.why_not = std::move(why_not), .drop_nomination = true, .freed_claim = std::move(remedy.freed_claim)};
  }
}

void Scheduler::score(const Cycle& cycle, const Profile& profile) {
  scored_.clear();
  for (const Enabled<Scorer>& entry : profile.score) {
    scored_.push_back({.scorer = &entry, .scores = entry.plugin->score(cycle, sieve_.feasible())});
  }
}

NodeId Scheduler::choose(const Cycle& cycle, const Profile& profile) {
  find_best(cycle, profile);
  return best_.nth(cycle.seed % best_.count());
}

void Scheduler::find_best(const Cycle& cycle, const Profile& profile) {
  const NodeSet& feasible = sieve_.feasible();
  if (cycle.pod.nominated && feasible.contains(*cycle.pod.nominated)) {
    best_.reset(feasible.capacity());
    best_.insert(*cycle.pod.nominated);
    return;
  }
  if (feasible.count() == 1) {
    best_ = feasible;
    return;
  }
  score(cycle, profile);
  columns_.clear();
  for (const auto& [scorer, scores] : scored_) {
    if (!scores.by_node.empty()) {
      columns_.push_back({.scores = scores.by_node.data(), .weight = scorer->weight});
    }
  }
  if (cycle.opinion != nullptr) {
    add_rankings(*cycle.opinion);
  }
  kernels::select_best(columns_, feasible, best_);
  end_phase(Phase::score);
}

void Scheduler::add_rankings(const Opinion& opinion) {
  constexpr std::int32_t to_percent = 10;
  rankings_.clear();
  for (const Opinion::Ranking& ranking : opinion.rankings) {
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

std::vector<std::string> Scheduler::feasible_nodes(PodId id) {
  const Cycle cycle = begin(id);
  std::vector<std::string> names;
  if (!hold(cycle.pod.object)) {
    sieve_.run(cycle, *profile_of(cycle.pod.object));
    for (const NodeId node : sieve_.feasible()) {
      names.push_back(cluster_.nodes().name(node));
    }
  }
  return names;
}

Decision Scheduler::decide(PodId id, const Opinion* opinion) {
  if (const std::optional<Gang> gang = gang_of(id)) {
    if (std::optional<Decision> refusal = gang_refusal(id, *gang)) {
      return std::move(*refusal);
    }
  }
  Decision decision;
  judge(begin(id, opinion), decision);
  return decision;
}

Decision Scheduler::schedule(PodId id, const Opinion* opinion) {
  if (const std::optional<Gang> gang = gang_of(id)) {
    return schedule_gang(id, *gang);
  }
  const Cycle cycle = begin(id, opinion);
  Decision decision;
  const Profile* profile = judge(cycle, decision, Remedies::sought, Sieve::Extent::decision);
  if (decision.node) {
    assume(cycle, *profile, *decision.node, decision);
  } else {
    make_room(cycle, decision);
  }
  return decision;
}

std::optional<NodeId> Scheduler::place(PodId id) {
  const std::optional<Gang> gang = gang_of(id);
  if (!gang) {
    return place_alone(id);
  }
  Transaction kept_if_started(cluster_.journal());
  const Decision decision = schedule_gang(id, *gang, Remedies::none);
  if (decision.node || decision.is_deferred) {
    kept_if_started.commit();
  }
  return decision.is_deferred ? place_alone(id) : decision.node;
}

std::optional<NodeId> Scheduler::place_alone(PodId id) {
  const Cycle cycle = begin(id);
  Decision decision;
  if (const Profile* profile = sift(cycle, decision); profile != nullptr && !sieve_.feasible().empty()) {
    assume(cycle, *profile, choose(cycle, *profile), decision);
  }
  return cycle.pod.node;
}

bool Scheduler::fits(PodId id) {
  Decision unused;
  return sift(begin(id), unused) != nullptr && !sieve_.feasible().empty();
}

Prospects Scheduler::prospects(PodId id) {
  const Cycle cycle = begin(id);
  Decision unused;
  const Profile* profile = sift(cycle, unused);
  if (profile == nullptr || sieve_.feasible().empty()) {
    const NodeSet none(cluster_.nodes().capacity());
    return {.feasible = none, .best = none};
  }
  find_best(cycle, *profile);
  return {.feasible = sieve_.feasible(), .best = best_};
}

std::vector<Dependence> Scheduler::dependences(PodId id) {
  const Cycle cycle = begin(id);
  std::vector<Dependence> all;
  if (!hold(cycle.pod.object)) {
    for (const Enabled<Filter>& entry : profile_of(cycle.pod.object)->filter) {
      entry.plugin->depends_on(cycle, all);
    }
  }
  return all;
}

void Scheduler::assume(const Cycle& cycle, const Profile& profile, NodeId node, Decision& decision) {
  Transaction transaction(cluster_.journal());
  decision.frees_nominated_room = cycle.pod.nominated.value_or(node) != node;
  cluster_.place(cycle.id, node);
  const auto refused = [&](std::string_view plugin, const std::optional<std::string>& reason) {
    if (reason) {
      decision = {.message = fmt::format("refused by {}: {}", plugin, *reason),
                  .refused_by = {plugin},
                  .helped_by = Changes::any};
    }
    return reason.has_value();
  };
  for (const Enabled<Reserver>& entry : profile.reserve) {
    if (refused(entry.name, entry.plugin->reserve(cycle, node, cluster_))) {
      return;
    }
  }
  for (const Enabled<Permitter>& entry : profile.permit) {
    if (refused(entry.name, entry.plugin->permit(cycle, node))) {
      return;
    }
  }
  for (const Enabled<PreBinder>& entry : profile.pre_bind) {
    entry.plugin->pre_bind(cycle, node, decision.writes);
  }
  for (const Enabled<Binder>& entry : profile.bind) {
    if (const auto write = entry.plugin->bind(cycle, node)) {
      decision.writes.push_back(*write);
      transaction.commit();
      end_phase(Phase::reserve);
      return;
    }
  }
  refused("the bind plugins", "none of them takes this pod");
}

void Scheduler::nominate(PodId pod, std::optional<NodeId> node, Decision& decision) {
  const std::optional<NodeId> before = cluster_.pod(pod).nominated;
  decision.frees_nominated_room = decision.frees_nominated_room || (before && before != node);
  cluster_.nominate(pod, node);
  decision.writes.emplace_back(NominatePod{.pod = pod, .node = node});
}

void Scheduler::make_room(const Cycle& cycle, Decision& decision) {
  if (!decision.remedy.freed_claim.empty()) {
    decision.writes.emplace_back(FreeClaim{decision.remedy.freed_claim});
  }
  const std::optional<Preemption>& preemption = decision.remedy.preemption;
  if (!preemption) {
    if (decision.remedy.drop_nomination && cycle.pod.nominated) {
      nominate(cycle.id, std::nullopt, decision);
    }
    return;
  }
  nominate(cycle.id, preemption->node, decision);
  // Less important pods that were waiting for room on this node may no longer get it.
  for (const PodId rival : cluster_.nominees().pods_on(preemption->node)) {
    if (cluster_.pod(rival).shape->priority < cycle.shape.priority) {
      nominate(rival, std::nullopt, decision);
    }
  }
  for (const PodId victim : preemption->victims) {
    decision.writes.emplace_back(EvictPod{victim});
  }
  decision.helped_by = decision.helped_by | Changes::pod_left;
}

}  // namespace berth
