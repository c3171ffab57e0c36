#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace berth::api {

enum class Effect : std::uint8_t { no_schedule, prefer_no_schedule, no_execute };

inline std::string_view effect_name(Effect effect) {
  static constexpr std::array<std::string_view, 3> names{"NoSchedule", "PreferNoSchedule", "NoExecute"};
  return names.at(static_cast<std::size_t>(effect));
}

inline constexpr std::string_view not_ready_taint = "node.kubernetes.io/not-ready";
inline constexpr std::string_view unreachable_taint = "node.kubernetes.io/unreachable";
inline constexpr std::string_view unschedulable_taint = "node.kubernetes.io/unschedulable";

struct Taint {
  std::string key;
  std::string value;
  Effect effect = Effect::no_schedule;

  /// As kubectl taint takes it: "key=value:Effect".
  [[nodiscard]] std::string to_string() const {
    return key + (value.empty() ? "" : "=") + value + ":" + std::string(effect_name(effect));
  }
  /// Whether it tells of the node's state, as not-ready and disk-pressure do, and so comes and goes by itself.
  [[nodiscard]] bool is_condition() const {
    return key.starts_with("node.kubernetes.io/") || key.starts_with("node.cloudprovider.kubernetes.io/") ||
           key == "ToBeDeletedByClusterAutoscaler" || key == "karpenter.sh/disrupted";
  }
  [[nodiscard]] bool forbids_scheduling() const { return effect != Effect::prefer_no_schedule; }
  auto operator<=>(const Taint&) const = default;
};

/// A whole number with no plus sign and no leading zero.
inline std::optional<std::int64_t> parse_plain_integer(const std::string& text) {
  const std::optional<std::int64_t> number = parse_integer(text);
  return number && std::to_string(*number) == text ? number : std::nullopt;
}

struct Toleration {
  /// How a taint's value must stand to the toleration's.
  enum class Comparison : std::uint8_t {
    equal,
    less,
    greater,
    disabled,  ///< It is Lt or Gt in a cluster that has them turned off, and tolerates nothing.
  };

  std::string key;                      ///< Empty for every key.
  std::optional<std::string> value;     ///< Missing for the operator Exists.
  std::optional<Effect> effect;         ///< Missing for every effect.
  std::optional<std::int64_t> seconds;  ///< How long a running pod stays once a NoExecute taint comes.
  Comparison comparison = Comparison::equal;

  [[nodiscard]] bool tolerates(const Taint& taint) const {
    return (!effect || effect == taint.effect) && (key.empty() || key == taint.key) && accepts(taint.value);
  }
  [[nodiscard]] bool accepts(const std::string& taint_value) const {
    if (!value || comparison == Comparison::equal) {
      return !value || value == taint_value;
    }
    const std::optional<std::int64_t> bound = parse_plain_integer(*value);
    const std::optional<std::int64_t> number = parse_plain_integer(taint_value);
    return bound && number && comparison != Comparison::disabled &&
           (comparison == Comparison::less ? number < bound : number > bound);
  }
  bool operator==(const Toleration&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Toleration& t) {
    return H::combine(std::move(state), t.key, t.value, t.effect);
  }
};

using Tolerations = std::vector<Toleration>;

inline bool tolerates(const Tolerations& tolerations, const Taint& taint) {
  return std::ranges::any_of(tolerations, [&](const Toleration& toleration) { return toleration.tolerates(taint); });
}

/// How long a running pod stays on a node with these taints: nothing if for ever.
inline std::optional<std::int64_t> seconds_until_evicted(const Tolerations& tolerations,
                                                         const std::vector<Taint>& taints) {
  std::optional<std::int64_t> least;
  for (const Taint& taint : taints) {
    const auto first = std::ranges::find_if(tolerations, [&](const Toleration& one) { return one.tolerates(taint); });
    const std::optional<std::int64_t> seconds = first == tolerations.end() ? 0 : first->seconds;
    if (taint.effect == Effect::no_execute && seconds) {
      least = std::max<std::int64_t>(0, std::min(*seconds, least.value_or(*seconds)));
    }
  }
  return least;
}

}  // namespace berth::api
