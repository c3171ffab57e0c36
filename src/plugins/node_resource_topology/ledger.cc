#include "plugins/node_resource_topology/ledger.h"

#include <algorithm>

#include "api/resources.h"

namespace berth::plugins::numa {
namespace {

/// A report names no pods. It is taken to show the oldest, as far as all that it says is taken can account for them.
class Account {
 public:
  explicit Account(const Zones& zones) {
    for (const Zones::ZoneAmounts& stock : zones.stocks()) {
      const std::int64_t taken =
          std::max<std::int64_t>(0, sum_in(stock.allocatable, zones.all()) - sum_in(stock.free, zones.all()));
      entries_.push_back({.name = stock.name, .unexplained = taken, .staying = taken});
    }
  }

  /// False if the report cannot include such a pod.
  bool explain(const api::ResourceList& requests, bool is_gone) {
    if (std::ranges::any_of(entries_,
                            [&](const Entry& entry) { return entry.amount_in(requests) > entry.unexplained; })) {
      return false;
    }
    for (Entry& entry : entries_) {
      entry.unexplained -= entry.amount_in(requests);
      entry.staying -= is_gone ? entry.amount_in(requests) : 0;
    }
    return true;
  }

  /// What init containers keep is no sign that a pod which has left is still in the report.
  void allow_for_init_containers(const Needs& needs) {
    for (Entry& entry : entries_) {
      entry.unexplained -=
          std::min(entry.unexplained, entry.amount_in(needs.whole.requests) - entry.amount_in(needs.lasting));
    }
  }

  /// Nor does it say which zones a pod has, so the room that one leaves counts only as far as it is certain.
  void credit(const api::ResourceList& departed, Zones& zones) const {
    for (std::size_t position = 0; position < entries_.size(); ++position) {
      const Entry& entry = entries_[position];
      zones.bound_use(zones.stocks()[position], entry.staying - std::min(entry.unexplained, entry.amount_in(departed)));
    }
  }

 private:
  struct Entry {
    std::string_view name;
    std::int64_t unexplained;
    std::int64_t staying;

    [[nodiscard]] std::int64_t amount_in(const api::ResourceList& requests) const {
      return api::to_amount(name, requests.value_or(name, {}));
    }
  };

  std::vector<Entry> entries_;
};

}  // namespace

Zones reckon(const ClusterState& cluster, NodeId node, const TopologyReport& report, std::span<const PodId> gone,
             std::span<const PodId> coming) {
  Zones zones(report.topology);
  std::vector<PodId> pods = cluster.pods_on(node);
  std::ranges::sort(pods, {}, [&](PodId id) {
    const PodRecord& pod = cluster.pod(id);
    return std::tuple(pod.object.status.started, pod.assumption, pod.object.meta.created, pod.arrival, id);
  });
  Account account(zones);
  std::vector<Needs> reported;
  std::vector<Needs> unreported;
  for (const PodId id : pods) {
    Needs needs(*cluster.pod(id).shape->spec->containers);
    const bool is_gone = std::ranges::count(gone, id) > 0;
    if (report.may_know_of(cluster.pod(id)) && account.explain(needs.lasting, is_gone)) {
      spans_zones(needs, zones) ? zones.assume_wide_memory_group() : void();
      reported.push_back(std::move(needs));
    } else if (!is_gone) {
      unreported.push_back(std::move(needs));
    }
  }
  std::ranges::for_each(reported, [&](const Needs& needs) { account.allow_for_init_containers(needs); });
  account.credit(report.departed, zones);
  zones.dissolve_empty_memory_groups();
  for (const PodId id : coming) {
    unreported.emplace_back(*cluster.pod(id).shape->spec->containers);
  }
  std::ranges::for_each(unreported, [&](const Needs& needs) { admit(needs, zones); });
  return zones;
}

}  // namespace berth::plugins::numa
