#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/objects.h"

namespace berth {

namespace api {
struct Autoscaler;
}

inline constexpr std::string_view revision_hash_label = "controller-revision-hash";

/// A workload, or a pod that has none.
struct WorkloadName {
  std::string namespace_name;
  api::Owner owner;

  /// As kubectl takes it: "deployment/web".
  [[nodiscard]] std::string resource() const;
  /// As berth takes it: "shop/deployment/web", or for one of several parts "shop/raycluster/demo:head".
  [[nodiscard]] std::string to_string() const {
    return namespace_name + "/" + resource() + (owner.part.empty() ? "" : ":") + owner.part;
  }
  /// Whether it is the other, or the custom resource that the other is a part of.
  [[nodiscard]] bool covers(const WorkloadName& other) const {
    return namespace_name == other.namespace_name && owner.kind_name == other.owner.kind_name &&
           owner.name == other.owner.name && (owner.part.empty() || owner.part == other.owner.part);
  }
  [[nodiscard]] bool is_pod() const { return owner.kind_name == "Pod"; }

  auto operator<=>(const WorkloadName&) const = default;
};

WorkloadName name_of(const api::Workload& workload);
WorkloadName target_of(const api::Autoscaler& scaler);

/// The workload that a pod belongs to as its user sees it: for one that a Deployment's ReplicaSet made, the Deployment.
/// For one of a custom resource that the input has, its part.
WorkloadName workload_of(const api::Meta& pod);

/// Reads "deploy/web", "deployment.apps/web" or "shop/deploy/web". Nothing if `text` has no such form.
std::optional<WorkloadName> parse_workload_name(std::string_view text, const std::string& default_namespace);

}  // namespace berth
