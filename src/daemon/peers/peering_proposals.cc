// How a peer makes proposals, and counts every open one as a pod on its node.

#include <algorithm>

#include "base/stable_hash.h"
#include "daemon/peers/peering.h"

namespace berth {
namespace {

/// Two homes often choose the same node at the same moment, which is no reason to back off.
constexpr unsigned setbacks_without_delay = 4;

bool needs_preparing(const Decision& decision) {
  return std::ranges::any_of(decision.writes, [](const Write& write) {
    return std::holds_alternative<AwaitVolumes>(write) || std::holds_alternative<ReserveClaim>(write);
  });
}

}  // namespace

// A pod that needs preparing is proposed even to ourselves: by the time it is ready, its node may have changed hands.
void LiveScheduler::Peering::open_cases(PodId id, const Decision& decision) {
  std::vector<std::pair<PodId, std::string>> placed;
  bool is_direct = true;
  std::uint64_t round = 0;
  const auto add = [&](PodId pod, const Decision& its) {
    if (its.node) {
      const std::string& node = placed.emplace_back(pod, live_.cluster_.nodes().name(*its.node)).second;
      is_direct = is_direct && territory_.may_bind_to(node) && !needs_preparing(its);
      round = stable_hash(round, live_.cluster_.pod(pod).object.version);
    }
  };
  add(id, decision);
  for (const Companion& companion : decision.companions) {
    set_aside_.erase(companion.pod);
    add(companion.pod, companion.decision);
  }
  if (is_direct) {
    return;
  }
  std::ranges::sort(placed, {}, [&](const auto& one) { return live_.cluster_.pod(one.first).assumption; });
  for (std::size_t position = 0; const auto& [pod, node] : placed) {
    const Proposal proposal{.node = node,
                            .round = placed.size() > 1 ? fmt::format("{:016x}", round) : "",
                            .of = placed.size(),
                            .position = position++};
    Case& its = cases_[pod];
    its.intent = proposal;
    its.written_at.clear();
    its.is_last_resort = territory_.is_avoided(node);
    held_.insert(pod);
    file(pod, its, proposal.round);
  }
}

bool LiveScheduler::Peering::propose(PodId id) {
  Case* its = find_in(cases_, id);
  if (its == nullptr || !its->intent) {
    return false;
  }
  write(id, *its, *its->intent, Stage::proposed);
  return true;
}

void LiveScheduler::Peering::take_pod(PodId id, std::string_view annotation) {
  const api::Pod& pod = live_.cluster_.pod(id).object;
  std::optional<Proposal> stated =
      live_.scheduler_.profile_of(pod) != nullptr ? peers::read_proposal(annotation, pod.meta.uid) : std::nullopt;
  const Case* before = find_in(cases_, id);
  if (before != nullptr && before->stated && before->stated->stage == Stage::proposed) {
    const bool is_answered =
        !pod.node_name.empty() || (stated && (stated->stage == Stage::accepted || stated->stage == Stage::refused));
    if (const peers::Duty* partition = territory_.partition_of(before->stated->node);
        partition != nullptr && is_answered) {
      territory_.note_answer(*partition, live_.now_);
    }
  }
  if (!pod.node_name.empty()) {
    if (held_.contains(id) && !territory_.may_bind_to(pod.node_name)) {
      live_.journeys_.erase(id);  // The peer that has bound it tells of its start.
    }
    forget(id);
    if (stated && stated->stage == Stage::accepted && !stated->round.empty()) {
      file(id, cases_[id] = {.stated = stated}, stated->round);
    }
  } else if (stated || before != nullptr) {
    Case& its = cases_[id];
    its.since = its.stated == stated ? its.since : live_.now_;
    its.stated = std::move(stated);
    follow(id, its);
    review_later(id);
  }
}

void LiveScheduler::Peering::forget(PodId id) {
  close(id);
  cases_.erase(id);
  set_aside_.erase(id);
  far_reaching_.erase(id);
  pods_to_review_.erase(id);
}

void LiveScheduler::Peering::close(PodId id) {
  may_lines_move_ = held_.erase(id) > 0 || may_lines_move_;
  if (Case* its = find_in(cases_, id)) {
    its->vetted = {};
    file(id, *its, "");
  }
}

void LiveScheduler::Peering::note_withdrawn(PodId id) {
  if (Case* its = find_in(cases_, id)) {
    its->intent.reset();
  }
  close(id);
}

void LiveScheduler::Peering::note_ended(const news::BindEnded& ended) {
  open_tickets_.erase(ended.bind.ticket);
  const std::optional<PodId> id = live_.find(ended.bind.pod);
  Case* its = id ? find_in(cases_, *id) : nullptr;
  if (!id || its == nullptr || its->ticket != ended.bind.ticket || its->written_at.empty() ||
      ended.outcome != news::BindEnded::Outcome::refused) {
    return;
  }
  its->written_at.clear();
  its->intent.reset();
  if (!its->stated || !its->stated->is_open()) {
    release(*id, "cannot propose a node: " + ended.reason);
  } else if (ended.bind.proposal.empty() && territory_.may_bind_to(ended.bind.node)) {
    write(*id, *its, *its->stated, Stage::refused, "binding rejected: " + ended.reason);
  }  // Any other write is made again at the next tick.
}

void LiveScheduler::Peering::follow(PodId id, Case& its) {
  const api::Pod& pod = live_.cluster_.pod(id).object;
  if (!its.written_at.empty()) {
    if (its.written_at == pod.version) {
      return;
    }
    its.written_at.clear();
    its.intent.reset();
  }
  // An eviction of ours may yet fail.
  const Doings& doings = live_.doings_[index(id)];
  const bool is_terminating = doings.evicting ? doings.is_terminating : pod.meta.terminating;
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

void LiveScheduler::Peering::hold(PodId id, Case& its, const Proposal& proposal) {
  const PodRecord& pod = live_.cluster_.pod(id);
  const std::optional<NodeId> node = live_.cluster_.nodes().find(proposal.node);
  if (its.is_preparing() || (pod.node && pod.node != node)) {
    its.intent.reset();
    live_.unassume(id);
  }
  if (held_.insert(id).second) {
    live_.refusals_.erase(id);
    live_.doings_[index(id)].ticket = 0;  // A binding of ours names an older version, and cannot land.
  }
  if (node && !pod.node) {
    set_aside_.erase(id);
    live_.queue_.take(id);
    if (pod.nominated.value_or(*node) != *node) {
      live_.queue_.notify(Changes::pod_left);
    }
    live_.cluster_.place(id, *node);
    live_.notify(Changes::pod_placed, pod);
  }
  file(id, its, proposal.round);
}

void LiveScheduler::Peering::release(PodId id, std::string failure) {
  const bool is_at_once = failure.empty();
  if (is_home_to(id)) {
    live_.withdraw(id, std::move(failure), live_.now_);
  } else {
    live_.unassume(id);
    close(id);
  }
  if (is_at_once) {
    live_.enqueue(id);
  }
}

void LiveScheduler::Peering::file(PodId id, Case& its, const std::string& round) {
  if (its.round == round) {
    return;
  }
  if (const auto before = rounds_.find(std::exchange(its.round, round)); before != rounds_.end()) {
    rounds_to_review_.insert(before->first);
    before->second.erase(id);
    if (before->second.empty()) {
      rounds_.erase(before);
    }
  }
  if (!round.empty()) {
    rounds_[round].insert(id);
    rounds_to_review_.insert(round);
  }
}

void LiveScheduler::Peering::write(PodId id, Case& its, Proposal proposal, Stage stage, std::string reason) {
  const api::Pod& pod = live_.cluster_.pod(id).object;
  proposal.stage = stage;
  proposal.reason = std::move(reason);
  send(its, {.pod = live_.reference_to(id),
             .version = pod.version,
             .node = proposal.node,
             .scheduler_name = live_.scheduler_name_of(id),
             .proposal = peers::write_proposal(proposal, pod.meta.uid),
             .stage = stage});
  its.intent = std::move(proposal);
}

void LiveScheduler::Peering::send(Case& its, command::Bind bind) {
  its.written_at = bind.version;
  its.ticket = live_.send(std::move(bind));
}

}  // namespace berth
