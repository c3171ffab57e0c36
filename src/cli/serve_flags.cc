#include "cli/serve_flags.h"

#include <algorithm>
#include <array>

namespace berth::cli {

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
      {"http2-max-streams-per-connection", true},
      {"kube-api-content-type", true},
      {"log-flush-frequency", true},
      {"log-json-info-buffer-size", true},
      {"log-json-split-stream", false},
      {"log-text-info-buffer-size", true},
      {"log-text-split-stream", false},
      {"min-compatibility-version", true},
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

Result<> check_foreign_flag(std::string_view name) {
  const auto flag = std::ranges::find(foreign_flags(), name, &ForeignFlag::name);
  return flag == foreign_flags().end() || flag->refusal.empty()
             ? Result<>()
             : fail("--{} is not supported: {}", name, flag->refusal);
}

}  // namespace berth::cli
