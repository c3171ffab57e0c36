#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "framework/filter_plugin.h"

namespace berth {

/// A plugin at one extension point.
template <typename Contract>
struct Enabled {
  std::string_view name;  ///< Of static lifetime.
  Contract* plugin = nullptr;
  std::int32_t weight = 1;  ///< For scorers.
  ReasonCode code = ReasonCode::other;
};

/// The weights of a profile add up to no more than this, so that a node's total fits 32 bits.
inline constexpr std::int64_t most_total_weight = 20'000'000;

/// A field or an annotation that is a hard rule, and the plugin that would keep it.
struct Need {
  std::string_view name;
  bool (*is_in)(const api::PodSpec&) = nullptr;
  std::string_view plugin;
  std::string_view gate;  ///< The feature gate for lack of which the plugin is off, if that is why.
};

/// The plugins that serve one scheduler name, in the order in which they run.
struct Profile {
  std::string scheduler_name;
  std::vector<std::unique_ptr<Plugin>> owned;

  std::vector<Enabled<PreEnqueuePlugin>> pre_enqueue;
  std::vector<Enabled<QueueSortPlugin>> queue_sort;  ///< Exactly one, the same in all profiles.
  std::vector<Enabled<FairSharePolicy>> fair_share;  ///< At most one, likewise.
  std::vector<Enabled<PodGroupPlugin>> pod_group;    ///< At most one.
  std::vector<Enabled<PreFilterPlugin>> pre_filter;
  std::vector<EnabledFilter> filter;
  std::vector<Enabled<PostFilterPlugin>> post_filter;
  std::vector<Enabled<ScorePlugin>> score;
  std::vector<Enabled<ReservePlugin>> reserve;
  std::vector<Enabled<PermitPlugin>> permit;
  std::vector<Enabled<PreBindPlugin>> pre_bind;
  std::vector<Enabled<BindPlugin>> bind;
  std::vector<ExplainPlugin*> explain_plugins;
  std::vector<StatusPlugin*> status_plugins;

  std::vector<Need> unmet_needs;               ///< A pod that has one of these is held.
  std::vector<std::string_view> plugin_names;  ///< Of all that run at some point.
  std::vector<const api::Kind*> kinds;         ///< Those that they bring.

  [[nodiscard]] bool leans(ScoringStrategy scoring_strategy) const {
    return std::ranges::any_of(
        score, [&](const Enabled<ScorePlugin>& entry) { return entry.plugin->scoring_strategy() == scoring_strategy; });
  }
};

}  // namespace berth
