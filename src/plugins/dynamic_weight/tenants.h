#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/string_map.h"
#include "framework/status_writes.h"
#include "plugins/dynamic_weight/elastic_quota.h"
#include "plugins/registry.h"

namespace berth::plugins {

/// What one namespace has of one resource.
struct Account {
  Wide held = 0;
  Wide leaving = 0;   ///< The part of `held` that terminating pods have.
  Wide wanted = 0;    ///< By pods that wait for a node.
  Wide promised = 0;  ///< The part of `wanted` for which room is being made.

  /// What it will hold once the preemptions under way are over.
  [[nodiscard]] Wide settled() const { return held - leaving + promised; }
};

/// A namespace's accounts. It is a tenant in earnest only while it has a quota.
struct Tenant {
  struct Limit {
    ResourceId resource{};
    std::optional<std::int64_t> min;
    std::optional<std::int64_t> max;
  };

  std::string name;
  std::uint64_t serial = 0;                         ///< Above zero, and never reused.
  std::map<std::string, api::ElasticQuota> quotas;  ///< By name.
  std::vector<Limit> limits;                        ///< Of them all: the lowest max, and the highest min within that.
  std::vector<Account> accounts;                    ///< By resource.
  std::set<PodId> preemptors;                       ///< Its placed pods for which room was made.
  std::size_t pods = 0;
  std::size_t waiting_pods = 0;

  [[nodiscard]] bool has_quota() const { return !quotas.empty(); }
  [[nodiscard]] Account account(ResourceId resource) const {
    return index(resource) < accounts.size() ? accounts[index(resource)] : Account();
  }
};

/// How long tenants have been asking for more than is free.
struct Contention {
  std::uint64_t conflicts = 0;  ///< That have ever begun.
  std::uint64_t rounds = 0;     ///< Of the present one. Zero if there is none.
  std::size_t turns_left = 0;   ///< In this round.
};

inline constexpr auto tenant_metrics = std::to_array<PluginMetric>({
    {"berth_tenant_weight", "The weight by which a tenant's pods take their turns.", "tenant"},
    {"berth_tenant_conflicts_total", "Times that tenants have begun to ask for more than is free."},
});

/// Every namespace that has a pod or a quota. All have accounts, so that a quota may come after its pods.
class Tenants final : public StateExtension {
 public:
  explicit Tenants(ClusterState& cluster) : cluster_(cluster) {}

  /// Those with a quota and a pod that waits, by serial.
  [[nodiscard]] const std::map<std::uint64_t, const Tenant*>& asking() const { return asking_; }
  [[nodiscard]] bool has_quotas() const { return quotas_ > 0; }
  /// Changes when a quota does.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] const StringMap<Tenant>& all() const { return tenants_; }
  [[nodiscard]] const Tenant& of(PodId pod) const { return *by_pod_[index(pod)]; }
  [[nodiscard]] const Contention& contention() const { return contention_; }
  void set_contention(Contention contention);
  /// Each quota's `used`.
  void write_statuses(BindingHandle& handle);

  bool store(const api::CustomObject& object, bool exists) override;
  void pod_added(PodId pod) override;
  void pod_removed(PodId pod) override { release(*by_pod_[index(pod)]); }
  void count_pod(PodId pod, int sign) override;
  void collect_metrics(std::vector<MetricSample>& samples) const override;

  /// For the metrics. It is the first profile's, as the queue's is.
  std::function<double(const Tenant&)> weight_of;

 private:
  /// The tenant stays where it is until each acquire has had its release.
  Tenant& acquire(const std::string& name);
  void release(Tenant& tenant);
  /// Returns whether it has changed.
  bool set(const api::Meta& name, const std::optional<api::ElasticQuota>& quota);
  void refile(const Tenant& tenant);

  ClusterState& cluster_;
  StringMap<Tenant> tenants_;
  std::vector<Tenant*> by_pod_;
  std::map<std::uint64_t, const Tenant*> asking_;
  Contention contention_;
  StatusWrites statuses_;
  std::uint64_t serials_ = 0;
  std::uint64_t version_ = 0;
  std::size_t quotas_ = 0;
};

/// Requires a state that DynamicWeight has extended.
inline const Tenants& tenants_of(const ClusterState& cluster) { return *cluster.find_extension<Tenants>(); }
inline const Tenant* tenant_of(const ClusterState& cluster, const PodRecord& pod) {
  return &tenants_of(cluster).of(pod.id);
}

}  // namespace berth::plugins
