#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace berth::plugins::devices {

/// A version by semver.org 2.0.0. Its build metadata counts in no comparison, and is not kept.
struct Version {
  /// With `is_lenient`, it may start with "v", lack its minor or its patch, and have leading zeros.
  static std::optional<Version> parse(std::string_view text, bool is_lenient = false);

  std::array<std::int64_t, 3> numbers{};
  std::vector<std::string> prerelease;

  std::strong_ordering operator<=>(const Version& other) const;
  bool operator==(const Version&) const = default;
};

}  // namespace berth::plugins::devices
