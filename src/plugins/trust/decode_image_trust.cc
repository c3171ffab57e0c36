#include <absl/strings/escaping.h>

#include <algorithm>

#include "api/decode/values.h"
#include "base/text.h"
#include "plugins/trust/decode_policy.h"

namespace berth::api {
namespace {

std::int64_t decode_count(const Field& field) { return field.int32(0).value_or(0); }

Findings decode_findings(const Field& field) {
  field.allow(severity_names);
  Findings findings{};
  std::ranges::transform(severity_names, findings.begin(), [&](std::string_view name) {
    return decode_count(name == "critical" || name == "high" ? field[name].required() : field[name]);
  });
  return findings;
}

TrustRules::Tier decode_tier(const Field& field) {
  using enum TrustCheck;
  field.allow({"nodeGroup", "require", "minCoverage", "maxChainDepth"});
  if (!is_label_value(field["nodeGroup"].required().text())) {
    field["nodeGroup"].fail("must be a valid label value");
  }
  TrustRules::Tier tier{.node_group = field["nodeGroup"].string()};
  tier.checks = field["require"].list([](const Field& check) {
    const auto& names = trust_check_names;
    return check.required()
        .choice<TrustCheck>({{names[0], sbom}, {names[1], scan}, {names[2], signature}})
        .value_or(signature);
  });
  tier.least_coverage = decode_number(field["minCoverage"], 1, 100).value_or(tier.least_coverage);
  tier.most_depth = field["maxChainDepth"].int32(1).value_or(tier.most_depth);
  return tier;
}

std::vector<TrustRules::Tier> decode_tiers(const Field& field) {
  std::vector<TrustRules::Tier> tiers = field.list(decode_tier);
  std::set<std::string_view> groups;
  for (const TrustRules::Tier& tier : tiers) {
    if (tier.checks.empty() != (&tier == &tiers.back())) {
      field.fail("the last tier is for all other images, so it alone must require nothing");
    } else if (!groups.insert(tier.node_group).second) {
      field.fail(fmt::format("two tiers have the node group {}", tier.node_group));
    }
  }
  return tiers;
}

}  // namespace

ImageReference::ImageReference(std::string_view text) {
  constexpr std::string_view algorithm = "sha256:";
  constexpr std::size_t digits = 64;
  const std::string_view named = text.substr(0, text.find('@'));
  const std::string_view pinned = text.substr(std::min(named.size() + 1, text.size()));
  const std::size_t colon = named.find(':', named.rfind('/') + 1);  // Any before that is a port's.
  repository = named.substr(0, colon);
  tag = colon == std::string_view::npos ? "" : named.substr(colon + 1);
  if (pinned.starts_with(algorithm) && pinned.size() == algorithm.size() + digits &&
      is_lower_hex(pinned.substr(algorithm.size()))) {
    digest = pinned;
  }
}

std::string grade_name(std::string digest) {
  std::ranges::replace(digest, ':', '-');
  return digest;
}

std::string decode_base64(const Field& field) {
  std::string bytes;
  if (!absl::Base64Unescape(field.string(), &bytes)) {
    field.fail("is not base64");
  }
  return bytes;
}

TrustRules decode_trust_rules(const Field& field) {
  field.allow({"nodeLabel", "roots", "identities", "tiers", "strict", "spill"});
  TrustRules rules{.roots = field["roots"].string(),
                   .identities = field["identities"].strings(),
                   .spills = field["spill"].boolean()};
  if (!rules.roots.empty() && !rules.roots.contains("-----BEGIN CERTIFICATE-----")) {
    field["roots"].fail("expected the certificates themselves, in PEM");
  }
  if (field["nodeLabel"]) {
    rules.node_label = decode_label_key(field["nodeLabel"]);
  }
  if (!field["tiers"].items().empty()) {
    rules.tiers = decode_tiers(field["tiers"]);
  }
  const Field strict = field["strict"];
  strict.allow({"enabled", "minCoverage", "maxLowFindings", "maxChainDepth"});
  TrustRules::Floor floor;
  floor.least_coverage = decode_number(strict["minCoverage"], 0, 100).value_or(floor.least_coverage);
  floor.most_low_findings = strict["maxLowFindings"].int32(0).value_or(floor.most_low_findings);
  floor.most_depth = strict["maxChainDepth"].int32(1).value_or(floor.most_depth);
  if (strict && strict["enabled"].boolean(true)) {
    rules.floor = floor;
  }
  return rules;
}

Object decode_image_trust(const Field& object, Meta meta, Pool& /*pool*/) {
  object.allow({"apiVersion", "kind", "metadata", "spec"});
  const Field spec = object["spec"];
  spec.allow({"image", "digest", "expiresAt", "sbom", "scan", "signature"});
  ImageTrust grade{.meta = std::move(meta),
                   .digest = ImageReference("@" + spec["digest"].required().string()).digest,
                   .image = spec["image"].string(),
                   .expires = decode_time(spec["expiresAt"].required())};
  if (grade.digest.empty()) {
    spec["digest"].fail("expected sha256: and 64 hexadecimal digits");
  } else if (grade.meta.name != grade_name(grade.digest)) {
    object["metadata"]["name"].fail("must be " + grade_name(grade.digest));
  }
  if (const Field sbom = spec["sbom"]) {
    sbom.allow({"described", "packages"});
    grade.sbom = {.described = decode_count(sbom["described"]), .packages = decode_count(sbom["packages"])};
    if (grade.sbom->described > grade.sbom->packages) {
      sbom["described"].fail("is more than packages");
    }
  }
  if (spec["scan"]) {
    grade.scan = decode_findings(spec["scan"]);
  }
  if (const Field signature = spec["signature"]) {
    signature.allow({"payloadType", "payload", "value", "certificates"});
    grade.signature = {.payload_type = signature["payloadType"].string(),
                       .payload = decode_base64(signature["payload"].required()),
                       .value = decode_base64(signature["value"].required()),
                       .certificates = signature["certificates"].string()};
  }
  return grade;
}

}  // namespace berth::api
