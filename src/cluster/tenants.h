#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/objects.h"
#include "base/string_map.h"
#include "cluster/demand.h"

namespace berth {

/// Where a pod stands, as far as quotas and gangs care.
enum class Standing : std::uint8_t {
  idle,  ///< It has no node and asks for none: it is gated, or being deleted.
  waiting,
  nominated,
  placed,
  leaving
};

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

/// How long tenants have been asking for more than is free. Like the queue, it is outside any transaction.
struct Contest {
  std::uint64_t conflicts = 0;  ///< That have ever begun.
  std::uint64_t rounds = 0;     ///< Of the present one. Zero if there is none.
  std::size_t turns_left = 0;   ///< In this round.
};

/// Every namespace that has a pod or a quota. All have accounts, so that a quota may come after its pods.
class Tenants {
 public:
  /// Those with a quota and a pod that waits, by serial.
  [[nodiscard]] const std::map<std::uint64_t, const Tenant*>& asking() const { return asking_; }
  [[nodiscard]] bool has_quotas() const { return quotas_ > 0; }
  [[nodiscard]] const StringMap<Tenant>& all() const { return tenants_; }
  [[nodiscard]] const Tenant* find(const std::string& name) const { return find_in(tenants_, name); }

  /// For a pod. The tenant stays where it is until each acquire has had its release.
  Tenant& acquire(const std::string& name);
  void release(Tenant& tenant);
  /// Enters a pod in the accounts or, with a `sign` of -1, takes it out.
  void book(Tenant& tenant, const Demands& demands, Standing standing, int sign);
  /// Stores or, given nothing, removes a quota, and returns what was there.
  std::optional<api::ElasticQuota> exchange(const api::Meta& name, std::optional<api::ElasticQuota> quota,
                                            ResourceTable& resources);

 private:
  void refile(const Tenant& tenant);

  StringMap<Tenant> tenants_;
  std::map<std::uint64_t, const Tenant*> asking_;
  std::uint64_t serials_ = 0;
  std::size_t quotas_ = 0;
};

}  // namespace berth
