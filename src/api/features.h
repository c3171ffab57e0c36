#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "api/kube_version.h"
#include "base/error.h"

namespace berth::api {

enum class Feature : std::uint8_t {
#define BERTH_GATE(name, ...) name,
#define BERTH_CHANGE(name, ...) name,
#include "api/features.def"
};

struct Release {
  KubeVersion version;
  bool is_verified;  ///< Against the real kube-scheduler.
};

/// The one of the same minor version, or else the oldest or the newest.
const Release& nearest_release(KubeVersion version);

/// As --feature-gates sets them, by name. AllAlpha and AllBeta are among them.
using FeatureGates = std::map<std::string, bool, std::less<>>;

/// Reads the values of --feature-gates: "A=true,B=false", with or without "kube:" before each.
Result<FeatureGates> parse_feature_gates(std::span<const std::string> values);

/// The name of the feature's gate. Empty if it has none.
std::string_view gate_of(Feature feature);

/// What one version of Kubernetes does, with some feature gates set. Nothing else in berth compares versions.
class Features {
 public:
  /// Kubernetes 1.34.3, as it comes.
  Features() : Features({.minor = 34, .patch = 3}) {}
  /// The nearest version that berth knows. Gates that it lacks, or has locked, are passed over.
  explicit Features(KubeVersion version, const FeatureGates& gates = {});

  [[nodiscard]] KubeVersion version() const { return version_; }
  [[nodiscard]] bool has(Feature feature) const { return on_[static_cast<std::size_t>(feature)]; }
  [[nodiscard]] bool has_yet_to_get(Lifetime api) const { return version_.minor < api.introduced; }
  [[nodiscard]] bool has_removed(Lifetime api) const { return version_.minor >= api.removed; }
  /// Why its kube-scheduler would not start with these gates, a sentence for each.
  [[nodiscard]] std::vector<std::string> objections_to(const FeatureGates& gates) const;
  [[nodiscard]] bool decides_as(const Features& other) const { return on_ == other.on_; }

 private:
  KubeVersion version_;
  std::bitset<64> on_;
};

}  // namespace berth::api
