#include "serve/binding_cycle.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/text.h"
#include "serve/status_patch.h"

namespace berth {

BindingCycle::BindingCycle(Scheduler& scheduler, SchedulingLoop& loop, LivePods& pods,
                           const std::unique_ptr<Coordinator>& coordinator, const Instant& now)
    : cluster_(scheduler.cluster()),
      scheduler_(scheduler),
      loop_(loop),
      pods_(pods),
      coordinator_(coordinator),
      now_(now) {
  // Preemption by priority alone cannot go in a circle, and is left exactly as kube-scheduler has it.
  if (scheduler.fair_share_policy() != nullptr) {
    scheduler.cycle().limit_preemption([this](const PodRecord& pod) { return limiter_.why_not(*pod.shape, now_); });
  }
}

void BindingCycle::bind(const Decision& decision) {
  pods_.notify_placed(cluster_.pod(decision.pod));
  if (decision.pre_bind.empty()) {
    bind_now(decision.pod);
    return;
  }
  InFlightPod& record = pods_.record(decision.pod);
  record.pre_bind = decision.pre_bind;
  record.is_announced = cluster_.features().has(api::Feature::nomination_while_binding);
  if (record.is_announced) {
    record.pre_bind.push_back(
        std::make_shared<Announcement>(pods_.reference_to(decision.pod), cluster_.nodes().name(decision.node.value())));
  }
  waiting_.insert(decision.pod);
  for (const std::shared_ptr<PreBindWork>& work : std::vector(record.pre_bind)) {
    work->start(*this);
    next_poll_ = std::min(next_poll_, work->deadline());
  }
}

void BindingCycle::advance() {
  if (now_ >= next_poll_) {
    next_poll_ = Instant::max();
    std::ranges::for_each(std::set(waiting_), [this](PodId id) { poll(id); });
  }
}

void BindingCycle::poll(PodId id) {
  std::vector<std::shared_ptr<PreBindWork>>& open = pods_.record(id).pre_bind;
  for (auto work = open.begin(); work != open.end();) {
    const Result<bool> is_done = (*work)->poll(now_);
    if (!is_done) {
      withdraw(id, is_done.error().message);
      return;
    }
    next_poll_ = *is_done ? next_poll_ : std::min(next_poll_, (*work)->deadline());
    work = *is_done ? open.erase(work) : std::next(work);
  }
  if (open.empty()) {
    waiting_.erase(id);
    bind_now(id);
  }
}

void BindingCycle::stop_waiting(PodId id) {
  if (waiting_.erase(id) > 0) {
    for (const std::shared_ptr<PreBindWork>& work : std::exchange(pods_.record(id).pre_bind, {})) {
      work->stop(*this);
    }
  }
}

void BindingCycle::call(std::shared_ptr<ApiCall> call, Ended ended) {
  if (ended) {
    ++awaited_calls_;
    ended = [this, own = std::move(ended)](const ApiCall::Outcome& outcome) {
      --awaited_calls_;
      own(outcome);
    };
  }
  const auto log_failure = [key = call->key](const ApiCall::Outcome& outcome) {
    if (!outcome.failure.empty()) {
      spdlog::warn("cannot write to the {}: {}", key, printable(outcome.failure));
    }
  };
  calls_[++tickets_] = ended ? std::move(ended) : log_failure;
  submit(command::Call{.call = std::move(call), .ticket = tickets_});
}

void BindingCycle::patch_status(const ObjectReference& pod, std::string status, Ended ended) {
  call(std::make_shared<StatusPatch>(pod, status),
       [this, pod, own = std::move(ended)](const ApiCall::Outcome& outcome) {
         const std::optional<PodId> id = pods_.find(pod);
         if (InFlightPod* record = id ? pods_.find_record(*id) : nullptr) {
           record->written_version = outcome.version;
         }
         own ? own(outcome) : void();
       });
}

void BindingCycle::take(const event::CallEnded& ended) {
  if (const auto call = calls_.extract(ended.ticket)) {
    call.mapped()(ended.outcome);
  }
  poll_soon();
}

void BindingCycle::notify(const ClusterEvent& event) {
  loop_.notify(event);
  poll_soon();
}

void BindingCycle::bind_now(PodId id) {
  if (!coordinator_->hands_over(id)) {
    pods_.record(id).ticket = send(binding_of(id));
  }
}

command::Bind BindingCycle::binding_of(PodId id) {
  const NodeId node = cluster_.pod(id).node.value();
  const api::Pod& pod = cluster_.pod(id).object;
  // One that another replica has decided has had no attempt here.
  std::optional<QueuedPodInfo>& queued_info = pods_.record(id).queued_info;
  queued_info = queued_info.value_or(QueuedPodInfo{.attempts = 1, .first_tried = now_, .active = now_, .tried = now_});
  command::Bind binding{.pod = pods_.reference_to(id),
                        .version = std::max(pod.version, pods_.record(id).written_version, api::is_older),
                        .node = cluster_.nodes().name(node),
                        .scheduler_name = pods_.scheduler_name_of(id),
                        .queued_info = *queued_info,
                        .keeps_order = std::ranges::any_of(cluster_.extensions(), [&](const auto& extension) {
                          return extension->orders_bindings(node);
                        })};
  for (std::size_t position = 0; position < scheduler_.extenders().size(); ++position) {
    if (const Extender& extender = scheduler_.extenders()[position];
        !extender.bind.empty() && extender.is_interested_in(pod)) {
      binding.extender = position;
    }
  }
  return binding;
}

std::uint64_t BindingCycle::send(command::Bind bind) {
  if (const std::optional<PodId> id = pods_.find(bind.pod)) {
    doubt_verdict(*id);
  }
  bind.ticket = ++tickets_;
  open_tickets_.insert(open_tickets_.end(), tickets_);
  submit(std::move(bind));
  return tickets_;
}

void BindingCycle::drop_status(PodId id) {
  doubt_verdict(id);
  submit(command::DropStatus{pods_.reference_to(id)});
}

// A condition that waits to be written is dropped, so the next one is written even if it is the same.
void BindingCycle::doubt_verdict(PodId id) {
  constexpr std::uint64_t unlike_any_digest = 2;
  const std::uint64_t stored = cluster_.pod(id).object.status.verdict;
  if (std::uint64_t& verdict = pods_.record(id).verdict; verdict != stored) {
    verdict = stored == 0 ? 0 : unlike_any_digest;
  }
}

void BindingCycle::take(const event::BindEnded& ended) {
  using Outcome = event::BindEnded::Outcome;
  open_tickets_.erase(ended.bind.ticket);
  coordinator_->binding_ended(ended);
  const auto id = ended.outcome == Outcome::bound || ended.outcome == Outcome::overtaken ? std::nullopt
                                                                                         : pods_.find(ended.bind.pod);
  if (!id || !cluster_.pod(*id).object.node_name.empty() || pods_.record(*id).ticket != ended.bind.ticket) {
    return;
  }
  withdraw(*id, ended.outcome == Outcome::refused ? "binding rejected: " + ended.reason : "");
  if (ended.outcome == Outcome::stale && cluster_.pod(*id).object.version != ended.bind.version) {
    pods_.enqueue(*id);  // We have the change already, so there is nothing to wait for.
  }
}

void BindingCycle::unassume(PodId id) {
  stop_waiting(id);
  pods_.notify_leaving(cluster_.pod(id));
  cluster_.unplace(id);
  // A preemptor keeps its claim on the room that was made for it.
  if (const api::Pod& pod = cluster_.pod(id).object; !pod.meta.terminating) {
    cluster_.nominate(id, cluster_.nodes().find(pod.status.nominated_node));
  }
}

void BindingCycle::withdraw(PodId id, std::string failure) {
  const PodRecord& pod = cluster_.pod(id);
  for (const Enabled<PreBindPlugin>& entry : scheduler_.profile_of(pod.object)->pre_bind) {
    entry.plugin->unreserve(pod, *this);
  }
  unassume(id);
  if (std::exchange(pods_.record(id).is_announced, false)) {
    cluster_.nominate(id, std::nullopt);
    patch_status(pods_.reference_to(id), R"({"nominatedNodeName":null})", {});
  }
  coordinator_->pod_withdrawn(id);
  if (pod.object.meta.terminating) {
    return;
  }
  if (!failure.empty()) {
    spdlog::warn("{}: {}", pod.object.meta.key(), printable(failure));
    report_error(id, std::move(failure));
  }
  loop_.queue().back_off(id, scheduler_.rank(id), now_);
}

void BindingCycle::nominate(PodId pod, std::optional<NodeId> node) {
  submit(command::SetStatus{.pod = pods_.reference_to(pod),
                            .change = {.nominated_node = node ? cluster_.nodes().name(*node) : ""}});
}

// The victim counts as terminating from now on, or the preemptor could evict others before the watch reports it.
ClusterWriter::Effect BindingCycle::evict(PodId victim, PodId preemptor) {
  if (waiting_.contains(victim) && cluster_.features().has(api::Feature::unbound_victims_requeued)) {
    withdraw(victim, "");
    return Effect::at_once;
  }
  if (std::exchange(pods_.record(victim).is_being_evicted, true)) {
    return Effect::later;
  }
  submit(command::Evict{.pod = pods_.reference_to(victim),
                        .preemptor = pods_.reference_to(preemptor),
                        .node = cluster_.nodes().name(cluster_.pod(victim).node.value()),
                        .scheduler_name = pods_.scheduler_name_of(preemptor)});
  if (scheduler_.fair_share_policy() != nullptr &&
      limiter_.record(*cluster_.pod(preemptor).shape, *cluster_.pod(victim).shape, now_)) {
    spdlog::warn("{}: its owner's pods preempt and are preempted in a circle; they may not preempt for a while",
                 cluster_.pod(preemptor).object.meta.key());
  }
  pods_.update(victim, cluster_.pod(victim).object);
  return Effect::later;
}

void BindingCycle::take(const event::EvictionFailed& failed) {
  hurries_from_ = now_ + loop_.queue().backoff().initial;  // Or the preemptor would ask again as fast as it is refused.
  if (const auto id = pods_.find(failed.pod); id && std::exchange(pods_.record(*id).is_being_evicted, false)) {
    api::Pod spared = cluster_.pod(*id).object;
    spared.meta.terminating = pods_.record(*id).is_terminating;
    pods_.update(*id, std::move(spared));
  }
  loop_.notify(cluster_event::pod_left);  // So that the preemptor tries again.
}

ClusterWriter::Effect BindingCycle::release(const ClaimRelease& claim) {
  claim.send(*this);
  return Effect::later;
}

// The other pods of a gang get no event unless their verdict is new.
void BindingCycle::report_failure(const Decision& decision, bool had_the_turn) {
  const std::string_view reason = decision.is_error ? "SchedulerError" : "Unschedulable";
  std::string why_not = decision.post_filter.why_not;
  if (const std::optional<Preemption>& found = decision.post_filter.preemption;
      found && cluster_.features().has(api::Feature::preemption_announced)) {
    why_not = fmt::format("found a potential placement for pod on node {}, preempting {} victims",
                          cluster_.nodes().name(found->node), found->victims.size());
  }
  std::string message = why_not.empty() ? decision.message : decision.message + " preemption: " + why_not;
  InFlightPod& record = pods_.record(decision.pod);
  if (had_the_turn || record.verdict != api::verdict_digest(reason, message)) {
    set_condition(decision.pod, reason, std::move(message));
  }
  if (std::exchange(record.owes_nomination, false)) {
    nominate(decision.pod, cluster_.pod(decision.pod).nominated);
  }
}

void BindingCycle::set_condition(PodId id, std::string_view reason, std::string message) {
  submit(PodEvent{.reason = PodEvent::Reason::failed_scheduling,
                  .pod = pods_.reference_to(id),
                  .note = message,
                  .scheduler_name = pods_.scheduler_name_of(id)});
  const std::uint64_t verdict = api::verdict_digest(reason, message);
  if (const std::uint64_t before = std::exchange(pods_.record(id).verdict, verdict); before != verdict) {
    submit(command::SetStatus{
        .pod = pods_.reference_to(id),
        .change = {.condition = NotScheduled{
                       .reason = std::string(reason), .message = std::move(message), .is_transition = before == 0}}});
  }
}

// The next attempt writes the condition and the nomination again, and is brought forward for that.
void BindingCycle::take(const event::StatusFailed& failed) {
  const auto id = pods_.find_waiting(failed.pod);
  if (!id || scheduler_.profile_of(cluster_.pod(*id).object) == nullptr) {
    return;
  }
  pods_.record(*id).verdict = cluster_.pod(*id).object.status.verdict;
  pods_.record(*id).owes_nomination = true;
  loop_.queue().back_off(*id, scheduler_.rank(*id), now_);
}

}  // namespace berth
