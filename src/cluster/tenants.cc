#include "cluster/tenants.h"

#include <algorithm>

#include "api/resources.h"

namespace berth {
namespace {

std::vector<Tenant::Limit> limits_of(const Tenant& tenant, ResourceTable& resources) {
  std::map<std::string, Tenant::Limit> by_name;
  for (const auto& [quota_name, quota] : tenant.quotas) {
    for (const auto& [name, quantity] : quota.min) {
      std::optional<std::int64_t>& min = by_name[name].min;
      min = std::max(min.value_or(0), api::to_amount(name, quantity));
    }
    for (const auto& [name, quantity] : quota.max) {
      std::optional<std::int64_t>& max = by_name[name].max;
      max = std::min(max.value_or(INT64_MAX), api::to_amount(name, quantity));
    }
  }
  std::vector<Tenant::Limit> limits;
  limits.reserve(by_name.size());
  for (const auto& [name, limit] : by_name) {
    limits.push_back({.resource = resources.intern(name),
                      .min = limit.min && limit.max ? std::min(limit.min, limit.max) : limit.min,
                      .max = limit.max});
  }
  return limits;
}

}  // namespace

Tenant& Tenants::acquire(const std::string& name) {
  const auto [entry, is_new] = tenants_.try_emplace(name);
  Tenant& tenant = entry->second;
  if (is_new) {
    tenant = {.name = name, .serial = ++serials_};
  }
  ++tenant.pods;
  return tenant;
}

void Tenants::release(Tenant& tenant) {
  if (--tenant.pods == 0 && tenant.quotas.empty()) {
    tenants_.erase(tenants_.find(tenant.name));
  }
}

void Tenants::refile(const Tenant& tenant) {
  if (tenant.waiting_pods > 0 && !tenant.quotas.empty()) {
    asking_.try_emplace(tenant.serial, &tenant);
  } else {
    asking_.erase(tenant.serial);
  }
}

void Tenants::book(Tenant& tenant, const Demands& demands, Standing standing, int sign) {
  if (standing == Standing::idle) {
    return;
  }
  const bool waits = standing == Standing::waiting || standing == Standing::nominated;
  for (const Demand& demand : demands) {
    tenant.accounts.resize(std::max(tenant.accounts.size(), index(demand.resource) + 1));
    Account& account = tenant.accounts[index(demand.resource)];
    const Wide amount = Wide{sign} * (waits ? demand.asked : demand.held);
    (waits ? account.wanted : account.held) += amount;
    account.promised += standing == Standing::nominated ? amount : 0;
    account.leaving += standing == Standing::leaving ? amount : 0;
  }
  if (waits) {
    tenant.waiting_pods = sign > 0 ? tenant.waiting_pods + 1 : tenant.waiting_pods - 1;
  }
  if (waits && tenant.waiting_pods <= 1) {
    refile(tenant);
  }
}

std::optional<api::ElasticQuota> Tenants::exchange(const api::Meta& name, std::optional<api::ElasticQuota> quota,
                                                   ResourceTable& resources) {
  Tenant& tenant = acquire(name.namespace_name);
  quotas_ -= tenant.quotas.size();
  auto before = exchange_entry(tenant.quotas, name.name, std::move(quota));
  quotas_ += tenant.quotas.size();
  tenant.limits = limits_of(tenant, resources);
  refile(tenant);
  release(tenant);
  return before;
}

}  // namespace berth
