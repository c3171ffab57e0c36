#pragma once

#include <map>
#include <span>
#include <string>

#include "base/error.h"
#include "state/cluster_state.h"

namespace berth {

/// The ResourceQuotas with what each has in use, and the admission plugin that holds pods and claims to them.
/// A refusal is in the API server's words.
class QuotaLedger final : public StateExtension {
 public:
  explicit QuotaLedger(const ClusterState& cluster) : cluster_(cluster) {}

  /// In place of any earlier one of that name. Requires that the state has no pods yet.
  void add(const api::ResourceQuota& quota);
  /// Call once the present state is in. What a status counts beyond that, such as pods that the input lacks, stays
  /// used.
  void trust_statuses();

  [[nodiscard]] bool has_quota(const std::string& namespace_name) const { return accounts_.contains(namespace_name); }

  /// For `count` pods like `pod`, which is admitted. Each is made in place of one like `replaced`, if that is given.
  [[nodiscard]] Result<> check(const api::Pod& pod, const api::Pod* replaced = nullptr, std::int64_t count = 1) const;
  /// For a new pod that has its name, and for the claims of its ephemeral volumes.
  [[nodiscard]] Result<> check_creation(const api::Pod& pod) const;
  /// For claims of one namespace. Of one that is in the state, only its growth counts.
  [[nodiscard]] Result<> check(std::span<const api::PersistentVolumeClaim> claims) const;

  /// For a workload of the present state.
  void count_object(const std::string& namespace_name, api::WorkloadKind kind);
  /// Counts a new one, unless a quota refuses it.
  Result<> create_object(const std::string& namespace_name, api::WorkloadKind kind);

  /// In thousandths, by the names that a quota gives to resources.
  using Usage = FlatMap<Wide>;

 private:
  struct Account {
    api::ResourceQuota quota;
    Usage of_pods;
    Usage of_departing_pods;
    Usage of_departed_pods;  ///< Those of the input that were terminating, which are taken to have gone.
    Usage unseen;
  };

  bool store(const api::CustomObject& /*object*/, bool /*exists*/) override { return false; }
  void count_pod(PodId pod, int sign) override;
  [[nodiscard]] Usage usage_of_claims(const api::ResourceQuota& quota, bool with_applied) const;

  const ClusterState& cluster_;
  std::map<std::string, Usage> objects_;                            ///< By namespace.
  std::map<std::string, std::map<std::string, Account>> accounts_;  ///< By namespace, then by name.
};

}  // namespace berth
