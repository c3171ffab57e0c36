#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::api {

enum class Effect : std::uint8_t { no_schedule, prefer_no_schedule, no_execute };

inline constexpr std::string_view not_ready_taint = "node.kubernetes.io/not-ready";
inline constexpr std::string_view unreachable_taint = "node.kubernetes.io/unreachable";
inline constexpr std::string_view unschedulable_taint = "node.kubernetes.io/unschedulable";

struct Taint {
  std::string key;
  std::string value;
  Effect effect = Effect::no_schedule;

  [[nodiscard]] bool forbids_scheduling() const { return effect != Effect::prefer_no_schedule; }
  auto operator<=>(const Taint&) const = default;
};

struct Toleration {
  std::string key;                   ///< Empty for every key.
  std::optional<std::string> value;  ///< Missing for the operator Exists.
  std::optional<Effect> effect;      ///< Missing for every effect.

  [[nodiscard]] bool tolerates(const Taint& taint) const {
    return (!effect || effect == taint.effect) && (key.empty() || key == taint.key) && (!value || value == taint.value);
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

}  // namespace berth::api
