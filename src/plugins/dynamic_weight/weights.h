#pragma once

#include <string>

#include "api/decode/field.h"
#include "plugins/dynamic_weight/tenants.h"

namespace berth::plugins {

/// α(1 − usage) + β·tier + γ·remaining quota, halved for each round of conflict while the tenant is above its min.
class Weights {
 public:
  /// Errors go to the field's DecodeContext.
  explicit Weights(const api::Field& args);

  /// All namespaces without a quota share one weight: that of an idle tenant of the default tier.
  [[nodiscard]] double of(const ClusterState& cluster, const Tenant& tenant) const;
  /// A sentence with the sum written out. Requires a quota.
  [[nodiscard]] std::string describe(const ClusterState& cluster, const Tenant& tenant) const;

 private:
  struct Terms {
    double usage = 0;
    double tier = 0;
    double remaining = 1;
  };

  [[nodiscard]] const std::string& tier_of(const ClusterState& cluster, const Tenant& tenant) const;
  [[nodiscard]] Terms terms_of(const ClusterState& cluster, const Tenant& tenant) const;
  [[nodiscard]] double sum(const Terms& terms) const;

  double alpha_;
  double beta_;
  double gamma_;
  double floor_;
  std::string tier_label_;
  std::string default_tier_;
  FlatMap<double> tiers_{{"gold", 1.5}, {"silver", 1.0}};
};

}  // namespace berth::plugins
