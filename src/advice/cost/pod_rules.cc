#include "advice/cost/pod_rules.h"

#include <algorithm>

#include "state/pod_index.h"
#include "state/topology_spread.h"

namespace berth::cost {
namespace {

bool is_hard_on_host(const HeldTerm& term, bool repels) {
  return term.weight == 0 && term.repels == repels && term.topology_key == api::hostname_label;
}

template <typename T>
void sort_out(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

}  // namespace

PodRules::PodRules(const ClusterState& cluster) : cluster_(cluster) {
  std::set<const PodShape*> seen;
  for (const PodId id : cluster.all_pods()) {
    const PodShape& shape = *cluster.pod(id).shape;
    for (const api::SpreadConstraint& constraint :
         seen.insert(&shape).second ? *shape.spec->spread : api::SpreadConstraints()) {
      const auto pods = spread_pods(cluster, shape, constraint.selector_for(*shape.labels));
      const auto [first, last] = spreads_.equal_range(pods.get());
      const auto is_same = [&](const auto& other) {
        return other.second.key == constraint.topology_key && other.second.is_hard == constraint.hard &&
               other.second.max_skew == constraint.max_skew;
      };
      if (pods && std::none_of(first, last, is_same)) {
        spreads_.emplace(pods.get(), Spread{.pods = pods,
                                            .key = constraint.topology_key,
                                            .max_skew = constraint.max_skew,
                                            .is_hard = constraint.hard});
      }
    }
  }
}

std::uint32_t PodRules::counter(const void* subject, Role role, std::int64_t number) {
  return counters_.try_emplace({subject, role, number}, static_cast<std::uint32_t>(counters_.size())).first->second;
}

void PodRules::describe(const PodShape& pod, PodClass& described) {
  for (const SelectorCounts* selection : pod.selected_by) {
    if (std::ranges::any_of(selection->held, [](const HeldTerm& term) { return is_hard_on_host(term, true); })) {
      described.counters.push_back(counter(selection, Role::selected));
      described.limits.push_back({.counter = counter(selection, Role::holder)});
    }
    // Spread over hosts allows more where no host is without. The search does not count on that.
    for (auto [entry, last] = spreads_.equal_range(selection); entry != last; ++entry) {
      if (const Spread& spread = entry->second; spread.is_hard && spread.key == api::hostname_label) {
        described.counters.push_back(counter(selection, Role::selected));
        described.limits.push_back(
            {.counter = described.counters.back(), .most = spread.max_skew - 1, .is_certain = false});
      }
    }
  }
  for (const PodShape::Term& term : pod.terms) {
    if (is_hard_on_host(term.held(), true)) {
      described.counters.push_back(counter(term.selector_counts.get(), Role::holder));
      described.limits.push_back({.counter = counter(term.selector_counts.get(), Role::selected)});
    }
  }
  for (const api::Port& port : pod.host_ports) {
    described.counters.push_back(
        counter(nullptr, Role::port, (std::int64_t{port.host_port} << 2U) + std::to_underlying(port.protocol)));
    described.limits.push_back({.counter = described.counters.back(), .is_certain = port.host_ip.empty()});
  }
  sort_out(described.counters);
  sort_out(described.limits);
}

void PodRules::keep_apart(const PodShape& pod, std::size_t most, PodClass& described) {
  described.counters.push_back(counter(&pod, Role::selected));
  described.limits.push_back(
      {.counter = described.counters.back(), .most = static_cast<std::int32_t>(most) - 1, .is_certain = false});
}

std::set<std::string> PodRules::keys_of(const PodShape& pod) const {
  std::set<std::string> keys;
  std::ranges::transform(*pod.spec->spread, std::inserter(keys, keys.end()), &api::SpreadConstraint::topology_key);
  std::ranges::transform(*pod.spec->pod_terms, std::inserter(keys, keys.end()), &api::PodTerm::topology_key);
  for (const SelectorCounts* selection : pod.selected_by) {
    for (const HeldTerm& term : selection->held) {
      if (term.weight == 0) {
        keys.insert(term.topology_key);
      }
    }
    for (auto [entry, last] = spreads_.equal_range(selection); entry != last; ++entry) {
      keys.insert(entry->second.key);
    }
  }
  keys.erase(std::string(api::hostname_label));
  return keys;
}

/// Affinity to a DaemonSet's pods is met on any node that has them.
bool PodRules::needs_neighbours(const PodRecord& pod) const {
  const auto can_move = [](const PodShape* shape) { return !shape->owner->ties_to_node(); };
  const auto is_held_here = [&](const HeldTerm& term) {
    return is_hard_on_host(term, false) && term.holders.on(pod.node.value()).all() > 0;
  };
  return std::ranges::any_of(pod.shape->terms,
                             [&](const PodShape::Term& term) {
                               return is_hard_on_host(term.held(), false) &&
                                      std::ranges::any_of(cluster_.pod_index().shapes_in(*term.selector_counts),
                                                          can_move);
                             }) ||
         std::ranges::any_of(pod.shape->selected_by, [&](const SelectorCounts* selection) {
           return std::ranges::any_of(selection->held, is_held_here);
         });
}

bool PodRules::is_anchored(const PodRecord& pod) const {
  const auto shares_a_disk = [&](const api::PodVolume& volume) {
    const api::PersistentVolumeClaim* claim = cluster_.storage().claim_of(pod.object.meta, volume);
    const NodeCounts* users = claim != nullptr ? cluster_.storage().claim_users(claim->meta.key()) : nullptr;
    return users != nullptr && users->on(pod.node.value()).live > 1 &&
           claim->spec.traits.access_modes == api::access::read_write_once;
  };
  return !pod.shape->spec->handling->claims.empty() || needs_neighbours(pod) ||
         std::ranges::any_of(*pod.shape->spec->volumes, shares_a_disk);
}

}  // namespace berth::cost
