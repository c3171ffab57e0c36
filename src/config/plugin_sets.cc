#include "config/plugin_sets.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace berth {
namespace {

using plugins::Origin;
using plugins::Point;
using plugins::Registration;

/// In the order of Point, and then the set that stands for all of them.
constexpr auto set_names =
    std::to_array<std::string_view>({"preEnqueue", "queueSort", "preFilter", "filter", "postFilter", "preScore",
                                     "score", "reserve", "permit", "preBind", "bind", "postBind", "multiPoint"});

struct Retired {
  std::string_view name;
  std::string_view replacement;
};

constexpr auto retired_plugins = std::to_array<Retired>({
    {"RequestedToCapacityRatio", "NodeResourcesFit with scoringStrategy.type: RequestedToCapacityRatio"},
    {"SelectorSpread", "PodTopologySpread"},
    {"DefaultPodTopologySpread", "PodTopologySpread"},
    {"ServiceAffinity", "InterPodAffinity"},
    {"NodeLabel", "NodeAffinity with addedAffinity"},
    {"NodePreferAvoidPods", "TaintToleration with a PreferNoSchedule taint"},
    {"EBSLimits", "NodeVolumeLimits"},
    {"GCEPDLimits", "NodeVolumeLimits"},
    {"AzureDiskLimits", "NodeVolumeLimits"},
    {"CinderLimits", "NodeVolumeLimits"},
});

template <typename Choices>
auto find_choice(Choices& choices, const Registration* plugin) {
  return std::ranges::find(choices, plugin, &PluginChoice::plugin);
}

std::int32_t decode_weight(const api::Field& item) { return std::max(1, item["weight"].int32(0).value_or(1)); }

}  // namespace

std::optional<plugins::Strategy::Type> legacy_strategy_of(std::string_view plugin_name) {
  if (plugin_name == "NodeResourcesLeastAllocated") {
    return plugins::Strategy::Type::least_allocated;
  }
  return plugin_name == "NodeResourcesMostAllocated" ? std::optional(plugins::Strategy::Type::most_allocated)
                                                     : std::nullopt;
}

const Registration* decode_plugin_name(const api::Field& field, const plugins::Registry& registry) {
  const std::string_view name = field.required().text();
  if (const Registration* plugin = registry.find(name)) {
    return plugin;
  }
  if (const auto* retired = std::ranges::find(retired_plugins, name, &Retired::name);
      retired != retired_plugins.end()) {
    field.fail(fmt::format("the plugin {} was removed from Kubernetes; use {}", name, retired->replacement));
    return nullptr;
  }
  if (const auto own = std::ranges::find(registry.all(), name, &Registration::replaces);
      !name.empty() && own != registry.all().end()) {
    field.fail(fmt::format("berth has the plugin {}, which takes the place of {}", own->name, name));
    return nullptr;
  }
  std::vector<std::string_view> names;
  std::ranges::transform(registry.all(), std::back_inserter(names), &Registration::name);
  field.fail(fmt::format("unknown plugin \"{:.64}\"{}", name, did_you_mean(name, names)));
  return nullptr;
}

void PluginSets::translate_legacy(const api::Field& item, bool enabled) {
  const std::string_view name = item["name"].text();
  const auto strategy = legacy_strategy_of(name);
  if (!enabled) {
    legacy_default_disabled_ = legacy_default_disabled_ || strategy == plugins::Strategy::Type::least_allocated;
    item["name"].warn(fmt::format("{} is no longer a plugin; it is now the scoringStrategy of NodeResourcesFit", name));
    return;
  }
  if (legacy_strategy_ && legacy_strategy_ != strategy) {
    item["name"].fail("NodeResourcesLeastAllocated and NodeResourcesMostAllocated cannot both be enabled");
  }
  legacy_strategy_ = strategy;
  legacy_weight_ = decode_weight(item);
  item["name"].warn(
      fmt::format("{} is no longer a plugin; taken as pluginConfig: [{{name: NodeResourcesFit, args: "
                  "{{scoringStrategy: {{type: {}}}}}}}]",
                  name, name.substr(std::string_view("NodeResources").size())));
}

PluginSets::Set PluginSets::decode_set(const api::Field& field, std::optional<Point> point) {
  field.allow({"enabled", "disabled"});
  Set set;
  for (const api::Field item : field["disabled"].items()) {
    item.allow({"name", "weight"});
    if (item["name"].text() == "*") {
      set.disables_all = true;
    } else if (legacy_strategy_of(item["name"].text())) {
      translate_legacy(item, false);
    } else {
      const Registration* plugin = set.disabled.emplace_back(decode_plugin_name(item["name"], registry_));
      if (plugin != nullptr && !plugin->why_mandatory.empty()) {
        item["name"].warn(std::string(plugin->why_mandatory));
      }
    }
  }
  for (const api::Field item : field["enabled"].items()) {
    item.allow({"name", "weight"});
    if (legacy_strategy_of(item["name"].text())) {
      translate_legacy(item, true);
    } else if (const Registration* plugin = decode_plugin_name(item["name"], registry_)) {
      if (point && !plugin->points.contains(*point)) {
        item["name"].fail(
            fmt::format("{} does not run at {}; list it under multiPoint", plugin->name, set_names.at(index(*point))));
      } else if (find_choice(set.enabled, plugin) != set.enabled.end()) {
        item["name"].fail(fmt::format("{} is listed twice", plugin->name));
      }
      set.enabled.push_back({.plugin = plugin, .weight = decode_weight(item)});
    }
  }
  return set;
}

PluginSets::PluginSets(const api::Field& field, const plugins::Registry& registry, const api::Features& features)
    : registry_(registry) {
  field.allow(set_names);
  for (std::size_t point = 0; point + 1 < set_names.size(); ++point) {
    points_.push_back(decode_set(field[set_names.at(point)], static_cast<Point>(point)));
  }
  Set custom = decode_set(field["multiPoint"], std::nullopt);
  for (const Registration& plugin : registry.all()) {
    const bool is_default = plugin.origin != Origin::opt_in && (!plugin.feature || features.has(*plugin.feature));
    if (!is_default || custom.disables_all || std::ranges::count(custom.disabled, &plugin) > 0) {
      continue;
    }
    // A default plugin that is listed again keeps its place, and takes the new weight even where none is given.
    const auto listed = find_choice(custom.enabled, &plugin);
    everywhere_.push_back(
        {.plugin = &plugin, .weight = listed == custom.enabled.end() ? plugin.default_weight : listed->weight});
    if (listed != custom.enabled.end()) {
      custom.enabled.erase(listed);
    }
  }
  everywhere_.insert(everywhere_.end(), custom.enabled.begin(), custom.enabled.end());
  for (const Registration& plugin : registry.all()) {
    const Registration* brought = registry.find(plugin.brings);
    if (brought != nullptr && enables(plugin) && !enables(*brought) &&
        std::ranges::count(custom.disabled, brought) == 0) {
      everywhere_.push_back({.plugin = brought, .weight = brought->default_weight});
    }
  }
  apply_legacy();
}

void PluginSets::add_own_plugins(Point point, std::vector<PluginChoice>& chosen) const {
  const auto add = [&](const PluginChoice& choice) {
    const Registration* plugin = choice.plugin;
    if (plugin->origin != Origin::kubernetes && plugin->points.contains(point) &&
        find_choice(chosen, plugin) == chosen.end() &&
        std::ranges::count(points_[index(point)].disabled, plugin) == 0) {
      chosen.push_back(choice);
    }
  };
  for (const PluginChoice& choice : everywhere_) {
    // "*" is how a profile gets rid of PrioritySort, and must not take a FairSharePolicy with it.
    if (choice.plugin->origin == Origin::opt_in) {
      add(choice);
    }
  }
  for (const Set& set : points_) {
    for (const PluginChoice& choice : set.enabled) {
      add({.plugin = choice.plugin, .weight = choice.plugin->default_weight});
    }
  }
}

void PluginSets::apply_legacy() {
  const Registration* fit = registry_.find("NodeResourcesFit");
  Set& score = points_[index(Point::score)];
  if (find_choice(score.enabled, fit) != score.enabled.end()) {
    return;
  }
  if (legacy_strategy_) {
    score.enabled.push_back({.plugin = fit, .weight = legacy_weight_});
  } else if (legacy_default_disabled_) {
    score.disabled.push_back(fit);
  }
}

bool PluginSets::enables(const Registration& plugin) const {
  for (std::size_t point = 0; point < points_.size(); ++point) {
    if (const std::vector<PluginChoice> chosen = at(static_cast<Point>(point));
        find_choice(chosen, &plugin) != chosen.end()) {
      return true;
    }
  }
  return false;
}

// The point's own list comes first as far as it overrides multiPoint, then multiPoint, then the rest of the list.
std::vector<PluginChoice> PluginSets::at(Point point) const {
  const Set& own = points_[index(point)];
  std::vector<PluginChoice> inherited = everywhere_;
  std::erase_if(inherited, [&](const PluginChoice& choice) {
    return own.disables_all || !choice.plugin->points.contains(point) ||
           std::ranges::count(own.disabled, choice.plugin) > 0;
  });
  std::vector<PluginChoice> ordered = own.enabled;
  const auto additions = std::ranges::stable_partition(
      ordered, [&](const PluginChoice& choice) { return find_choice(inherited, choice.plugin) != inherited.end(); });
  std::erase_if(inherited, [&](const PluginChoice& choice) {
    return find_choice(own.enabled, choice.plugin) != own.enabled.end();
  });
  ordered.insert(additions.begin(), inherited.begin(), inherited.end());
  add_own_plugins(point, ordered);
  if (point == Point::post_filter) {  // Borrowed room is taken back before any pod is evicted for its priority.
    std::ranges::stable_partition(ordered,
                                  [](const PluginChoice& choice) { return choice.plugin->origin == Origin::opt_in; });
  }
  return ordered;
}

}  // namespace berth
