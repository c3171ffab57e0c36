#include "cli/serve_flags.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace berth::cli {
namespace {

struct Gate {
  std::string_view name;
  bool is_on;
};

/// The feature gates that change where a pod may go, as Kubernetes 1.34 sets them.
constexpr auto deciding_gates = std::to_array<Gate>({
    {"AllAlpha", false},
    {"AllBeta", true},
    {"DRAExtendedResource", false},
    {"InPlacePodVerticalScaling", true},
    {"MatchLabelKeysInPodTopologySpread", true},
    {"NodeInclusionPolicyInPodTopologySpread", true},
    {"PodLevelResources", true},
    {"StorageCapacityScoring", false},
    {"VolumeAttributesClass", true},
});

Result<> check_gates(const std::string& value) {
  for (const std::string& setting : split(value, ",")) {
    const std::string_view unprefixed = std::string_view(setting).substr(setting.find(':') + 1);
    const std::size_t equals = unprefixed.find('=');
    const auto* gate = std::ranges::find(deciding_gates, unprefixed.substr(0, equals), &Gate::name);
    if (gate != deciding_gates.end() &&
        !equal_but_for_case(unprefixed.substr(equals + 1), gate->is_on ? "true" : "false")) {
      return fail(
          "--feature-gates: {} would change where pods go, and berth decides only as Kubernetes 1.34 does by default",
          setting);
    }
  }
  return {};
}

}  // namespace

std::span<const ForeignFlag> foreign_flags() {
  static constexpr auto flags = std::to_array<ForeignFlag>({
      {"allow-metric-labels", true},
      {"allow-metric-labels-manifest", true},
      {"authentication-token-webhook-cache-ttl", true},
      {"authentication-tolerate-lookup-failure", false},
      {"authorization-webhook-cache-authorized-ttl", true},
      {"authorization-webhook-cache-unauthorized-ttl", true},
      {"cert-dir", true},
      {"contention-profiling", false},
      {"disable-http2-serving", false},
      {"disabled-metrics", true},
      {"emulated-version", true},
      {"feature-gates", true},
      {"http2-max-streams-per-connection", true},
      {"kube-api-content-type", true},
      {"log-flush-frequency", true},
      {"log-json-info-buffer-size", true},
      {"log-json-split-stream", false},
      {"log-text-info-buffer-size", true},
      {"log-text-split-stream", false},
      {"permit-address-sharing", false},
      {"permit-port-sharing", false},
      {"profiling", false},
      {"requestheader-allowed-names", true},
      {"requestheader-client-ca-file", true},
      {"requestheader-extra-headers-prefix", true},
      {"requestheader-group-headers", true},
      {"requestheader-uid-headers", true},
      {"requestheader-username-headers", true},
      {"show-hidden-metrics-for-version", true},
      {"tls-sni-cert-key", true, "clients would be shown another certificate; use --tls-cert-file"},
      {"vmodule", true},
      {"write-config-to", true, "berth would schedule rather than write and exit; read /configz instead"},
  });
  return flags;
}

Result<> check_foreign_flag(std::string_view name, const std::string& value) {
  if (name == "feature-gates") {
    return check_gates(value);
  }
  if (name == "emulated-version" && !value.ends_with("1.34")) {
    return fail("--emulated-version: berth decides only as Kubernetes 1.34 does");
  }
  const auto flag = std::ranges::find(foreign_flags(), name, &ForeignFlag::name);
  return flag == foreign_flags().end() || flag->refusal.empty()
             ? Result<>()
             : fail("--{} is not supported: {}", name, flag->refusal);
}

}  // namespace berth::cli
