#include "serve/leader/leader.h"

#include <algorithm>

#include "serve/binding_cycle.h"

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
    for (const PodInfo& pod_info : cluster.pod_infos(*node)) {
      if (std::ranges::count(victims, cluster.pod(pod_info.pod).object.meta.uid, &ObjectReference::uid) > 0) {
        preemption.victims.push_back(pod_info.pod);
      }
    }
    if (preemption.victims.size() == victims.size()) {
      resolved.push_back(std::move(preemption));
    }
  }
  return resolved;
}

}  // namespace

std::vector<std::size_t> Leader::extenders_of(PodId id) const {
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; position < live_.scheduler.extenders().size(); ++position) {
    if (live_.scheduler.extenders()[position].has_extender_result_on(live_.cluster.pod(id).object)) {
      positions.push_back(position);
    }
  }
  return positions;
}

std::optional<Decisions> Leader::decide(PodId id) {
  if (const std::vector<std::size_t> extenders = extenders_of(id); !extenders.empty() && !live_.scheduler.gang_of(id)) {
    return decide_with_extenders(id, extenders);
  }
  Decisions decisions = live_.scheduler.schedule(id);
  if (extender_call_ && extender_call_->is_answered && std::ranges::any_of(decisions, [&](const Decision& one) {
        return live_.pods.find(extender_call_->pod) == one.pod;
      })) {
    extender_call_.reset();  // It has become part of a gang since it was put to the extenders.
  }
  return decisions;
}

std::optional<Decisions> Leader::decide_with_extenders(PodId id, const std::vector<std::size_t>& extenders) {
  if (!extender_call_) {
    std::vector<std::string> nodes = live_.scheduler.feasible_nodes(id);
    extender_call_ = {.pod = live_.pods.reference_to(id), .is_answered = nodes.empty()};
    if (!nodes.empty()) {
      live_.binding.submit(command::CallExtenders{
          .pod = live_.pods.reference_to(id), .extenders = extenders, .nodes = std::move(nodes)});
    }
  }
  if (live_.pods.find(extender_call_->pod) != id) {
    awaiting_extenders_.emplace(live_.scheduler.rank(id), id);
    return std::nullopt;
  }
  if (!extender_call_->is_answered) {
    return std::nullopt;
  }
  ExtenderResult& extender_result = extender_call_->extender_result;
  extender_result.vets_preemption = std::ranges::any_of(
      extenders, [&](std::size_t position) { return !live_.scheduler.extenders()[position].preempt.empty(); });
  if (extender_call_->preemptions) {
    extender_result.preemptions = resolve(live_.cluster, *extender_call_->preemptions);
  }
  Decisions decisions = live_.scheduler.schedule(id, {.extender_result = &extender_result});
  Decision& decision = decisions.front();
  if (decision.post_filter.candidates.empty()) {
    // The pod was out of the queue, where a change that it has missed would have woken it.
    decision.backs_off =
        !decision.node && !std::ranges::all_of(live_.scheduler.feasible_nodes(id), [&](const std::string& node) {
          return extender_result.nodes.contains(node);
        });
    extender_call_.reset();
    return decisions;
  }
  command::CallExtenders question{.pod = live_.pods.reference_to(id), .extenders = extenders};
  for (const Preemption& candidate : decision.post_filter.candidates) {
    std::ranges::transform(candidate.victims,
                           std::back_inserter(question.preemptions[live_.cluster.nodes().name(candidate.node)]),
                           [&](PodId victim) { return live_.pods.reference_to(victim); });
  }
  live_.binding.submit(std::move(question));
  extender_call_->is_answered = false;
  return std::nullopt;
}

void Leader::extenders_answered(const event::ExtendersAnswered& answer) {
  if (!extender_call_) {
    return;
  }
  const auto id = live_.pods.find_waiting(extender_call_->pod);
  if (!id) {
    extender_call_.reset();
  } else if (!answer.failure.empty()) {
    extender_call_.reset();
    live_.binding.report_error(*id, answer.failure);
    live_.loop.queue().back_off(*id, live_.scheduler.rank(*id), live_.now);
  } else {
    if (!answer.preemptions) {
      extender_call_->extender_result = answer.extender_result;
    }
    extender_call_->preemptions = answer.preemptions;
    extender_call_->is_answered = true;
    live_.pods.enqueue(*id);
  }
}

void Leader::advance() {
  if (extender_call_ && extender_call_->is_answered && !live_.pods.find_waiting(extender_call_->pod)) {
    extender_call_.reset();
  }
  // An entry may be for a pod that has since gone or been placed, or whose id is another's now. The rank tells.
  while (!extender_call_ && !awaiting_extenders_.empty()) {
    const auto [rank, id] = awaiting_extenders_.extract(awaiting_extenders_.begin()).value();
    if (live_.cluster.pod(id).shape != nullptr && !live_.cluster.pod(id).node && live_.scheduler.rank(id) == rank) {
      live_.pods.enqueue(id);
      return;
    }
  }
}

}  // namespace berth
