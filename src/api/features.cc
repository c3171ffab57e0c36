#include "api/features.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <array>

#include "base/ids.h"
#include "base/string_map.h"
#include "base/text.h"

namespace berth::api {
namespace {

constexpr std::int32_t never = INT32_MAX;

struct Gate {
  Feature feature;
  std::string_view name;
  std::int32_t alpha;
  std::int32_t beta;
  std::int32_t on;
  std::int32_t stable;
  std::int32_t locked;

  [[nodiscard]] bool is_on(std::int32_t minor, const FeatureGates& chosen) const {
    const bool* choice = find_in(chosen, name);
    if (choice == nullptr && minor < stable) {
      choice = find_in(chosen, minor < beta ? "AllAlpha" : "AllBeta");
    }
    return choice == nullptr || minor < alpha || minor >= locked ? minor >= on : *choice;
  }
};

struct Change {
  Feature feature;
  std::string_view since;
  std::string_view backport;

  [[nodiscard]] bool is_in(KubeVersion version) const {
    const std::optional<KubeVersion> earlier = KubeVersion::parse(backport);
    return version >= KubeVersion::parse(since) || (earlier && earlier->minor == version.minor && version >= *earlier);
  }
};

constexpr auto releases = std::to_array<Release>({
#define BERTH_RELEASE(minor, patch, is_verified) {{minor, patch}, is_verified},
#include "api/features.def"
});

constexpr auto known_gates = std::to_array<Gate>({
#define BERTH_GATE(name, ...) {Feature::name, __VA_ARGS__},
#include "api/features.def"
});

constexpr auto ungated_changes = std::to_array<Change>({
#define BERTH_CHANGE(name, ...) {Feature::name, __VA_ARGS__},
#include "api/features.def"
});

}  // namespace

const Release& nearest_release(KubeVersion version) {
  const auto* found =
      std::ranges::find_if(releases, [&](const Release& one) { return one.version.minor >= version.minor; });
  return found != releases.end() ? *found : releases.back();
}

Result<FeatureGates> parse_feature_gates(std::span<const std::string> values) {
  FeatureGates gates;
  for (const std::string& value : values) {
    for (const std::string& setting : trimmed(value).empty() ? std::vector<std::string>() : split(value, ",")) {
      const std::vector<std::string> halves = split(setting.substr(setting.find(':') + 1), "=");
      bool is_on = false;
      if (halves.size() != 2 || !absl::SimpleAtob(std::string(trimmed(halves[1])), &is_on)) {
        return fail("--feature-gates: \"{:.128}\" is not a setting such as PodLevelResources=true", setting);
      }
      gates[std::string(trimmed(halves[0]))] = is_on;
    }
  }
  return gates;
}

std::string_view gate_of(Feature feature) {
  const auto* gate = std::ranges::find(known_gates, feature, &Gate::feature);
  return gate != known_gates.end() ? gate->name : "";
}

Features::Features(KubeVersion version, const FeatureGates& gates) : version_(nearest_release(version).version) {
  static_assert(known_gates.size() + ungated_changes.size() <= decltype(on_)().size());
  version_ = version.minor == version_.minor ? version : version_;
  for (const Gate& gate : known_gates) {
    on_[index(gate.feature)] = gate.is_on(version_.minor, gates);
  }
  for (const Change& change : ungated_changes) {
    on_[index(change.feature)] = change.is_in(version_);
  }
}

std::vector<std::string> Features::objections_to(const FeatureGates& gates) const {
  std::vector<std::string> objections;
  for (const Gate& gate : known_gates) {
    const bool* choice = find_in(gates, gate.name);
    if (choice != nullptr && version_.minor < gate.alpha) {
      objections.push_back(fmt::format("Kubernetes {} has no feature gate {}, which comes in 1.{}",
                                       version_.minor_name(), gate.name, gate.alpha));
    } else if (choice != nullptr && !*choice && version_.minor >= gate.locked) {
      objections.push_back(fmt::format("Kubernetes {} does not let the feature gate {} be turned off",
                                       version_.minor_name(), gate.name));
    }
  }
  return objections;
}

}  // namespace berth::api
