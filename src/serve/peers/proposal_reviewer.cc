#include "serve/peers/proposal_reviewer.h"

#include <algorithm>

#include "scheduler/explainer.h"
#include "serve/binding_cycle.h"

namespace berth::peers {

void ProposalReviewer::review() {
  std::vector<PodId> pods(proposals_.unreviewed.pods.begin(), proposals_.unreviewed.pods.end());
  proposals_.unreviewed.pods.clear();
  std::erase_if(pods, [&](PodId id) { return !proposals_.case_of(id).round.empty() || !is_idle(id); });
  std::ranges::sort(pods, {}, [&](PodId id) { return live_.scheduler.rank(id); });
  std::vector<PodId> ours;
  std::ranges::copy_if(pods, std::back_inserter(ours), [&](PodId id) { return needs_vetting(id); });
  const Refusals refusals = vet(ours);
  std::ranges::for_each(pods, [&](PodId id) { review(id, {}, refusals); });

  for (const std::string& round : std::exchange(proposals_.unreviewed.rounds, {})) {
    if (const std::set<PodId>* members = proposals_.members_of(round)) {
      review_round({members->begin(), members->end()});
    }
  }
}

void ProposalReviewer::review_round(std::vector<PodId> members) {
  const RoundStatus standing = standing_of(members);
  std::erase_if(members, [&](PodId id) { return !proposals_.held().contains(id); });
  std::ranges::sort(members, {}, [&](PodId id) { return proposals_.case_of(id).stated.value_or(Proposal()).position; });
  const Refusals refusals = standing.is_complete ? vet(members) : Refusals();
  for (const PodId id : members) {
    if (is_idle(id)) {
      review(id, standing, refusals);
    }
  }
}

bool ProposalReviewer::is_idle(PodId id) const {
  const Case& its = proposals_.case_of(id);
  return proposals_.held().contains(id) && its.written_at.empty() && !its.intent;
}

// One that reads as accepted is checked too, if not by us: the word may be a user's, or the last holder's.
bool ProposalReviewer::needs_vetting(PodId id) const {
  const Case& its = proposals_.case_of(id);
  return is_idle(id) && its.stated && partition_map_.may_bind_to(its.stated->node) &&
         (its.stated->stage == Stage::proposed || its.vetted != std::pair(its.stated->round, its.stated->node));
}

// Its members are the pods that are bound by it, open in it, or about to be proposed in it.
ProposalReviewer::RoundStatus ProposalReviewer::standing_of(const std::vector<PodId>& members) const {
  std::size_t of = 0;
  std::size_t stated = 0;
  std::size_t accepted = 0;
  for (const PodId id : members) {
    const Case& its = proposals_.case_of(id);
    if (!proposals_.held().contains(id)) {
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

void ProposalReviewer::review(PodId id, RoundStatus standing, const Refusals& refusals) {
  Case& its = proposals_.case_of(id);
  const Proposal proposal = its.stated.value_or(Proposal());
  const bool is_lost = standing.is_broken || partition_map_.partition_of(proposal.node) == nullptr;
  if (proposals_.is_shard_to(id) && (is_lost || has_gone_unanswered(its, proposal, standing))) {
    proposals_.write(id, its, proposal, Stage::retracted);
  } else if (const std::string* refusal = find_in(refusals, id)) {
    proposals_.write(id, its, proposal, Stage::refused, *refusal);
  } else if (!standing.is_complete || !partition_map_.may_bind_to(proposal.node) || !live_.cluster.pod(id).node) {
    return;
  } else if (proposal.stage == Stage::proposed && !proposal.round.empty()) {
    proposals_.write(id, its, proposal, Stage::accepted);
  } else if (standing.is_agreed) {
    proposals_.send(its, live_.binding.binding_of(id));
  }
}

// An accepted proposal is never retracted for being slow: by then another holder may be binding the rest of its gang.
bool ProposalReviewer::has_gone_unanswered(Case& its, const Proposal& proposal, RoundStatus standing) {
  const ShardLease& partition = *partition_map_.partition_of(proposal.node);
  if (!standing.is_complete || proposal.stage != Stage::proposed || its.is_last_resort ||
      partition_map_.shard_leases().contains(partition)) {
    its.since = live_.now;
    return false;
  }
  if (live_.now > std::max(its.since, partition_map_.last_answer(partition)) + retry_period_) {
    partition_map_.note_silence(partition, live_.now);
  }
  return partition_map_.is_avoided(proposal.node);
}

ProposalReviewer::Refusals ProposalReviewer::vet(const std::vector<PodId>& pods) {
  Refusals refusals;
  if (std::ranges::none_of(pods, [&](PodId id) { return needs_vetting(id); })) {
    return refusals;
  }
  ClusterState& cluster = live_.cluster;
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
      if (!live_.scheduler.prospects(id).feasible.contains(node)) {
        const std::vector<Refusal> all = Explainer(live_.scheduler).refusals(id, node);
        refusals[id] = all.empty() ? "the pod cannot be tried" : all.front().reason;
        cluster.nominate(id, std::nullopt);
        continue;
      }
      proposals_.case_of(id).vetted = {proposals_.case_of(id).round, cluster.nodes().name(node)};
    }
    cluster.place(id, node);
  }
  return refusals;
}

}  // namespace berth::peers
