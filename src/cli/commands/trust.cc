#include <absl/strings/escaping.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "api/decode/values.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/evidence.h"
#include "cli/manifests.h"
#include "cli/omissions.h"
#include "cli/workspace.h"
#include "plugins/trust/judge.h"
#include "sim/admission/policy_cache.h"

namespace berth::cli {
namespace {

using Json = nlohmann::json;

Json manifest_of(const api::ImageTrust& grade) {
  Json spec{{"image", grade.image}, {"digest", grade.digest}, {"expiresAt", api::format_time(grade.expires)}};
  if (grade.sbom) {
    spec["sbom"] = {{"described", grade.sbom->described}, {"packages", grade.sbom->packages}};
  }
  for (std::size_t severity = 0; grade.scan && severity < api::severity_names.size(); ++severity) {
    spec["scan"][std::string(api::severity_names[severity])] = (*grade.scan)[severity];
  }
  if (const std::optional<api::Signature>& signature = grade.signature) {
    spec["signature"] = {{"payload", absl::Base64Escape(signature->payload)},
                         {"value", absl::Base64Escape(signature->value)},
                         {"certificates", signature->certificates}};
    if (!signature->payload_type.empty()) {
      spec["signature"]["payloadType"] = signature->payload_type;
    }
  }
  return {{"apiVersion", "berth.dev/v1alpha1"},
          {"kind", "ImageTrust"},
          {"metadata", {{"name", grade.meta.name}}},
          {"spec", spec}};
}

Result<PolicyCache> read_policies(const OfflineOptions& options) {
  PolicyCache cache;
  if (options.live || !options.sources.empty()) {
    const auto command_input = CommandInput::read(options);
    BERTH_TRY(command_input);
    BERTH_TRY(check_policy_list((*command_input)->input));
    BERTH_TRY((*command_input)->flush_warnings());
    for (const api::Manifest& manifest : (*command_input)->input.manifests) {
      cache.learn(manifest.object);
    }
  }
  return cache;
}

}  // namespace

Result<Outcome> grade_image(const OfflineOptions& options, const TrustOptions& choices) {
  std::vector<std::string> warnings;
  Result<api::ImageTrust> grade = gather_evidence(choices, warnings);
  BERTH_TRY(grade);
  Result<PolicyCache> cache = read_policies(options);
  BERTH_TRY(cache);
  if (grade->signature && !options.live && options.sources.empty()) {
    warnings.emplace_back(
        "without -f or --live there are no root CAs here; the cluster verifies the signature by itself");
  }
  api::ImageTrustStore& trust_store = cache->trust_store;
  trust_store.now = time_of_day();
  grade->expires = trust_store.now +
                   std::chrono::ceil<std::chrono::seconds>(choices.lifetime.value_or(std::chrono::days(30))).count();
  cache->learn(*grade);
  print_warnings(warnings, true);
  BERTH_TRY(print_manifests(std::vector<Json>(1, manifest_of(*grade)), options.output));
  trust::Judge judge;
  bool is_refused = false;
  for (const api::TrustRules* rules : trust::rules_in(trust_store, trust::Fallback::default_rules)) {
    const trust::Verdict& verdict = judge.of_image(trust_store, *rules, choices.image);
    std::cerr << printable(trust::describe(verdict, *rules)) << ".\n";
    is_refused = is_refused || verdict.is_refused;
  }
  return is_refused ? Outcome::pending : Outcome::fine;
}

}  // namespace berth::cli
