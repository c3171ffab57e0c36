#include "config/build_profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "config/plugin_sets.h"
#include "plugins/node_resources_fit/node_resources_fit.h"

namespace berth {
namespace {

using plugins::Point;
using plugins::Registration;

class ProfileBuilder {
 public:
  ProfileBuilder(const api::Field& field, const plugins::Registry& registry, const Handle& handle)
      : field_(field), registry_(registry), handle_(handle), sets_(field["plugins"], registry, handle.features) {
    for (const api::Field item : field["pluginConfig"].items()) {
      item.allow({"name", "args"});
      const std::string_view name = item["name"].text();
      if (!arguments_.emplace(name, item["args"]).second) {
        item["name"].fail(fmt::format("{} is configured twice", name));
      }
      if (legacy_strategy_of(name)) {
        item["args"].allow({"apiVersion", "kind", "resources"});
        if (legacy_strategy_of(name) != sets_.legacy_strategy()) {
          item["name"].warn(fmt::format("ignored, because {} is not enabled", name));
        }
      } else {
        decode_plugin_name(item["name"], registry);
      }
    }
  }

  Profile build() && {
    const std::string_view name = field_["schedulerName"].text();
    profile_.scheduler_name = name.empty() ? api::default_scheduler : name;
    for (const auto& [configured, arguments] : arguments_) {  // So that they are checked even if the plugin is off.
      if (const Registration* plugin = registry_.find(configured); plugin != nullptr && !sets_.enables(*plugin)) {
        ClusterState unused(handle_.features);
        std::ignore = make(*plugin, {.cluster = unused, .features = handle_.features});
      }
    }
    enable(Point::pre_enqueue, profile_.pre_enqueue);
    enable(Point::queue_sort, profile_.queue_sort);
    enable(Point::queue_sort, profile_.fair_share);
    enable(Point::permit, profile_.pod_group);
    enable(Point::pre_filter, profile_.pre_filter);
    enable_filters();
    enable(Point::post_filter, profile_.post_filter);
    enable(Point::score, profile_.score);
    enable(Point::reserve, profile_.reserve);
    enable(Point::permit, profile_.permit);
    enable(Point::pre_bind, profile_.pre_bind);
    enable(Point::bind, profile_.bind);
    settle_queue_sort();
    note_needs();
    check();
    return std::move(profile_);
  }

 private:
  [[nodiscard]] api::Field arguments_of(std::string_view plugin) const {
    const api::Field* given = find_in(arguments_, plugin);
    return given != nullptr ? *given : field_["args"];  // A profile has no such field, so it reads as absent.
  }

  [[nodiscard]] std::unique_ptr<Plugin> make(const Registration& plugin, const Handle& handle) const {
    const api::Field arguments = arguments_of(plugin.name);
    const auto legacy = sets_.legacy_strategy();
    if (!legacy || plugin.name != "NodeResourcesFit") {
      return plugin.make(arguments, handle);
    }
    const bool packs = legacy == plugins::Strategy::Type::most_allocated;
    const std::string_view old_name = packs ? "NodeResourcesMostAllocated" : "NodeResourcesLeastAllocated";
    if (const api::Field strategy = arguments["scoringStrategy"]) {
      if (!old_name.ends_with(strategy["type"].text())) {
        strategy["type"].fail(fmt::format("contradicts the enabled plugin {}; remove that one", old_name));
      }
      return plugin.make(arguments, handle);
    }
    return plugins::make_node_resources_fit_with(arguments, handle, *legacy, arguments_of(old_name)["resources"]);
  }

  Plugin* instance(const Registration& plugin, bool is_enabled = true) {
    const auto [entry, added] = instances_.try_emplace(plugin.name);
    if (added) {
      Handle handle = handle_;
      handle.is_enabled = is_enabled;
      entry->second = profile_.owned.emplace_back(make(plugin, handle)).get();
    }
    return entry->second;
  }

  template <typename Contract>
  void enable(Point point, std::vector<Enabled<Contract>>& enabled) {
    for (const auto& [plugin, weight] : sets_.at(point)) {
      if (auto* contract = dynamic_cast<Contract*>(instance(*plugin))) {
        enabled.push_back({.name = plugin->name, .plugin = contract, .weight = weight, .code = plugin->code});
        in_use_.insert(plugin);
      }
    }
  }

  void enable_filters() {
    std::vector<Enabled<FilterPlugin>> filters;
    enable(Point::filter, filters);
    for (const Enabled<FilterPlugin>& filter : filters) {
      profile_.filter.emplace_back(filter.name, filter.plugin, filter.code);
    }
    // A pod chooses its profile, so no profile may be without these.
    for (const Registration& plugin : registry_.all()) {
      if (!plugin.why_mandatory.empty() && in_use_.insert(&plugin).second) {
        profile_.filter.emplace_back(plugin.name, &dynamic_cast<FilterPlugin&>(*instance(plugin, false)), plugin.code);
      }
    }
  }

  /// A sort that says no more than PrioritySort gives way to another, the last in the registry first.
  void settle_queue_sort() {
    std::vector<Enabled<QueueSortPlugin>>& sorts = profile_.queue_sort;
    for (const Registration& plugin : std::views::reverse(registry_.all())) {
      if (sorts.size() > 1) {
        std::erase_if(sorts, [&](const Enabled<QueueSortPlugin>& sort) {
          return sort.name == plugin.name && sort.plugin->sorts_by_priority();
        });
      }
    }
  }

  void note_needs() {
    for (const Registration& plugin : registry_.all()) {
      const auto is_missing = [&](Point point) {
        return plugin.points.contains(point) &&
               std::ranges::none_of(sets_.at(point), [&](const auto& one) { return one.plugin == &plugin; });
      };
      if (plugin.need.is_in != nullptr &&
          std::ranges::any_of(std::array{Point::pre_enqueue, Point::filter, Point::reserve, Point::pre_bind},
                              is_missing)) {
        const bool is_gated = plugin.feature && !handle_.features.has(*plugin.feature);
        profile_.unmet_needs.push_back({.name = plugin.need.name,
                                        .is_in = plugin.need.is_in,
                                        .plugin = plugin.name,
                                        .gate = is_gated ? api::gate_of(*plugin.feature) : ""});
      }
      if (!in_use_.contains(&plugin)) {
        if (const api::Field* arguments = find_in(arguments_, plugin.name);
            arguments != nullptr && plugin.origin == plugins::Origin::opt_in) {
          arguments->warn(fmt::format("ignored, because {} is not enabled under plugins", plugin.name));
        }
        continue;
      }
      profile_.plugin_names.push_back(plugin.name);
      for (const api::Kind& kind : plugin.kinds) {
        profile_.kinds.insert(profile_.kinds.end(), kind.is_in(handle_.features) ? 1 : 0, &kind);
      }
      if (auto* explain_plugin = dynamic_cast<ExplainPlugin*>(instance(plugin))) {
        profile_.explain_plugins.push_back(explain_plugin);
      }
      if (auto* status_plugin = dynamic_cast<StatusPlugin*>(instance(plugin))) {
        profile_.status_plugins.push_back(status_plugin);
      }
    }
  }

  void check() const {
    if (profile_.queue_sort.size() != 1) {
      field_["plugins"]["queueSort"].fail("needs exactly one queueSort plugin; enable PrioritySort");
    }
    if (profile_.bind.empty()) {
      field_["plugins"]["bind"].fail("needs a bind plugin; enable DefaultBinder");
    }
    std::int64_t total_weight = 0;
    for (const Enabled<ScorePlugin>& scorer : profile_.score) {
      total_weight += scorer.weight;
    }
    if (total_weight > most_total_weight) {
      field_["plugins"].fail(
          fmt::format("the score weights add up to {}, and the limit is {}", total_weight, most_total_weight));
    }
  }

  api::Field field_;
  const plugins::Registry& registry_;
  const Handle& handle_;
  PluginSets sets_;
  std::map<std::string_view, api::Field> arguments_;
  std::map<std::string_view, Plugin*> instances_;
  std::set<const Registration*> in_use_;
  Profile profile_;
};

}  // namespace

Profile build_profile(const api::Field& field, const plugins::Registry& registry, const Handle& handle) {
  field.allow({"schedulerName", "percentageOfNodesToScore", "plugins", "pluginConfig"});
  std::ignore = field["percentageOfNodesToScore"].int32(0, 100);
  return ProfileBuilder(field, registry, handle).build();
}

}  // namespace berth
