#include "serve/shadow.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "base/text.h"
#include "scheduler/explainer.h"

namespace berth {

using Count = Metrics::Count;

void Shadow::count(Count verdict) {
  metrics_.count(verdict);
  ++verdicts_[verdict];
  has_news_ = true;
}

void Shadow::log_summary() {
  spdlog::info(
      "shadow: so far berth agrees with {}, prefers another node for {}, and refuses {}; {} fitted only once other "
      "bindings had arrived",
      counted(verdicts_[Count::shadow_same], "binding"), verdicts_[Count::shadow_bettered],
      verdicts_[Count::shadow_refused], verdicts_[Count::shadow_settled]);
}

void Shadow::pod_bound(PodId pod, const std::string& node) {
  if (scheduler_.profile_of(cluster_.pod(pod).object) == nullptr) {
    return;
  }
  const FeasibleNodes prospects = scheduler_.prospects(pod);
  const std::optional<NodeId> id = cluster_.nodes().find(node);
  if (!id || !prospects.feasible.contains(*id)) {
    suspects_[pod] = now_ + settling_time_;
  } else if (prospects.best.contains(*id)) {
    count(Count::shadow_same);
  } else {
    count(Count::shadow_bettered);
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
  if (now_ >= next_summary_ && std::exchange(has_news_, false)) {
    next_summary_ = now_ + std::chrono::minutes(1);
    log_summary();
  }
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
      count(Count::shadow_settled);
      return true;
    }
    if (now_ >= deadline) {
      count(Count::shadow_refused);
      const api::Pod& object = cluster_.pod(pod).object;
      spdlog::warn("shadow: {} was bound to {}; berth would have refused: {}", object.meta.key(), object.node_name,
                   printable(why_refused(pod, node)));
    }
    return now_ >= deadline;
  });
}

}  // namespace berth
