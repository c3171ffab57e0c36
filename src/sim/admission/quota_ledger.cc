#include "sim/admission/quota_ledger.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "api/resources.h"
#include "base/text.h"
#include "sim/controllers/claims.h"

namespace berth {
namespace {

using Usage = QuotaLedger::Usage;

constexpr Wide one_object = 1000;

void add_usage(Usage& sum, const Usage& more, Wide times = 1) {
  for (const auto& [name, amount] : more) {
    sum[name] += amount * times;
  }
}

bool is_compute(std::string_view resource) {
  return resource == api::cpu || resource == api::memory || resource == api::ephemeral_storage;
}

Usage usage_of(const api::ResourceList& requests, const api::ResourceList& limits) {
  Usage usage{{"count/pods", one_object}, {"pods", one_object}};
  for (const auto& [name, request] : requests) {
    usage["requests." + name] = request.exact_millis();
    if (is_compute(name) || api::is_huge_pages(name)) {
      usage[name] = request.exact_millis();
    }
  }
  for (const auto& [name, limit] : limits) {
    if (is_compute(name)) {
      usage["limits." + name] = limit.exact_millis();
    }
  }
  return usage;
}

Usage usage_of(const api::Pod& pod) {
  const api::Containers& containers = *pod.spec->containers;
  api::ResourceList limits = api::total_limits(containers);
  for (const auto& [name, overhead] : containers.overhead) {
    if (limits.value_or(name, {}) != api::Quantity()) {
      limits[name] += overhead;
    }
  }
  return usage_of(api::total_requests(containers, {.with_resize = true, .with_pod_level = true, .with_overhead = true}),
                  limits);
}

/// Of the claims of one StorageClass.
struct ClaimTotals {
  Wide count = 0;
  Wide size = 0;

  void add(const api::PersistentVolumeClaim& claim) {
    count += one_object;
    size += claim.spec.traits.size.value_or(api::Quantity()).exact_millis();
  }
};

Usage usage_of(const std::string& storage_class, const ClaimTotals& claims) {
  const std::string of_class = storage_class + ".storageclass.storage.k8s.io/";
  return {{"count/persistentvolumeclaims", claims.count},
          {"persistentvolumeclaims", claims.count},
          {"requests.storage", claims.size},
          {of_class + "persistentvolumeclaims", claims.count},
          {of_class + "requests.storage", claims.size}};
}

Usage usage_of(const api::PersistentVolumeClaim& claim) {
  ClaimTotals one;
  one.add(claim);
  return usage_of(claim.spec.traits.class_name(), one);
}

Usage usage_of(api::WorkloadKind kind) {
  using enum api::WorkloadKind;
  if (kind == replication_controller) {
    return {{"count/replicationcontrollers", one_object}, {"replicationcontrollers", one_object}};
  }
  const std::string_view group = kind == job || kind == cron_job ? "batch" : "apps";
  return {{fmt::format("count/{}s.{}", lower_case(api::kind_name(kind)), group), one_object}};
}

bool is_in_scope(const api::Pod& pod, const api::ResourceQuota& quota) {
  if (quota.scopes.empty()) {
    return true;
  }
  const api::PodSpec& spec = *pod.spec;
  api::Labels scopes{{spec.containers->has_deadline ? "Terminating" : "NotTerminating", ""},
                     {api::qos_class(*spec.containers) == "BestEffort" ? "BestEffort" : "NotBestEffort", ""}};
  if (!spec.handling->priority_class.empty()) {
    scopes["PriorityClass"] = spec.handling->priority_class;
  }
  if (std::ranges::any_of(*spec.pod_terms, [](const api::PodTerm& term) {
        return !term.namespaces.empty() || term.namespace_selector;
      })) {
    scopes["CrossNamespacePodAffinity"];
  }
  return quota.scopes.matches(scopes);
}

bool is_in_scope(const api::PersistentVolumeClaim& claim, const api::ResourceQuota& quota) {
  const std::string& name = claim.spec.traits.attributes_class;
  return std::ranges::all_of(quota.scopes.requirements(), [&](const api::Requirement& scope) {
    return scope.key == "VolumeAttributesClass" && scope.accepts(name.empty() ? nullptr : &name);
  });
}

/// A quota on CPU or memory has every container state it, unless the pod states resources as a whole.
Result<> check_stated(const api::ResourceQuota& quota, const api::Containers& containers) {
  if (!containers.pod_requests.empty() || !containers.pod_limits.empty()) {
    return {};
  }
  std::vector<std::string> missing;
  for (const std::string_view name :
       {"cpu", "limits.cpu", "limits.memory", "memory", "requests.cpu", "requests.memory"}) {
    std::vector<std::string_view> silent;
    for (const api::Container& one : quota.hard.contains(name) ? containers.list : std::span<const api::Container>()) {
      if (!(name.starts_with("limits.") ? one.limits : one.requests).contains(name.substr(name.find('.') + 1))) {
        silent.push_back(one.name);
      }
    }
    if (!silent.empty()) {
      std::ranges::sort(silent);
      missing.push_back(fmt::format("{} for: {}", name, fmt::join(silent, ",")));
    }
  }
  return missing.empty() ? Result<>()
                         : fail("failed quota: {}: must specify {}", quota.meta.name, fmt::join(missing, "; "));
}

Result<> check_room(const api::ResourceQuota& quota, const Usage& used, const Usage& wanted) {
  std::array<std::vector<std::string>, 3> figures;
  for (const auto& [name, hard] : quota.hard) {
    const std::array<Wide, 3> amounts{wanted.value_or(name, 0), used.value_or(name, 0), hard.exact_millis()};
    if (amounts[0] <= 0 || amounts[0] + amounts[1] <= amounts[2]) {
      continue;
    }
    const bool is_in_bytes = name.ends_with("memory") || name.ends_with("storage") || name.contains("hugepages-");
    for (std::size_t column = 0; column < amounts.size(); ++column) {
      figures[column].push_back(
          fmt::format("{}={}", name, api::Quantity::from_millis(amounts[column]).to_string(is_in_bytes)));
    }
  }
  return figures[0].empty() ? Result<>()
                            : fail("exceeded quota: {}, requested: {}, used: {}, limited: {}", quota.meta.name,
                                   fmt::join(figures[0], ","), fmt::join(figures[1], ","), fmt::join(figures[2], ","));
}

}  // namespace

void QuotaLedger::add(const api::ResourceQuota& quota) {
  api::ResourceQuota& kept = accounts_[quota.meta.namespace_name][quota.meta.name].quota;
  api::ResourceList used = quota.used;
  used.fill_from(kept.used);
  kept = quota;
  kept.used = std::move(used);
}

void QuotaLedger::trust_statuses() {
  for (auto& [namespace_name, accounts] : accounts_) {
    for (auto& [name, account] : accounts) {
      Usage seen = usage_of_claims(account.quota, false);
      add_usage(seen, objects_[namespace_name]);
      add_usage(seen, account.of_pods);
      add_usage(seen, account.of_departed_pods = account.of_departing_pods);
      for (const auto& [resource, used] : account.quota.used) {
        account.unseen[resource] = std::max<Wide>(0, used.exact_millis() - seen.value_or(resource, 0));
      }
    }
  }
}

void QuotaLedger::count_pod(PodId pod, int sign) {
  const api::Pod& object = cluster_.pod(pod).object;
  if (auto* accounts = find_in(accounts_, object.meta.namespace_name)) {
    const Usage usage = usage_of(object);
    for (auto& [name, account] : *accounts) {
      if (is_in_scope(object, account.quota)) {
        add_usage(object.meta.terminating ? account.of_departing_pods : account.of_pods, usage, sign);
      }
    }
  }
}

Usage QuotaLedger::usage_of_claims(const api::ResourceQuota& quota, bool with_applied) const {
  std::map<std::string, ClaimTotals> by_class;
  const auto& claims = cluster_.storage().all<api::PersistentVolumeClaim>();
  const std::string prefix = quota.meta.namespace_name + "/";
  for (auto entry = claims.lower_bound(prefix); entry != claims.end() && entry->first.starts_with(prefix); ++entry) {
    if ((with_applied || !entry->second.meta.uid.empty()) && is_in_scope(entry->second, quota)) {
      by_class[entry->second.spec.traits.class_name()].add(entry->second);
    }
  }
  Usage usage;
  for (const auto& [storage_class, totals] : by_class) {
    add_usage(usage, usage_of(storage_class, totals));
  }
  return usage;
}

Result<> QuotaLedger::check(const api::Pod& pod, const api::Pod* replaced, std::int64_t count) const {
  const auto* accounts = find_in(accounts_, pod.meta.namespace_name);
  if (accounts == nullptr) {
    return {};
  }
  Usage wanted;
  add_usage(wanted, usage_of(pod), count);
  for (const auto& [name, account] : *accounts) {
    BERTH_TRY(is_in_scope(pod, account.quota) ? check_stated(account.quota, *pod.spec->containers) : Result<>());
  }
  for (const auto& [name, account] : *accounts) {
    Usage used = account.unseen;
    add_usage(used, account.of_pods);
    for (const auto& [resource, amount] : account.of_departing_pods) {
      used[resource] += std::max<Wide>(0, amount - account.of_departed_pods.value_or(resource, 0));
    }
    if (replaced != nullptr && is_in_scope(*replaced, account.quota)) {
      add_usage(used, usage_of(*replaced), -count);
    }
    BERTH_TRY(is_in_scope(pod, account.quota) ? check_room(account.quota, used, wanted) : Result<>());
  }
  return {};
}

Result<> QuotaLedger::check_creation(const api::Pod& pod) const {
  BERTH_TRY(check(pod));
  return has_quota(pod.meta.namespace_name) ? check(missing_ephemeral_claims(cluster_, pod)) : Result<>();
}

void QuotaLedger::count_object(const std::string& namespace_name, api::WorkloadKind kind) {
  add_usage(objects_[namespace_name], usage_of(kind));
}

Result<> QuotaLedger::create_object(const std::string& namespace_name, api::WorkloadKind kind) {
  const auto* accounts = find_in(accounts_, namespace_name);
  if (accounts == nullptr) {
    return {};
  }
  for (const auto& [name, account] : *accounts) {
    Usage used = account.unseen;
    add_usage(used, objects_[namespace_name]);
    BERTH_TRY(account.quota.scopes.empty() ? check_room(account.quota, used, usage_of(kind)) : Result<>());
  }
  count_object(namespace_name, kind);
  return {};
}

Result<> QuotaLedger::check(std::span<const api::PersistentVolumeClaim> claims) const {
  const auto* accounts = claims.empty() ? nullptr : find_in(accounts_, claims.front().meta.namespace_name);
  if (accounts == nullptr) {
    return {};
  }
  for (const auto& [name, account] : *accounts) {
    Usage wanted;
    for (const api::PersistentVolumeClaim& claim : claims) {
      add_usage(wanted, usage_of(claim), is_in_scope(claim, account.quota) ? 1 : 0);
      if (const auto* before = cluster_.storage().find<api::PersistentVolumeClaim>(claim.meta.key())) {
        add_usage(wanted, usage_of(*before), is_in_scope(*before, account.quota) ? -1 : 0);
      }
    }
    if (std::ranges::any_of(account.quota.hard, [&](const auto& limit) { return wanted.contains(limit.first); })) {
      Usage used = usage_of_claims(account.quota, true);
      add_usage(used, account.unseen);
      BERTH_TRY(check_room(account.quota, used, wanted));
    }
  }
  return {};
}

}  // namespace berth
