#include "plugins/dynamic_weight/tenants.h"

#include <algorithm>

#include "api/resources.h"
#include "base/json_text.h"

namespace berth::plugins {
namespace {

std::vector<Tenant::Limit> limits_of(const Tenant& tenant, ClusterState& cluster) {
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
    limits.push_back({.resource = cluster.intern_resource(name),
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

void Tenants::set_contention(Contention contention) {
  cluster_.journal().record([this, before = std::exchange(contention_, contention)] { contention_ = before; });
}

void Tenants::pod_added(PodId pod) {
  by_pod_.resize(std::max(by_pod_.size(), index(pod) + 1));
  by_pod_[index(pod)] = &acquire(cluster_.pod(pod).shape->namespace_name);
}

void Tenants::count_pod(PodId pod, int sign) {
  const PodRecord& record = cluster_.pod(pod);
  Tenant& tenant = *by_pod_[index(pod)];
  const SchedulingStatus status = record.status();
  if (status == SchedulingStatus::idle) {
    return;
  }
  if (record.node && record.was_nominated && sign > 0) {
    tenant.preemptors.insert(pod);
  } else if (record.was_nominated) {
    tenant.preemptors.erase(pod);
  }
  const bool waits = status == SchedulingStatus::waiting || status == SchedulingStatus::nominated;
  for (const Demand& demand : record.shape->demands) {
    tenant.accounts.resize(std::max(tenant.accounts.size(), index(demand.resource) + 1));
    Account& account = tenant.accounts[index(demand.resource)];
    const Wide amount = Wide{sign} * (waits ? demand.asked : demand.held);
    (waits ? account.wanted : account.held) += amount;
    account.promised += status == SchedulingStatus::nominated ? amount : 0;
    account.leaving += status == SchedulingStatus::leaving ? amount : 0;
  }
  if (waits) {
    tenant.waiting_pods = sign > 0 ? tenant.waiting_pods + 1 : tenant.waiting_pods - 1;
  }
  if (waits && tenant.waiting_pods <= 1) {
    refile(tenant);
  }
}

bool Tenants::store(const api::CustomObject& object, bool exists) {
  const auto* quota = object.as<api::ElasticQuota>();
  return quota != nullptr && set(object.meta, exists ? std::optional(*quota) : std::nullopt);
}

// A quota's controller keeps writing its status, which is no change.
bool Tenants::set(const api::Meta& name, const std::optional<api::ElasticQuota>& quota) {
  Tenant& tenant = acquire(name.namespace_name);
  quotas_ -= tenant.quotas.size();
  auto before = exchange_entry(tenant.quotas, name.name, quota);
  quotas_ += tenant.quotas.size();
  tenant.limits = limits_of(tenant, cluster_);
  refile(tenant);
  release(tenant);
  const bool is_new = before != quota;
  version_ += is_new ? 1 : 0;
  cluster_.journal().record([this, name, before = std::move(before)] { set(name, before); });
  return is_new;
}

void Tenants::write_statuses(BindingHandle& handle) {
  const ResourceTable& resources = cluster_.resources();
  for (const auto& [name, tenant] : tenants_) {
    Json used = Json::object();
    for (std::size_t position = 0; tenant.has_quota() && position < resources.size(); ++position) {
      const auto id = static_cast<ResourceId>(position);
      const bool is_requested = id != resource::pods && id != resource::padded_cpu && id != resource::padded_memory;
      if ((is_requested && tenant.account(id).held > 0) ||
          std::ranges::count(tenant.limits, id, &Tenant::Limit::resource) > 0) {
        used[resources.name(id)] = api::format_amount(resources.name(id), tenant.account(id).held);
      }
    }
    for (const auto& [quota_name, quota] : tenant.quotas) {
      const std::string patch =
          text_of(Json::array({{{"op", "add"}, {"path", "/status"}, {"value", {{"used", used}}}}}));
      statuses_.offer(quota.meta.uid,
                      {.object = "ElasticQuota " + quota.meta.key(),
                       .path = object_path("scheduling.x-k8s.io/v1alpha1", "elasticquotas", quota.meta),
                       .patch_type = "json-patch",
                       .digest = patch,
                       .patch = [patch](const std::string& /*answer*/) { return std::string(patch); }},
                      handle);
    }
  }
  statuses_.end_round();
}

void Tenants::collect_metrics(std::vector<MetricSample>& samples) const {
  constexpr std::size_t most_tenants = 200;
  std::vector<MetricSample> weights;
  for (const auto& [name, tenant] : tenants_) {
    if (tenant.has_quota()) {
      weights.push_back({.metric = tenant_metrics[0].name, .label_value = name, .value = weight_of(tenant)});
    }
  }
  std::ranges::sort(weights, {},
                    [](const MetricSample& one) { return std::pair(-one.value, std::string_view(one.label_value)); });
  weights.resize(std::min(weights.size(), most_tenants));
  std::ranges::move(weights, std::back_inserter(samples));
  samples.push_back({.metric = tenant_metrics[1].name, .value = static_cast<double>(contention_.conflicts)});
}

}  // namespace berth::plugins
