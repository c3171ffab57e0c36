#include "plugins/dynamic_weight/quota_rules.h"

#include <algorithm>
#include <limits>
#include <map>
#include <ranges>
#include <span>

#include "plugins/default_preemption/gangs.h"

namespace berth::plugins {
namespace {

/// The pods taken so far from one tenant.
class Loan {
 public:
  explicit Loan(const Tenant& tenant) {
    for (const Tenant::Limit& limit : tenant.limits) {
      if (limit.min) {
        parts_.push_back(
            {.resource = limit.resource, .surplus = tenant.account(limit.resource).settled() - *limit.min});
      }
    }
  }

  /// Takes the pod as well, if some resource allows it. One that holds nothing guaranteed is always borrowed.
  bool try_to_take(const PodShape& pod, Taking taking) {
    bool holds_guaranteed = false;
    bool is_allowed = false;
    for (const Part& part : parts_) {
      const std::int64_t held = demand_for(pod.demands, part.resource).held;
      const std::int64_t smallest = std::min(part.smallest, held);
      const Wide left = part.surplus - held;
      holds_guaranteed = holds_guaranteed || held > 0;
      is_allowed = is_allowed || (smallest > 0 && (taking == Taking::whole ? left >= 0 : left + smallest > 0));
    }
    for (Part& part : is_allowed ? std::span(parts_) : std::span<Part>()) {
      const std::int64_t held = demand_for(pod.demands, part.resource).held;
      part.surplus -= held;
      part.smallest = std::min(part.smallest, held);
    }
    return is_allowed || !holds_guaranteed;
  }

 private:
  struct Part {
    ResourceId resource{};
    Wide surplus = 0;
    std::int64_t smallest = std::numeric_limits<std::int64_t>::max();
  };

  std::vector<Part> parts_;
};

/// The pods that must be placed for this one to be, itself included, and for which no room is being made yet.
std::vector<const PodShape*> newcomers_with(const CycleState& cycle, const PodRecord& pod) {
  std::vector<const PodShape*> newcomers(pod.nominated ? 0 : 1, pod.shape);
  const PodGroupStatus* gang = group_of(cycle, *pod.shape);
  if (gang == nullptr) {
    return newcomers;
  }
  std::int64_t lacking = -gang->spare() - std::ssize(newcomers) - std::ranges::count_if(gang->waiting, [&](PodId id) {
    return cycle.cluster.pod(id).nominated.has_value();
  });
  for (const PodId id : gang->waiting) {
    if (const PodRecord& member = cycle.cluster.pod(id); &member != &pod && !member.nominated && lacking-- > 0) {
      newcomers.push_back(member.shape);
    }
  }
  return newcomers;
}

Wide sum_of(std::span<const PodShape* const> pods, ResourceId resource, std::int64_t Demand::* amount) {
  Wide sum = 0;
  for (const PodShape* pod : pods) {
    sum += demand_for(pod->demands, resource).*amount;
  }
  return sum;
}

/// Whether the pod asks for something that its tenant's min lists, and is within that once these others are gone.
bool is_within_min(const CycleState& cycle, const PodRecord& pod, std::span<const PodShape* const> gone) {
  const std::vector<const PodShape*> newcomers = newcomers_with(cycle, pod);
  bool asks_for_guaranteed = false;
  for (const Tenant::Limit& limit : tenant_of(cycle.cluster, pod)->limits) {
    const Wide added = sum_of(newcomers, limit.resource, &Demand::asked);
    if (!limit.min || (added == 0 && demand_for(pod.shape->demands, limit.resource).asked == 0)) {
      continue;
    }
    asks_for_guaranteed = true;
    if (tenant_of(cycle.cluster, pod)->account(limit.resource).settled() + added -
            sum_of(gone, limit.resource, &Demand::held) >
        *limit.min) {
      return false;
    }
  }
  return asks_for_guaranteed;
}

/// In multiples of its tenant's min.
double size_of(const CycleState& cycle, const PodRecord& pod) {
  double size = 0;
  for (const Tenant::Limit& limit : tenant_of(cycle.cluster, pod)->limits) {
    const auto held = static_cast<double>(demand_for(pod.shape->demands, limit.resource).held);
    size += limit.min ? held / std::max(1.0, static_cast<double>(*limit.min)) : 0;
  }
  return size;
}

/// A tenant's preemptors, the most important first. The members of a gang stand together.
std::vector<std::vector<PodId>> preemptors_of(const CycleState& cycle, const Tenant& tenant) {
  std::vector<PodId> pods;
  std::ranges::copy_if(tenant.preemptors, std::back_inserter(pods),
                       [&](PodId id) { return !cycle.cluster.pod(id).object.meta.terminating; });
  std::ranges::stable_sort(pods, {}, [&](PodId id) {
    const PodRecord& pod = cycle.cluster.pod(id);
    return std::pair(-std::int64_t{pod.shape->priority}, pod.assumption);
  });
  std::vector<std::vector<PodId>> units;
  std::map<const PodGroupStatus*, std::size_t> gangs;
  for (const PodId id : pods) {
    const PodGroupStatus* gang = group_of(cycle, *cycle.cluster.pod(id).shape);
    std::size_t unit = gang != nullptr ? gangs.try_emplace(gang, units.size()).first->second : units.size();
    if (unit == units.size() || std::cmp_greater_equal(units[unit].size(), gang->min_members)) {
      unit = units.size();
      units.emplace_back();
    }
    units[unit].push_back(id);
  }
  return units;
}

std::set<PodId> find_reclaimed(const CycleState& cycle, const Tenant& tenant) {
  std::set<PodId> covered;
  std::vector<Wide> used(tenant.limits.size());
  for (const std::vector<PodId>& unit : preemptors_of(cycle, tenant)) {
    std::vector<const PodShape*> shapes(unit.size());
    std::ranges::transform(unit, shapes.begin(), [&](PodId id) { return cycle.cluster.pod(id).shape; });
    std::vector<Wide> with_it = used;
    bool fits = true;
    for (std::size_t position = 0; position < used.size(); ++position) {
      if (const Tenant::Limit& limit = tenant.limits[position]; limit.min) {
        with_it[position] += sum_of(shapes, limit.resource, &Demand::held);
        fits = fits && with_it[position] <= *limit.min;
      }
    }
    if (fits && with_it != used) {
      used = std::move(with_it);
      covered.insert(unit.begin(), unit.end());
    }
  }
  return covered;
}

}  // namespace

bool Reclaimed::contains(const CycleState& cycle, PodId pod) {
  const Tenant* tenant = tenant_of(cycle.cluster, cycle.cluster.pod(pod));
  if (!tenant->preemptors.contains(pod)) {
    return false;
  }
  const auto [known, is_new] = by_tenant_.try_emplace(tenant);
  if (is_new) {
    known->second = find_reclaimed(cycle, *tenant);
  }
  return known->second.contains(pod);
}

bool is_borrowing(const Tenant& tenant) {
  bool has_min = false;
  for (const Tenant::Limit& limit : tenant.limits) {
    has_min = has_min || limit.min.has_value();
    if (limit.min && tenant.account(limit.resource).settled() > *limit.min) {
      return true;
    }
  }
  return !has_min && tenant.account(resource::pods).settled() > 0;
}

bool is_entitled(const CycleState& cycle, const PodRecord& pod) { return is_within_min(cycle, pod, {}); }

void keep_borrowed(const CycleState& cycle, Taking taking, Reclaimed& reclaimed, std::vector<const PodInfo*>& pods) {
  const ClusterState& cluster = cycle.cluster;
  const PodRecord& taker = cycle.pod;
  std::vector<const PodInfo**> order;
  std::vector<const PodShape*> own;
  for (const PodInfo*& pod_info : std::views::reverse(pods)) {
    const PodRecord& pod = cluster.pod(pod_info->pod);
    if (tenant_of(cycle.cluster, pod)->has_quota() && !pod.object.meta.terminating) {
      order.push_back(&pod_info);
      if (tenant_of(cycle.cluster, pod) == tenant_of(cycle.cluster, taker)) {
        own.push_back(pod.shape);
      }
    }
  }
  if (taking == Taking::largest) {
    std::ranges::stable_sort(order, std::greater{},
                             [&](const PodInfo** one) { return size_of(cycle, cluster.pod((*one)->pod)); });
  }
  const bool takes_their_place = !own.empty() && is_within_min(cycle, taker, own);
  std::map<std::uint64_t, Loan> loans;
  std::map<const PodGroupStatus*, std::int64_t> losses;
  for (const PodInfo** pod_info : order) {
    const PodRecord& pod = cluster.pod((*pod_info)->pod);
    if (tenant_of(cycle.cluster, pod) == tenant_of(cycle.cluster, taker) && takes_their_place) {
      continue;
    }
    const PodGroupStatus* gang = running_gang_of(cycle, **pod_info);
    const bool goes_with_gang = taking != Taking::whole && gang != nullptr && losses[gang] > gang->spare();
    Loan& loan = loans.try_emplace(tenant_of(cycle.cluster, pod)->serial, *tenant_of(cycle.cluster, pod)).first->second;
    if (!reclaimed.contains(cycle, (*pod_info)->pod) && (loan.try_to_take(*pod.shape, taking) || goes_with_gang)) {
      ++losses[gang];
    } else {
      *pod_info = nullptr;
    }
  }
  std::erase(pods, nullptr);
}

bool has_lent(const ClusterState& cluster, const Tenant& lender) {
  const auto covers_most_pods = [](const Tenant::Limit& limit) {
    return limit.min && limit.resource <= resource::memory;
  };
  return std::ranges::any_of(std::views::values(tenants_of(cluster).all()), [&](const Tenant& other) {
    return &other != &lender && other.has_quota() &&
           (is_borrowing(other) || std::ranges::none_of(other.limits, covers_most_pods));
  });
}

std::optional<Shortage> find_shortage(const ClusterState& cluster) {
  std::vector<Wide> asked(cluster.resources().size());
  for (const auto& [serial, tenant] : tenants_of(cluster).asking()) {
    for (std::size_t position = 0; position < tenant->accounts.size(); ++position) {
      const Account& account = tenant->accounts[position];
      const auto limit = std::ranges::find(tenant->limits, static_cast<ResourceId>(position), &Tenant::Limit::resource);
      const std::optional<std::int64_t> max = limit != tenant->limits.end() ? limit->max : std::nullopt;
      asked[position] += max ? std::clamp<Wide>(*max - account.held, 0, account.wanted) : account.wanted;
    }
  }
  std::optional<Shortage> worst;
  double worst_share = 0;
  for (std::size_t position = 0; position < asked.size(); ++position) {
    const auto resource = static_cast<ResourceId>(position);
    const ResourceColumns& columns = cluster.resources()[resource];
    if (columns.total_allocatable == 0) {
      continue;  // Nobody contends for what no node has.
    }
    const double share =
        static_cast<double>(asked[position] - columns.total_free) / static_cast<double>(columns.total_allocatable);
    if (share > worst_share) {
      worst_share = share;
      worst = {.resource = resource, .asked = asked[position], .free = columns.total_free};
    }
  }
  return worst;
}

}  // namespace berth::plugins
