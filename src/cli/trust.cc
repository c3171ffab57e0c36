#include <absl/strings/escaping.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "admission/policy_book.h"
#include "api/decode_values.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/evidence.h"
#include "cli/manifests.h"
#include "cli/omissions.h"
#include "cli/workspace.h"
#include "trust/judge.h"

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

Result<PolicyBook> read_policies(const OfflineOptions& options) {
  PolicyBook book;
  if (options.live || !options.sources.empty()) {
    const auto intake = Intake::read(options);
    BERTH_TRY(intake);
    BERTH_TRY(check_policy_list((*intake)->input));
    BERTH_TRY((*intake)->flush_warnings());
    for (const api::Manifest& manifest : (*intake)->input.manifests) {
      book.learn(manifest.object);
    }
  }
  return book;
}

}  // namespace

Result<Outcome> grade_image(const OfflineOptions& options, const TrustOptions& choices) {
  std::vector<std::string> warnings;
  Result<api::ImageTrust> grade = gather_evidence(choices, warnings);
  BERTH_TRY(grade);
  Result<PolicyBook> book = read_policies(options);
  BERTH_TRY(book);
  if (grade->signature && !options.live && options.sources.empty()) {
    warnings.emplace_back(
        "without -f or --live there are no root CAs here; the cluster verifies the signature by itself");
  }
  api::Dossier& dossier = book->dossier;
  dossier.now = time_of_day();
  grade->expires =
      dossier.now + std::chrono::ceil<std::chrono::seconds>(choices.lifetime.value_or(std::chrono::days(30))).count();
  book->learn(*grade);
  print_warnings(warnings, true);
  BERTH_TRY(print_manifests(std::vector<Json>(1, manifest_of(*grade)), options.output));
  trust::Judge judge;
  bool is_refused = false;
  for (const api::TrustRules* rules : trust::rules_in(dossier, trust::Fallback::default_rules)) {
    const trust::Verdict& verdict = judge.of_image(dossier, *rules, choices.image);
    std::cerr << printable(trust::describe(verdict, *rules)) << ".\n";
    is_refused = is_refused || verdict.is_refused;
  }
  return is_refused ? Outcome::pending : Outcome::fine;
}

}  // namespace berth::cli
