// How a LiveScheduler sets a pod aside for its extenders, while other pods go on being decided.

#include <algorithm>

#include "daemon/live_scheduler.h"

namespace berth {
namespace {

/// A node on which a victim can no longer be found is left out.
std::vector<Preemption> resolve(const ClusterState& cluster, const VictimsByNode& preemptions) {
  std::vector<Preemption> resolved;
  for (const auto& [name, victims] : preemptions) {
    const auto node = cluster.nodes().find(name);
    if (!node) {
      continue;
    }
    Preemption preemption{.node = *node};
    for (const Resident& resident : cluster.residents(*node)) {
      if (std::ranges::count(victims, cluster.pod(resident.pod).object.meta.uid, &PodReference::uid) > 0) {
        preemption.victims.push_back(resident.pod);
      }
    }
    if (preemption.victims.size() == victims.size()) {
      resolved.push_back(std::move(preemption));
    }
  }
  return resolved;
}

}  // namespace

std::vector<std::size_t> LiveScheduler::extenders_of(PodId id) const {
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; position < scheduler_.extenders().size(); ++position) {
    if (scheduler_.extenders()[position].has_opinion_on(cluster_.pod(id).object)) {
      positions.push_back(position);
    }
  }
  return positions;
}

std::optional<LiveScheduler::Attempt> LiveScheduler::schedule_with_extenders(PodId id, Instant now) {
  const std::vector<std::size_t> extenders = extenders_of(id);
  if (!consultation_) {
    std::vector<std::string> nodes = scheduler_.feasible_nodes(id);
    consultation_ = {.pod = reference_to(id), .is_answered = nodes.empty()};
    if (!nodes.empty()) {
      commands_.emplace_back(
          command::Consult{.pod = reference_to(id), .extenders = extenders, .nodes = std::move(nodes)});
    }
  }
  if (find(consultation_->pod) != id) {
    awaiting_extenders_.emplace(scheduler_.rank(id), id);
    return std::nullopt;
  }
  if (!consultation_->is_answered) {
    return std::nullopt;
  }
  Opinion& opinion = consultation_->opinion;
  opinion.vets_preemption = std::ranges::any_of(
      extenders, [&](std::size_t position) { return !scheduler_.extenders()[position].preempt.empty(); });
  if (consultation_->preemptions) {
    opinion.preemptions = resolve(cluster_, *consultation_->preemptions);
  }
  Decision decision = scheduler_.schedule(id, &opinion);
  if (decision.remedy.candidates.empty()) {
    const bool missed_a_change =
        !decision.node && !std::ranges::all_of(scheduler_.feasible_nodes(id),
                                               [&](const std::string& node) { return opinion.nodes.contains(node); });
    consultation_.reset();
    const Attempt attempt = conclude(id, std::move(decision), now);
    if (missed_a_change) {  // The pod was out of the queue, where changes would have woken it.
      queue_.back_off(id, scheduler_.rank(id), now);
    }
    return attempt;
  }
  command::Consult question{.pod = reference_to(id), .extenders = extenders};
  for (const Preemption& candidate : decision.remedy.candidates) {
    std::ranges::transform(candidate.victims,
                           std::back_inserter(question.preemptions[cluster_.nodes().name(candidate.node)]),
                           [&](PodId victim) { return reference_to(victim); });
  }
  commands_.emplace_back(std::move(question));
  consultation_->is_answered = false;
  return std::nullopt;
}

void LiveScheduler::take(news::Consulted answer, Instant now) {
  if (!consultation_) {
    return;
  }
  const auto id = find_waiting(consultation_->pod);
  if (!id) {
    consultation_.reset();
  } else if (!answer.failure.empty()) {
    consultation_.reset();
    report_failure(*id, "SchedulerError", std::move(answer.failure));
    queue_.back_off(*id, scheduler_.rank(*id), now);
  } else {
    if (!answer.preemptions) {
      consultation_->opinion = std::move(answer.opinion);
    }
    consultation_->preemptions = std::move(answer.preemptions);
    consultation_->is_answered = true;
    enqueue(*id);
  }
}

void LiveScheduler::admit_to_extenders() {
  if (consultation_ && consultation_->is_answered && !find_waiting(consultation_->pod)) {
    consultation_.reset();
  }
  // An entry may be for a pod that has since gone or been placed, or whose id is another's now. The rank tells.
  while (!consultation_ && !awaiting_extenders_.empty()) {
    const auto [rank, id] = awaiting_extenders_.extract(awaiting_extenders_.begin()).value();
    if (cluster_.pod(id).shape != nullptr && !cluster_.pod(id).node && scheduler_.rank(id) == rank) {
      enqueue(id);
      return;
    }
  }
}

}  // namespace berth
