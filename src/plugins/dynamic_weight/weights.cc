#include "plugins/dynamic_weight/weights.h"

#include <algorithm>
#include <cmath>

#include "api/decode/values.h"
#include "plugins/dynamic_weight/quota_rules.h"

namespace berth::plugins {
namespace {

constexpr double largest_factor = 1000;

double decode_factor(const api::Field& field) { return api::decode_number(field, 0, largest_factor).value_or(1); }

/// From 0 to 1.
double share_of(Wide part, Wide whole) {
  return whole <= 0 ? 0 : std::clamp(static_cast<double>(part) / static_cast<double>(whole), 0.0, 1.0);
}

}  // namespace

Weights::Weights(const api::Field& args)
    : alpha_(decode_factor(args["alpha"])),
      beta_(decode_factor(args["beta"])),
      gamma_(decode_factor(args["gamma"])),
      floor_(api::decode_number(args["weightFloor"], 1 / largest_factor, 1).value_or(0.125)),
      tier_label_(args["tierLabel"] ? api::decode_label_key(args["tierLabel"]) : "berth.dev/tier"),
      default_tier_(args["defaultTier"] ? args["defaultTier"].string() : "silver") {
  for (const api::Field tier : args["tiers"].members()) {
    tiers_[tier.key()] = decode_factor(tier);
  }
  if (!tiers_.contains(default_tier_)) {
    args["defaultTier"].fail("is not one of the tiers");
  }
}

const std::string& Weights::tier_of(const ClusterState& cluster, const Tenant& tenant) const {
  const std::string* named = nullptr;
  for (const auto& [name, quota] : tenant.quotas) {
    named = named != nullptr ? named : quota.meta.labels->find(tier_label_);
  }
  named = named != nullptr ? named : cluster.listers().labels_of(tenant.name).find(tier_label_);
  return named != nullptr ? *named : default_tier_;
}

Weights::Terms Weights::terms_of(const ClusterState& cluster, const Tenant& tenant) const {
  Terms terms{.tier = tiers_.value_or(default_tier_, 1)};
  if (!tenant.has_quota()) {
    return terms;
  }
  terms.tier = tiers_.value_or(tier_of(cluster, tenant), terms.tier);
  for (const ResourceId id : {resource::cpu, resource::memory}) {
    terms.usage = std::max(terms.usage, share_of(tenant.account(id).held, cluster.resources()[id].total_allocatable));
  }
  for (const Tenant::Limit& limit : tenant.limits) {
    if (limit.max && *limit.max > 0) {  // A max of zero forbids a resource, and says nothing of the others.
      terms.remaining = std::min(terms.remaining, 1 - share_of(tenant.account(limit.resource).held, *limit.max));
    }
  }
  return terms;
}

double Weights::sum(const Terms& terms) const {
  return (alpha_ * (1 - terms.usage)) + (beta_ * terms.tier) + (gamma_ * terms.remaining);
}

double Weights::of(const ClusterState& cluster, const Tenant& tenant) const {
  constexpr std::uint64_t most_halvings = 64;
  const std::uint64_t rounds = tenants_of(cluster).contention().rounds;
  const bool is_halved = rounds > 0 && tenant.has_quota() && is_borrowing(tenant);
  const int halvings = is_halved ? static_cast<int>(std::min(rounds, most_halvings)) : 0;
  // The floor is a share of the tenant's own weight, so that tiers still count among borrowers.
  return std::max(1 / largest_factor, sum(terms_of(cluster, tenant))) * std::max(floor_, std::ldexp(1.0, -halvings));
}

std::string Weights::describe(const ClusterState& cluster, const Tenant& tenant) const {
  const Terms terms = terms_of(cluster, tenant);
  const std::string& tier = tier_of(cluster, tenant);
  const double weight = of(cluster, tenant);
  return fmt::format(
      "Its weight is {:.3g}, from a usage of {:.2f}, the tier {}{} at {:g}, and {:.2f} of its quota remaining{}.",
      sum(terms), terms.usage, tier, tiers_.contains(tier) ? "" : " (unknown, so the default)", terms.tier,
      terms.remaining, weight < sum(terms) ? fmt::format("; conflict has cut it to {:.3g}", weight) : "");
}

}  // namespace berth::plugins
