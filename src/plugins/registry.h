#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "api/decode/field.h"
#include "api/decode/kinds.h"
#include "framework/profile.h"

namespace berth::plugins {

/// The extension points that a configuration can name.
enum class Point : std::uint8_t {
  pre_enqueue,
  queue_sort,
  pre_filter,
  filter,
  post_filter,
  pre_score,
  score,
  reserve,
  permit,
  pre_bind,
  bind,
  post_bind
};

class Points {
 public:
  constexpr Points(std::initializer_list<Point> points) {
    for (const Point point : points) {
      bits_ |= 1U << index(point);
    }
  }

  [[nodiscard]] constexpr bool contains(Point point) const { return (bits_ & (1U << index(point))) != 0; }

 private:
  std::uint32_t bits_ = 0;
};

enum class Origin : std::uint8_t {
  kubernetes,
  // berth's own run at all of their points if a profile names them at any, since half a policy is not safe.
  on_by_default,
  opt_in,
};

/// A Prometheus metric whose samples a plugin's StateExtension gives.
struct PluginMetric {
  std::string_view name;
  std::string_view help;
  std::string_view label;  ///< A gauge has one. A metric without is a counter.
};

/// All that a plugin brings.
struct Registration {
  std::string_view name;
  /// Where kube-scheduler lets a configuration enable it. Enabling it at a point whose contract the plugin does not
  /// implement, such as preScore, changes nothing.
  Points points;
  /// Errors in the arguments go to their DecodeContext.
  std::unique_ptr<Plugin> (*make)(const api::Field& args, const Handle& handle);
  std::int32_t default_weight = 1;
  Origin origin = Origin::kubernetes;
  std::optional<api::Feature> feature;  ///< Without it, the plugin is not in the default profile.
  ReasonCode code = ReasonCode::other;  ///< Of its refusals.
  std::span<const api::Kind> kinds;     ///< Those that it reads beyond the core kinds.
  std::span<const PluginMetric> metrics;
  Need need{};                ///< Where the filter keeps one. Its `plugin` is left empty.
  std::string_view brings;    ///< A plugin that is enabled with it, unless the profile disables that one.
  std::string_view replaces;  ///< The plugin of another scheduler whose job it does.
  std::string_view
      why_mandatory;  ///< If given, its filter is in every profile, and a profile that disables it is told so.
};

class Registry {
 public:
  /// Its kinds must outlive the registry.
  void add(const Registration& plugin);
  /// For kinds that programs beside the scheduler read too.
  void add(std::span<const api::Kind> kinds) { kinds_.add(kinds); }

  [[nodiscard]] std::span<const Registration> all() const { return plugins_; }
  [[nodiscard]] const Registration* find(std::string_view name) const;
  /// The core kinds, and those of every plugin.
  [[nodiscard]] const api::KindRegistry& kinds() const { return kinds_; }

 private:
  std::vector<Registration> plugins_;
  api::KindRegistry kinds_;
};

/// With the plugins of registry.def.
const Registry& registry();

#define BERTH_PLUGIN(name) Registration name##_plugin();
#include "plugins/registry.def"
#undef BERTH_PLUGIN

}  // namespace berth::plugins
