#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/pod.h"
#include "framework/filter_plugin.h"

/// Extenders are servers that have a say in some pods. The scheduler calls none: its owner asks them, and hands over
/// what they said as an ExtenderResult.
namespace berth {

struct Extender {
  std::string url;
  // The verbs. An empty one is not called.
  std::string filter;
  std::string prioritize;
  std::string preempt;
  std::string bind;
  std::int32_t weight = 0;
  bool ignorable = false;
  std::vector<std::string> managed_resources;

  [[nodiscard]] bool is_interested_in(const api::Pod& pod) const;
  [[nodiscard]] bool has_extender_result_on(const api::Pod& pod) const {
    return !(filter.empty() && prioritize.empty() && preempt.empty()) && is_interested_in(pod);
  }
};

/// All extenders' weights add up to no more than this, so that a node's total still fits 32 bits.
inline constexpr std::int32_t most_extender_weight = 50'000;

struct ExtenderResult {
  struct Objection {
    std::string message;
    bool resolvable = false;
  };

  struct Ranking {
    std::int32_t weight = 0;
    std::map<std::string, std::int64_t> scores;  ///< From 0 to 10.
  };

  /// The nodes that they were asked about, each with their objection or none. Any other node is refused.
  std::map<std::string, std::optional<Objection>> nodes;
  std::vector<Ranking> rankings;
  /// The preemptions that they allow. Until they have been asked, a post-filter lists its candidates if
  /// `vets_preemption`.
  std::optional<std::vector<Preemption>> preemptions;
  bool vets_preemption = false;
};

/// Puts an ExtenderResult's objections to the nodes, after all of the profile's filters.
class ExtenderFilter final : public FilterPlugin, public EnqueueExtensions, public PreFilterExtensions {
 public:
  void filter(const CycleState& cycle, FilterResults& results) override;
  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t tag) const override {
    return messages_[tag];
  }
  [[nodiscard]] std::string detail(const CycleState& /*cycle*/, std::size_t tag, NodeId /*node*/) const override {
    return messages_[tag];
  }
  /// Nobody knows what an extender looks at.
  [[nodiscard]] EventSet events_to_register() const override {
    return EventSet{cluster_event::pod_placed, cluster_event::pod_left} | EventSet::selectors() | EventSet::storage();
  }
  /// While preemption judges a node, its tests pass: the extenders are asked about that afterwards.
  [[nodiscard]] bool passes(std::size_t /*tag*/) const override { return true; }

 private:
  std::vector<std::string> messages_;
};

}  // namespace berth
