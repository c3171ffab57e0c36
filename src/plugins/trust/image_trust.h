#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"

/// The evidence about an image, and the rules that grade it. docs/trust.md has their fields.
namespace berth::api {

/// The parts of "registry/repository:tag@sha256:...". The last two may be empty.
struct ImageReference {
  explicit ImageReference(std::string_view text);

  std::string repository;
  std::string tag;
  std::string digest;  ///< Empty too if it is not a whole SHA-256.
};

/// The name of a digest's ImageTrust.
std::string grade_name(std::string digest);

enum class Severity : std::uint8_t { critical, high, medium, low, negligible, unknown };
inline constexpr auto severity_names =
    std::to_array<std::string_view>({"critical", "high", "medium", "low", "negligible", "unknown"});
using Findings = std::array<std::int64_t, severity_names.size()>;

struct Coverage {
  std::int64_t described = 0;
  std::int64_t packages = 0;

  [[nodiscard]] double percent() const {
    return packages > 0 ? 100 * static_cast<double>(described) / static_cast<double>(packages) : 0;
  }
};

/// Whoever reads it verifies it, so it is on nobody's word.
struct Signature {
  std::string payload_type;  ///< Of a DSSE envelope. Empty where the payload itself is signed.
  std::string payload;
  std::string value;
  std::string certificates;  ///< PEM, the signer's first.
};

struct ImageTrust {
  static constexpr std::string_view kind = "ImageTrust";

  Meta meta;
  std::string digest;
  std::string image;  ///< The repository, with the tag if one was given.
  Time expires = -last_time;
  std::optional<Coverage> sbom;
  std::optional<Findings> scan;
  std::optional<Signature> signature;
};

enum class TrustCheck : std::uint8_t { sbom, scan, signature };
inline constexpr auto trust_check_names =
    std::to_array<std::string_view>({"HasValidSBOM", "CVESeverityBelowHigh", "SignedByTrustedCA"});

struct TrustRules {
  struct Tier {
    std::string node_group;
    std::vector<TrustCheck> checks;
    double least_coverage = 95;
    std::int32_t most_depth = 2;
  };

  struct Floor {
    double least_coverage = 60;
    std::int32_t most_low_findings = 5;
    std::int32_t most_depth = 3;
  };

  std::string node_label = "berth.dev/node-group";
  std::string roots;  ///< PEM.
  std::vector<std::string> identities;
  /// The most trusted first. The last alone has no checks.
  std::vector<Tier> tiers{
      {.node_group = "prod-node-group", .checks = {TrustCheck::sbom, TrustCheck::scan, TrustCheck::signature}},
      {.node_group = "sandbox-node-group"}};
  std::optional<Floor> floor;  ///< In strict mode.
  bool spills = false;         ///< Pods may also use the groups of lower tiers.
};

}  // namespace berth::api
