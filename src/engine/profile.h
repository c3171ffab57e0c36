#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/plugin.h"

namespace berth {

/// A plugin at one extension point.
template <typename Contract>
struct Enabled {
  std::string_view name;  ///< Of static lifetime.
  Contract* plugin = nullptr;
  std::int32_t weight = 1;  ///< For scorers.
};

/// The weights of a profile add up to no more than this, so that a node's total fits 32 bits.
inline constexpr std::int64_t most_total_weight = 20'000'000;

/// A field or an annotation that is a hard rule, and the plugin that would keep it.
struct Need {
  std::string_view name;
  bool (*is_in)(const api::PodSpec&) = nullptr;
  std::string_view plugin;
};

/// The plugins that serve one scheduler name, in the order in which they run.
struct Profile {
  std::string scheduler_name;
  std::vector<std::unique_ptr<Plugin>> owned;

  std::vector<Enabled<PreEnqueue>> pre_enqueue;
  std::vector<Enabled<QueueSort>> queue_sort;  ///< Exactly one, the same in all profiles.
  std::vector<Enabled<Arbiter>> arbiter;       ///< At most one, likewise.
  std::vector<Enabled<Grouper>> grouper;       ///< At most one.
  std::vector<Enabled<PreFilter>> pre_filter;
  std::vector<Enabled<Filter>> filter;
  std::vector<Enabled<PostFilter>> post_filter;
  std::vector<Enabled<Scorer>> score;
  std::vector<Enabled<Reserver>> reserve;
  std::vector<Enabled<Permitter>> permit;
  std::vector<Enabled<PreBinder>> pre_bind;
  std::vector<Enabled<Binder>> bind;
  std::vector<Commentator*> commentators;

  std::vector<Need> unmet_needs;               ///< A pod that has one of these is held.
  std::vector<std::string_view> add_on_kinds;  ///< What the plugins read beyond Kubernetes' own kinds.

  [[nodiscard]] bool leans(Leaning leaning) const {
    return std::ranges::any_of(score, [&](const Enabled<Scorer>& entry) { return entry.plugin->leaning() == leaning; });
  }
};

}  // namespace berth
