#pragma once

#include <optional>
#include <vector>

#include "api/decode/field.h"
#include "plugins/node_resources_fit/strategy.h"
#include "plugins/registry.h"

namespace berth {

struct PluginChoice {
  const plugins::Registration* plugin;
  std::int32_t weight;
};

/// The `plugins` of a profile, merged with the defaults as kube-scheduler merges them.
class PluginSets {
 public:
  /// Errors go to the field's DecodeContext.
  PluginSets(const api::Field& field, const plugins::Registry& registry, const api::Features& features);

  /// The plugins that run at one point, in order.
  [[nodiscard]] std::vector<PluginChoice> at(plugins::Point point) const;

  /// Whether the plugin runs at any point.
  [[nodiscard]] bool enables(const plugins::Registration& plugin) const;

  /// The strategy of NodeResourcesFit, if the profile chose it by enabling one of the plugins that it replaced.
  [[nodiscard]] std::optional<plugins::Strategy::Type> legacy_strategy() const { return legacy_strategy_; }

 private:
  struct Set {
    std::vector<PluginChoice> enabled;
    std::vector<const plugins::Registration*> disabled;
    bool disables_all = false;
  };

  Set decode_set(const api::Field& field, std::optional<plugins::Point> point);
  void translate_legacy(const api::Field& item, bool enabled);
  void apply_legacy();
  /// Adds those of berth's own that are enabled at some other point, and not disabled at this one by name.
  void add_own_plugins(plugins::Point point, std::vector<PluginChoice>& chosen) const;

  const plugins::Registry& registry_;
  std::vector<PluginChoice> everywhere_;
  std::vector<Set> points_;
  std::optional<plugins::Strategy::Type> legacy_strategy_;
  std::int32_t legacy_weight_ = 1;
  bool legacy_default_disabled_ = false;
};

/// The strategy that NodeResourcesLeastAllocated or NodeResourcesMostAllocated stood for.
std::optional<plugins::Strategy::Type> legacy_strategy_of(std::string_view plugin_name);

/// The plugin that the field names, or null with an error that gives its replacement or the nearest name.
const plugins::Registration* decode_plugin_name(const api::Field& field, const plugins::Registry& registry);

}  // namespace berth
