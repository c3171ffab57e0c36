#include "scheduler/scheduling_loop.h"

#include "base/overloaded.h"
#include "base/stable_hash.h"

namespace berth {
namespace {

/// All that a queueing hint goes by. A nominated pod is like no other.
std::uint64_t signature_of(const PodRecord& pod, std::span<const std::string_view> refused_by) {
  std::uint64_t signature = stable_hash(pod.shape->serial, pod.nominated ? pod.object.meta.name : "");
  for (const std::string_view plugin : refused_by) {
    signature = stable_hash(signature, plugin);
  }
  return signature;
}

}  // namespace

void SchedulingLoop::forget(PodId pod) {
  queue_.remove(pod);
  refusals_.erase(pod);
}

void SchedulingLoop::notify(const NodeChange& change) {
  queue_.notify(change.event(), [&](PodId unschedulable) {
    const std::vector<std::string_view>* refused_by = find_in(refusals_, unschedulable);
    return refused_by == nullptr || scheduler_.queueing_hint(unschedulable, *refused_by, change);
  });
}

void SchedulingLoop::schedule_next(const Decide& decide, ClusterWriter& writer, Instant now) {
  const PodId pod = (queue_.active() > 0 ? queue_.pop() : queue_.pop_woken()).value();
  std::optional<Decisions> decisions = decide(pod);
  // Where the victims are gone already, the pod keeps its turn, and its nominated node is tried first.
  while (decisions && carry_out(*decisions, writer)) {
    decisions = decide(pod);
  }
  if (!decisions) {
    return;
  }
  for (const Decision& decision : *decisions) {
    if (decision.pod != pod) {
      queue_.take(decision.pod);
    }
    if (decision.is_deferred) {
      writer.defer(decision.pod);
    } else if (!decision.node) {
      writer.report_failure(decision, decision.pod == pod);
      requeue(decision, now);
    }
  }
}

bool SchedulingLoop::carry_out(const Decisions& decisions, ClusterWriter& writer) {
  bool has_made_room = false;
  const auto note = [&](ClusterWriter::Effect effect) { has_made_room |= effect == ClusterWriter::Effect::at_once; };
  for (const Decision& decision : decisions) {
    refusals_.erase(decision.pod);
    for (const Write& write : decision.writes) {
      std::visit(Overloaded{
                     [&](const BindPod&) { writer.bind(decision); },
                     [&](const NominatePod& nomination) { writer.nominate(nomination.pod, nomination.node); },
                     [&](const EvictPod& eviction) { note(writer.evict(eviction.pod, decision.pod)); },
                     [&](const std::shared_ptr<const ClaimRelease>& claim) { note(writer.release(*claim)); },
                 },
                 write);
    }
    if (decision.frees_nominated_room) {
      queue_.notify(cluster_event::pod_left);
    }
  }
  return has_made_room;
}

void SchedulingLoop::requeue(const Decision& decision, Instant now) {
  if (decision.backs_off) {
    queue_.back_off(decision.pod, scheduler_.rank(decision.pod), now);
  } else {
    queue_.add_unschedulable(decision.pod, decision.requeue_on, now,
                             signature_of(scheduler_.cluster().pod(decision.pod), decision.refused_by));
  }
  refusals_[decision.pod] = decision.refused_by;
}

}  // namespace berth
