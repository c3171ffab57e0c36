#include "serve/shadow.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "base/text.h"
#include "scheduler/explainer.h"

namespace berth {

using Count = Metrics::Count;

void Shadow::pod_bound(PodId pod, const std::string& node) {
  if (scheduler_.profile_of(cluster_.pod(pod).object) == nullptr) {
    return;
  }
  const FeasibleNodes prospects = scheduler_.prospects(pod);
  const std::optional<NodeId> id = cluster_.nodes().find(node);
  if (!id || !prospects.feasible.contains(*id)) {
    suspects_[pod] = now_ + settling_time_;
  } else if (prospects.best.contains(*id)) {
    metrics_.count(Count::shadow_same);
  } else {
    metrics_.count(Count::shadow_bettered);
    spdlog::info("shadow: {} was bound to {}; berth would have chosen {}", cluster_.pod(pod).object.meta.key(), node,
                 cluster_.nodes().name(*prospects.best.begin()));
  }
}

std::string Shadow::why_refused(PodId pod, NodeId node) {
  if (!cluster_.nodes().present().contains(node)) {
    return "there is no such node";
  }
  std::vector<std::string> reasons;
  for (const Refusal& refusal : Explainer(scheduler_).refusals(pod, node)) {
    reasons.push_back(fmt::format("{} ({})", refusal.reason, refusal.detail));
  }
  return reasons.empty() ? scheduler_.decide(pod).message : fmt::to_string(fmt::join(reasons, "; "));
}

void Shadow::advance() {
  if (now_ < next_review_) {
    return;
  }
  // Under a configuration that refuses nearly everything, reviews must not keep the events from being read.
  constexpr std::chrono::microseconds pause_for_each{200};
  next_review_ = now_ + pause_for_each * suspects_.size();
  std::erase_if(suspects_, [&](const auto& suspect) {
    const auto [pod, deadline] = suspect;
    const NodeId node = cluster_.pod(pod).node.value();
    const Transaction undone(cluster_.journal());
    cluster_.unplace(pod);
    if (scheduler_.prospects(pod).feasible.contains(node)) {
      metrics_.count(Count::shadow_settled);
      return true;
    }
    if (now_ >= deadline) {
      metrics_.count(Count::shadow_refused);
      const api::Pod& object = cluster_.pod(pod).object;
      spdlog::warn("shadow: {} was bound to {}; berth would have refused: {}", object.meta.key(), object.node_name,
                   printable(why_refused(pod, node)));
    }
    return now_ >= deadline;
  });
}

}  // namespace berth
