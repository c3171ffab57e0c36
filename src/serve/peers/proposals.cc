#include "serve/peers/proposals.h"

#include <algorithm>

#include "base/stable_hash.h"
#include "serve/binding_cycle.h"

namespace berth::peers {
namespace {

/// Two namespace shards often choose the same node at the same moment, which is no reason to back off.
constexpr unsigned setbacks_without_delay = 4;

}  // namespace

// A pod that needs preparing is proposed even to ourselves: by the time it is ready, its node may have changed hands.
void Proposals::open_cases(const Decisions& decisions) {
  std::vector<std::pair<PodId, std::string>> placed;
  bool is_direct = true;
  std::uint64_t round = 0;
  for (const Decision& decision : decisions) {
    set_aside_.erase(decision.pod);
    if (decision.node) {
      const std::string& node = placed.emplace_back(decision.pod, live_.cluster.nodes().name(*decision.node)).second;
      is_direct = is_direct && partition_map_.may_bind_to(node) && decision.pre_bind.empty();
      round = stable_hash(round, live_.cluster.pod(decision.pod).object.version);
    }
  }
  if (is_direct) {
    return;
  }
  std::ranges::sort(placed, {}, [&](const auto& one) { return live_.cluster.pod(one.first).assumption; });
  for (std::size_t position = 0; const auto& [pod, node] : placed) {
    const Proposal proposal{.node = node,
                            .round = placed.size() > 1 ? fmt::format("{:016x}", round) : "",
                            .of = placed.size(),
                            .position = position++};
    Case& its = cases_[pod];
    its.intent = proposal;
    its.written_at.clear();
    its.is_last_resort = partition_map_.is_avoided(node);
    held_.insert(pod);
    file(pod, its, proposal.round);
  }
}

bool Proposals::propose(PodId id) {
  Case* its = find_in(cases_, id);
  if (its == nullptr || !its->intent) {
    return false;
  }
  write(id, *its, *its->intent, Stage::proposed);
  return true;
}

void Proposals::take_pod(PodId id, std::string_view annotation) {
  const api::Pod& pod = live_.cluster.pod(id).object;
  std::optional<Proposal> stated =
      live_.scheduler.profile_of(pod) != nullptr ? read_proposal(annotation, pod.meta.uid) : std::nullopt;
  const Case* before = find_in(cases_, id);
  if (before != nullptr && before->stated && before->stated->stage == Stage::proposed) {
    const bool is_answered =
        !pod.node_name.empty() || (stated && (stated->stage == Stage::accepted || stated->stage == Stage::refused));
    if (const ShardLease* partition = partition_map_.partition_of(before->stated->node);
        partition != nullptr && is_answered) {
      partition_map_.note_answer(*partition, live_.now);
    }
  }
  if (!pod.node_name.empty()) {
    if (held_.contains(id) && !partition_map_.may_bind_to(pod.node_name)) {
      live_.pods.record(id).queued_info.reset();  // The peer that has bound it tells of its start.
    }
    forget(id);
    if (stated && stated->stage == Stage::accepted && !stated->round.empty()) {
      file(id, cases_[id] = {.stated = stated}, stated->round);
    }
  } else if (stated || before != nullptr) {
    Case& its = cases_[id];
    its.since = its.stated == stated ? its.since : live_.now;
    its.stated = std::move(stated);
    follow(id, its);
    review_later(id);
  }
}

void Proposals::forget(PodId id) {
  close(id);
  cases_.erase(id);
  set_aside_.erase(id);
  unreviewed.pods.erase(id);
}

void Proposals::close(PodId id) {
  has_let_go = held_.erase(id) > 0 || has_let_go;
  if (Case* its = find_in(cases_, id)) {
    its->vetted = {};
    file(id, *its, "");
  }
}

void Proposals::note_withdrawn(PodId id) {
  if (Case* its = find_in(cases_, id)) {
    its->intent.reset();
  }
  close(id);
}

void Proposals::note_ended(const event::BindEnded& ended) {
  const std::optional<PodId> id = live_.pods.find(ended.bind.pod);
  Case* its = id ? find_in(cases_, *id) : nullptr;
  if (!id || its == nullptr || its->ticket != ended.bind.ticket || its->written_at.empty() ||
      ended.outcome != event::BindEnded::Outcome::refused) {
    return;
  }
  its->written_at.clear();
  its->intent.reset();
  if (!its->stated || !its->stated->is_open()) {
    release(*id, "cannot propose a node: " + ended.reason);
  } else if (ended.bind.proposal.empty() && partition_map_.may_bind_to(ended.bind.node)) {
    write(*id, *its, *its->stated, Stage::refused, "binding rejected: " + ended.reason);
  }  // Any other write is made again at the next tick.
}

void Proposals::follow(PodId id, Case& its) {
  const api::Pod& pod = live_.cluster.pod(id).object;
  if (!its.written_at.empty()) {
    if (!api::is_older(its.written_at, pod.version)) {
      return;
    }
    its.written_at.clear();
    its.intent.reset();
  }
  // An eviction of ours may yet fail.
  const InFlightPod* record = live_.pods.find_record(id);
  const bool is_terminating =
      record != nullptr && record->is_being_evicted ? record->is_terminating : pod.meta.terminating;
  if (its.stated && its.stated->is_open() && !is_terminating) {
    hold(id, its, *its.stated);
  } else if (held_.contains(id) && !its.is_preparing()) {
    const Proposal ended = its.stated.value_or(Proposal());
    // The rest of a gang backs off with the one that was refused, or each of them would have it tried again.
    const bool is_setback = ended.stage == Stage::refused || (ended.stage == Stage::retracted && !ended.round.empty());
    const std::string cause = ended.stage == Stage::refused
                                  ? fmt::format("the peer for {} refused: {}", ended.node, ended.reason)
                                  : "another pod of its gang was not accepted";
    release(id, is_setback && ++its.setbacks > setbacks_without_delay ? cause : "");
  }
}

void Proposals::hold(PodId id, Case& its, const Proposal& proposal) {
  const PodRecord& pod = live_.cluster.pod(id);
  const std::optional<NodeId> node = live_.cluster.nodes().find(proposal.node);
  if (its.is_preparing() || (pod.node && pod.node != node)) {
    its.intent.reset();
    live_.binding.unassume(id);
  }
  if (held_.insert(id).second) {
    live_.loop.forget_refusal(id);
    live_.pods.record(id).ticket = 0;  // A binding of ours names an older version, and cannot land.
  }
  if (node && !pod.node) {
    set_aside_.erase(id);
    live_.loop.queue().take(id);
    if (pod.nominated.value_or(*node) != *node) {
      live_.loop.notify(cluster_event::pod_left);
    }
    live_.cluster.place(id, *node);
    live_.pods.notify_placed(pod);
  }
  file(id, its, proposal.round);
}

void Proposals::release(PodId id, std::string failure) {
  const bool is_at_once = failure.empty();
  if (is_shard_to(id)) {
    live_.binding.withdraw(id, std::move(failure));
  } else {
    live_.binding.unassume(id);
    close(id);
  }
  if (is_at_once) {
    live_.pods.enqueue(id);
  }
}

void Proposals::file(PodId id, Case& its, const std::string& round) {
  if (its.round == round) {
    return;
  }
  if (const auto before = rounds_.find(std::exchange(its.round, round)); before != rounds_.end()) {
    unreviewed.rounds.insert(before->first);
    before->second.erase(id);
    if (before->second.empty()) {
      rounds_.erase(before);
    }
  }
  if (!round.empty()) {
    rounds_[round].insert(id);
    unreviewed.rounds.insert(round);
  }
}

void Proposals::write(PodId id, Case& its, Proposal proposal, Stage stage, std::string reason) {
  const api::Pod& pod = live_.cluster.pod(id).object;
  proposal.stage = stage;
  proposal.reason = std::move(reason);
  const InFlightPod* record = live_.pods.find_record(id);
  send(its, {.pod = live_.pods.reference_to(id),
             .version = record != nullptr ? std::max(pod.version, record->written_version, api::is_older) : pod.version,
             .node = proposal.node,
             .scheduler_name = live_.pods.scheduler_name_of(id),
             .proposal = write_proposal(proposal, pod.meta.uid),
             .stage = stage});
  its.intent = std::move(proposal);
}

void Proposals::send(Case& its, command::Bind bind) {
  its.written_at = bind.version;
  its.ticket = live_.binding.send(std::move(bind));
}

void Proposals::review_later(PodId id) {
  if (const std::string& round = cases_.at(id).round; round.empty()) {
    unreviewed.pods.insert(id);
  } else {
    unreviewed.rounds.insert(round);
  }
}

}  // namespace berth::peers
