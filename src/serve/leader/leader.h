#pragma once

#include <set>

#include "serve/coordinator.h"

namespace berth {

/// The Coordinator of a replica that schedules alone. It owns every pod, and sets one aside only while the extenders
/// are asked about it.
class Leader final : public Coordinator {
 public:
  explicit Leader(LiveParts parts) : live_(parts) {}

  [[nodiscard]] bool owns(PodId /*pod*/) const override { return true; }
  std::optional<Decisions> decide(PodId id) override;
  void extenders_answered(const event::ExtendersAnswered& answer) override;
  /// Lets the next pod that waits for the extenders back into the queue, if they are free.
  void advance() override;
  [[nodiscard]] Instant next_deadline() const override {
    return !extender_call_ && !awaiting_extenders_.empty() ? Instant() : Instant::max();
  }

 private:
  /// The one pod that is before the extenders. They keep accounts of their own, so they see pods one by one.
  struct ExtenderCall {
    ObjectReference pod;
    ExtenderResult extender_result;
    std::optional<VictimsByNode> preemptions;
    bool is_answered = false;
  };

  [[nodiscard]] std::vector<std::size_t> extenders_of(PodId id) const;
  std::optional<Decisions> decide_with_extenders(PodId id, const std::vector<std::size_t>& extenders);

  LiveParts live_;
  std::optional<ExtenderCall> extender_call_;
  std::set<std::pair<Rank, PodId>> awaiting_extenders_;
};

}  // namespace berth
