#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>

#include "api/field.h"
#include "engine/profile.h"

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

struct Registration {
  std::string_view name;
  /// Where kube-scheduler lets a configuration enable it. Enabling it at a point whose contract the plugin does not
  /// implement, such as preScore, changes nothing.
  Points points;
  /// Errors in the arguments go to their Reading.
  std::unique_ptr<Plugin> (*make)(const api::Field& args);
  std::int32_t default_weight = 1;
  Origin origin = Origin::kubernetes;
  std::array<std::string_view, 2> add_on_kinds{};  ///< Those that it reads.
  Need need{};                                     ///< Where the filter keeps one. Its `plugin` is left empty.
};

/// Every plugin, those of the default profile in its order.
std::span<const Registration> registry();

const Registration* find_plugin(std::string_view name);

}  // namespace berth::plugins
