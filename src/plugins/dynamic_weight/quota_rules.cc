#include "plugins/dynamic_weight/quota_rules.h"

#include <algorithm>
#include <limits>
#include <map>
#include <ranges>
#include <span>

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

/// Whether the pod asks for something that its tenant's min lists, and is within that once these others are gone.
bool is_within_min(const PodRecord& pod, std::span<const PodShape* const> gone) {
  bool asks_for_guaranteed = false;
  for (const Tenant::Limit& limit : pod.tenant->limits) {
    const std::int64_t asked = demand_for(pod.shape->demands, limit.resource).asked;
    if (!limit.min || asked == 0) {
      continue;
    }
    asks_for_guaranteed = true;
    Wide total = pod.tenant->account(limit.resource).settled() + (pod.nominated ? 0 : asked);
    for (const PodShape* other : gone) {
      total -= demand_for(other->demands, limit.resource).held;
    }
    if (total > *limit.min) {
      return false;
    }
  }
  return asks_for_guaranteed;
}

/// In multiples of its tenant's min.
double size_of(const PodRecord& pod) {
  double size = 0;
  for (const Tenant::Limit& limit : pod.tenant->limits) {
    const auto held = static_cast<double>(demand_for(pod.shape->demands, limit.resource).held);
    size += limit.min ? held / std::max(1.0, static_cast<double>(*limit.min)) : 0;
  }
  return size;
}

}  // namespace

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

bool is_entitled(const PodRecord& pod) { return is_within_min(pod, {}); }

void keep_borrowed(const ClusterState& cluster, const PodRecord& taker, Taking taking,
                   std::vector<const Resident*>& pods) {
  std::vector<const Resident**> order;
  std::vector<const PodShape*> own;
  for (const Resident*& resident : std::views::reverse(pods)) {
    const PodRecord& pod = cluster.pod(resident->pod);
    if (pod.tenant->quota() != nullptr && !pod.object.meta.terminating) {
      order.push_back(&resident);
      if (pod.tenant == taker.tenant) {
        own.push_back(pod.shape);
      }
    }
  }
  if (taking == Taking::largest) {
    std::ranges::stable_sort(order, std::greater{},
                             [&](const Resident** one) { return size_of(cluster.pod((*one)->pod)); });
  }
  const bool takes_their_place = !own.empty() && is_within_min(taker, own);
  std::map<std::uint64_t, Loan> loans;
  for (const Resident** resident : order) {
    const PodRecord& pod = cluster.pod((*resident)->pod);
    if ((pod.tenant != taker.tenant || !takes_their_place) &&
        !loans.try_emplace(pod.tenant->serial, *pod.tenant).first->second.try_to_take(*pod.shape, taking)) {
      *resident = nullptr;
    }
  }
  std::erase(pods, nullptr);
}

bool has_lent(const ClusterState& cluster, const Tenant& lender) {
  const auto covers_most_pods = [](const Tenant::Limit& limit) {
    return limit.min && limit.resource <= resource::memory;
  };
  return std::ranges::any_of(std::views::values(cluster.tenants().all()), [&](const Tenant& other) {
    return &other != &lender && other.quota() != nullptr &&
           (is_borrowing(other) || std::ranges::none_of(other.limits, covers_most_pods));
  });
}

std::optional<Shortage> find_shortage(const ClusterState& cluster) {
  std::vector<Wide> asked(cluster.resources().size());
  for (const auto& [serial, tenant] : cluster.tenants().asking()) {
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
