#include "plugins/trust/judge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "api/decode/values.h"
#include "base/ids.h"
#include "base/string_map.h"
#include "base/text.h"
#include "plugins/trust/signature.h"

namespace berth::trust {
namespace {

using api::Severity;
using api::TrustCheck;
using api::TrustRules;

/// One grade at one time.
struct Evidence {
  const api::ImageTrust& grade;
  Verification signature{.flaw = "it has no signature"};

  // Each is empty where all is well.
  [[nodiscard]] std::string below(double least_coverage) const {
    const api::Coverage coverage = grade.sbom.value_or(api::Coverage());
    if (coverage.percent() >= least_coverage) {
      return "";
    }
    return !grade.sbom ? "it has no SBOM"
                       : fmt::format("its SBOM covers {}% of the packages, {} of {}, and needs {}%",
                                     std::floor(10 * coverage.percent()) / 10, coverage.described, coverage.packages,
                                     least_coverage);
  }
  [[nodiscard]] std::string deeper_than(std::int32_t most) const {
    const std::int32_t depth = signature.depth.value_or(0);
    return depth > most ? fmt::format("its chain has a depth of {}, and may have {}", depth, most) : "";
  }
  [[nodiscard]] std::string shortfall(TrustCheck check, const TrustRules::Tier& tier) const {
    if (check == TrustCheck::sbom) {
      return below(tier.least_coverage);
    }
    if (check == TrustCheck::signature) {
      return signature.flaw.empty() ? deeper_than(tier.most_depth) : signature.flaw;
    }
    if (count(Severity::critical) + count(Severity::high) > 0) {
      return fmt::format("its scan has {} critical and {} high findings", count(Severity::critical),
                         count(Severity::high));
    }
    return grade.scan ? "" : "it has no scan";
  }
  [[nodiscard]] std::int64_t count(Severity severity) const { return grade.scan ? (*grade.scan)[index(severity)] : 0; }
};

std::vector<std::string> below_floor(const Evidence& evidence, const TrustRules::Floor& floor) {
  const std::int64_t low = evidence.count(Severity::low);
  std::vector<std::string> reasons{
      evidence.below(floor.least_coverage), evidence.deeper_than(floor.most_depth),
      low > floor.most_low_findings
          ? fmt::format("its scan has {} low findings, and may have {}", low, floor.most_low_findings)
          : ""};
  std::erase(reasons, "");
  return reasons;
}

Verdict weigh(const Evidence& evidence, const TrustRules& rules) {
  Verdict verdict;
  for (const TrustRules::Tier& tier : rules.tiers) {
    bool passes = true;
    for (const TrustCheck check : tier.checks) {
      const std::string why = evidence.shortfall(check, tier);
      const std::string named = fmt::format("{}: {}", api::trust_check_names[index(check)], why);
      passes = passes && why.empty();
      if (!why.empty() && std::ranges::count(verdict.shortfalls, named) == 0) {
        verdict.shortfalls.push_back(named);
      }
    }
    if (passes) {
      break;
    }
    ++verdict.tier;
  }
  if (auto reasons = rules.floor ? below_floor(evidence, *rules.floor) : std::vector<std::string>(); !reasons.empty()) {
    verdict.is_refused = true;
    verdict.shortfalls = std::move(reasons);
  }
  if (const std::int64_t unknown = evidence.count(Severity::unknown); unknown > 0) {
    verdict.remarks.push_back(
        fmt::format("its scan has {} of unknown severity", counted(static_cast<std::size_t>(unknown), "finding")));
  }
  return verdict;
}

/// Lowers `until` to when the verdict may change by itself.
Verdict judge(const api::ImageTrustStore& trust_store, const TrustRules& rules, const std::string& image,
              api::Time& until) {
  const auto ungraded = [&](std::string why, bool is_refused) {
    return Verdict{.tier = rules.tiers.size() - 1, .is_refused = is_refused, .shortfalls = {std::move(why)}};
  };
  for (const auto& [name, policy] : trust_store.policies) {
    if (!policy.flaw.empty()) {
      return ungraded(fmt::format("the SchedulingPolicy {} cannot be understood: {}", name, policy.flaw), true);
    }
  }
  const std::string digest = api::ImageReference(image).digest;
  const api::ImageTrust* grade = find_in(trust_store.grades, api::grade_name(digest));
  if (grade == nullptr) {
    return ungraded(
        digest.empty() ? "it names no sha256 digest, and a tag can be moved" : "its digest has no ImageTrust",
        rules.floor.has_value());
  }
  if (grade->expires <= trust_store.now) {
    return ungraded("its ImageTrust expired at " + api::format_time(grade->expires), rules.floor.has_value());
  }
  Evidence evidence{.grade = *grade};
  if (grade->signature) {
    evidence.signature = verify(*grade->signature, digest, rules, trust_store.now);
  }
  until = std::min({until, grade->expires, evidence.signature.valid_until});
  return weigh(evidence, rules);
}

}  // namespace

RuleSets rules_in(const api::ImageTrustStore& trust_store, Fallback fallback) {
  static const TrustRules defaults;
  RuleSets sets;
  for (const auto& [name, policy] : trust_store.policies) {
    if (policy.trust) {
      // The rules of a flawed policy may be half read. It still counts as having some, under which nothing runs.
      sets.push_back(policy.flaw.empty() ? &*policy.trust : &defaults);
    }
  }
  if (sets.empty() && fallback == Fallback::default_rules) {
    sets.push_back(&defaults);
  }
  return sets;
}

std::optional<std::size_t> tier_of(const api::Labels& node, const TrustRules& rules) {
  const auto found = std::ranges::find(rules.tiers, node.value_or(rules.node_label, ""), &TrustRules::Tier::node_group);
  return found != rules.tiers.end() ? std::optional<std::size_t>(found - rules.tiers.begin()) : std::nullopt;
}

std::string describe(const Verdict& verdict, const TrustRules& rules) {
  std::vector<std::string> reasons = verdict.shortfalls;
  reasons.insert(reasons.end(), verdict.remarks.begin(), verdict.remarks.end());
  return fmt::format("{:.400} {}{}{}", verdict.image,
                     verdict.is_refused ? "may run nowhere" : "is for " + rules.tiers[verdict.tier].node_group,
                     reasons.empty() ? "" : "; ", fmt::join(reasons, "; "));
}

const Verdict& Judge::of_image(const api::ImageTrustStore& trust_store, const TrustRules& rules,
                               const std::string& image) {
  constexpr api::Time longest_kept = 60;  // A certificate that is not valid yet becomes so.
  auto [kept, hit] = verdicts_.lookup({&rules, image}, trust_store.version);
  if (!hit || trust_store.now < kept.from || trust_store.now >= kept.until) {
    kept.from = trust_store.now;
    kept.until = std::min(trust_store.now, api::last_time) + longest_kept;
    kept.verdict = judge(trust_store, rules, image, kept.until);
    kept.verdict.image = image;
  }
  return kept.verdict;
}

Verdict Judge::of_images(const api::ImageTrustStore& trust_store, const TrustRules& rules,
                         std::span<const std::string> images) {
  Verdict worst;
  for (const std::string& image : images) {
    if (const Verdict& own = of_image(trust_store, rules, image);
        worst.image.empty() ? !worst.is_worse_than(own) : own.is_worse_than(worst)) {
      worst = own;
    }
  }
  return worst;
}

}  // namespace berth::trust
