// How a peer answers the proposals for its nodes, and retracts those of its own that are getting nowhere.

#include <algorithm>

#include "daemon/peers/peering.h"

namespace berth {

void LiveScheduler::Peering::review_later(PodId id) {
  if (const std::string& round = cases_.at(id).round; round.empty()) {
    pods_to_review_.insert(id);
  } else {
    rounds_to_review_.insert(round);
  }
}

void LiveScheduler::Peering::review() {
  std::vector<PodId> pods(pods_to_review_.begin(), pods_to_review_.end());
  pods_to_review_.clear();
  std::erase_if(pods, [&](PodId id) { return !cases_.at(id).round.empty() || !is_idle(id); });
  std::ranges::sort(pods, {}, [&](PodId id) { return live_.scheduler_.rank(id); });
  std::vector<PodId> ours;
  std::ranges::copy_if(pods, std::back_inserter(ours), [&](PodId id) { return needs_vetting(id); });
  const Refusals refusals = vet(ours);
  std::ranges::for_each(pods, [&](PodId id) { review(id, {}, refusals); });

  for (const std::string& round : std::exchange(rounds_to_review_, {})) {
    if (const std::set<PodId>* members = find_in(rounds_, round)) {
      review_round({members->begin(), members->end()});
    }
  }
}

void LiveScheduler::Peering::review_round(std::vector<PodId> members) {
  const Standing standing = standing_of(members);
  std::erase_if(members, [&](PodId id) { return !held_.contains(id); });
  std::ranges::sort(members, {}, [&](PodId id) { return cases_.at(id).stated.value_or(Proposal()).position; });
  const Refusals refusals = standing.is_complete ? vet(members) : Refusals();
  for (const PodId id : members) {
    if (is_idle(id)) {
      review(id, standing, refusals);
    }
  }
}

bool LiveScheduler::Peering::is_idle(PodId id) const {
  const Case& its = cases_.at(id);
  return held_.contains(id) && its.written_at.empty() && !its.intent;
}

// One that reads as accepted is checked too, if not by us: the word may be a user's, or the last holder's.
bool LiveScheduler::Peering::needs_vetting(PodId id) const {
  const Case& its = cases_.at(id);
  return is_idle(id) && its.stated && territory_.may_bind_to(its.stated->node) &&
         (its.stated->stage == Stage::proposed || its.vetted != std::pair(its.stated->round, its.stated->node));
}

// Its members are the pods that are bound by it, open in it, or about to be proposed in it.
LiveScheduler::Peering::Standing LiveScheduler::Peering::standing_of(const std::vector<PodId>& members) const {
  std::size_t of = 0;
  std::size_t stated = 0;
  std::size_t accepted = 0;
  for (const PodId id : members) {
    const Case& its = cases_.at(id);
    if (!held_.contains(id)) {
      return {};
    }
    if (its.stated && its.stated->is_open() && its.stated->round == its.round) {
      of = its.stated->of;
      ++stated;
      accepted += its.stated->stage == Stage::accepted ? 1U : 0U;
    }
  }
  return {.is_complete = stated >= of, .is_agreed = accepted >= of, .is_broken = members.size() < of};
}

void LiveScheduler::Peering::review(PodId id, Standing standing, const Refusals& refusals) {
  Case& its = cases_.at(id);
  const Proposal proposal = its.stated.value_or(Proposal());
  const bool is_lost = standing.is_broken || territory_.partition_of(proposal.node) == nullptr;
  if (is_home_to(id) && (is_lost || has_gone_unanswered(its, proposal, standing))) {
    write(id, its, proposal, Stage::retracted);
  } else if (const std::string* refusal = find_in(refusals, id)) {
    write(id, its, proposal, Stage::refused, *refusal);
  } else if (!standing.is_complete || !territory_.may_bind_to(proposal.node) || !live_.cluster_.pod(id).node) {
    return;
  } else if (proposal.stage == Stage::proposed && !proposal.round.empty()) {
    write(id, its, proposal, Stage::accepted);
  } else if (standing.is_agreed) {
    const Instant now = live_.now_;
    live_.journeys_.try_emplace(id, Journey{.attempts = 1, .first_tried = now, .active = now, .tried = now});
    send(its, live_.binding_of(id));
  }
}

// An accepted proposal is never retracted for being slow: by then another holder may be binding the rest of its gang.
bool LiveScheduler::Peering::has_gone_unanswered(Case& its, const Proposal& proposal, Standing standing) {
  const peers::Duty& partition = *territory_.partition_of(proposal.node);
  if (!standing.is_complete || proposal.stage != Stage::proposed || its.is_last_resort ||
      duties().contains(partition)) {
    its.since = live_.now_;
    return false;
  }
  if (live_.now_ > std::max(its.since, territory_.last_answer(partition)) + settings_.retry_period) {
    territory_.note_silence(partition, live_.now_);
  }
  return territory_.is_avoided(proposal.node);
}

LiveScheduler::Peering::Refusals LiveScheduler::Peering::vet(const std::vector<PodId>& pods) {
  Refusals refusals;
  if (std::ranges::none_of(pods, [&](PodId id) { return needs_vetting(id); })) {
    return refusals;
  }
  ClusterState& cluster = live_.cluster_;
  const Transaction undone(cluster.journal());
  std::vector<std::pair<PodId, NodeId>> lifted;
  for (const PodId id : pods) {
    if (const std::optional<NodeId> node = cluster.pod(id).node) {
      lifted.emplace_back(id, *node);
      cluster.unplace(id);
    }
  }
  for (const auto& [id, node] : lifted) {
    if (needs_vetting(id)) {
      cluster.nominate(id, node);  // So that no node is scored, and room that was made for it is its own.
      if (!live_.scheduler_.prospects(id).feasible.contains(node)) {
        const std::vector<Refusal> all = live_.scheduler_.refusals(id, node);
        refusals[id] = all.empty() ? "the pod cannot be tried" : all.front().reason;
        cluster.nominate(id, std::nullopt);
        continue;
      }
      cases_.at(id).vetted = {cases_.at(id).round, cluster.nodes().name(node)};
    }
    cluster.place(id, node);
  }
  return refusals;
}

}  // namespace berth
