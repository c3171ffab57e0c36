#include "advice/cost/movable_pods.h"

#include <algorithm>

#include "api/resources.h"
#include "sim/autoscalers/estimate/batch.h"

namespace berth::cost {
namespace {

api::Requirement equals(std::string_view key, std::string value) {
  return {.key = std::string(key), .op = api::Operator::in, .values = {std::move(value)}};
}

class PodSorter {
 public:
  PodSorter(SimulatedCluster& cluster, const SearchScope& scope, const PodRules& rules)
      : cluster_(cluster),
        state_(cluster.state()),
        fleet_(cluster.autoscaling().fleet()),
        offers_(fleet_.offers()),
        scope_(scope),
        rules_(rules),
        irreplaceable_(state_.nodes().capacity()) {}

  MovablePods run() {
    for (const scaling::OfferId id : scope_.offers) {
      const scaling::Offer& offer = offers_[id];
      twins_.try_emplace({offer.pool, offer.machine->instance_type, offer.zone, offer.capacity_type}, id);
    }
    std::ranges::for_each(scope_.nodes, [&](NodeId node) { sort_pods_on(node); });
    for (const PodId pod : scope_.homeless) {
      const std::size_t reach = reach_of(state_.pod(pod));
      if (!reaches_[reach].offers.empty()) {
        entries_.push_back({.pod = pod, .full_reach = reach});
      }
    }
    std::ranges::for_each(rules_.spreads(), [&](const auto& entry) { spreads_.push_back(&entry.second); });
    level_spreads();
    if (scope_.headroom == Headroom::zone) {
      spread_over_zones();
    }
    for (const Entry& entry : entries_) {
      const std::size_t reach = narrowed(entry.full_reach, entry.domains);
      if (reaches_[reach].empty()) {
        anchor(entry.pod);
      } else {
        found_.pods.push_back({.pod = entry.pod, .full_reach = entry.full_reach, .reach = reach});
      }
    }
    std::ranges::for_each(reaches_, [&](Reach& reach) { reach.nodes &= irreplaceable_; });
    found_.reaches = std::move(reaches_);
    found_.irreplaceable = scaling::members_of(irreplaceable_);
    return std::move(found_);
  }

 private:
  struct Entry {
    PodId pod;
    std::size_t full_reach;
    api::Labels domains;
  };

  /// The offer of a node just like it, at no higher price.
  [[nodiscard]] std::optional<scaling::OfferId> twin_of(NodeId node) const {
    const scaling::NodeSummary own = cluster_.autoscaling().summary_of(node);
    const auto* twin = find_in(
        twins_, std::tuple(fleet_.pool_of(node).value_or(SIZE_MAX), own.instance_type, own.zone, own.capacity_type));
    const auto is_as_large = [&](const api::ResourceList::Entry& one) {
      return offers_[*twin].machine->allocatable.value_or(one.first, {}) >= one.second ||
             (one.first != api::cpu && one.first != api::memory && one.first != api::pods);
    };
    return twin != nullptr && offers_[*twin].cost <= fleet_.cost_of(node) &&
                   std::ranges::all_of(state_.nodes()[node].allocatable, is_as_large)
               ? std::optional(*twin)
               : std::nullopt;
  }

  void anchor(PodId pod) {
    found_.anchored.insert(pod);
    irreplaceable_.insert(state_.pod(pod).node.value());
  }

  void sort_pods_on(NodeId node) {
    const std::optional<scaling::OfferId> twin = twin_of(node);
    if (!twin || scope_.lasting.contains(node)) {
      irreplaceable_.insert(node);
    }
    for (const PodInfo& one : state_.pod_infos(node)) {
      const PodRecord& pod = state_.pod(one.pod);
      if (!scaling::must_move(pod)) {
        continue;
      }
      const std::size_t reach = reach_of(pod);
      const bool suits_twin = twin && reaches_[reach].offers.contains(*twin) &&
                              std::ranges::all_of(pod.shape->demands, [&](const Demand& demand) {
                                return demand.asked == 0 || demand.asked <= offers_.room(*twin, demand.resource);
                              });
      // A label may have changed under a pod that runs on.
      const bool is_stray = !reaches_[reach].nodes.contains(node) && reaches_[reach].offers.empty();
      if (is_stray || scope_.lasting.contains(node) || scope_.anchored.contains(one.pod) || rules_.is_anchored(pod) ||
          cluster_.scheduler().hold(pod.object)) {
        anchor(one.pod);
        continue;
      }
      if (!suits_twin) {
        irreplaceable_.insert(node);
      }
      Entry& entry = entries_.emplace_back(Entry{.pod = one.pod, .full_reach = reach});
      for (const std::string& key : rules_.keys_of(*pod.shape)) {
        if (const std::string* value = state_.nodes()[node].meta.labels->find(key)) {
          entry.domains[key] = *value;
        }
      }
    }
  }

  std::size_t intern(Reach reach) {
    const auto [entry, is_new] = positions_.try_emplace(reach, reaches_.size());
    if (is_new) {
      reaches_.push_back(std::move(reach));
    }
    return entry->second;
  }

  std::size_t reach_of(const PodRecord& pod) {
    const api::Labels* node = pod.object.node_name.empty() ? nullptr : &*state_.nodes()[pod.node.value()].meta.labels;
    const std::string arch = node != nullptr ? node->value_or(api::arch_label, "") : "";
    const bool shuns_spot = node != nullptr && api::capacity_type_of(*node) != api::spot;
    const auto [entry, is_new] = by_shape_.try_emplace({pod.shape, arch, shuns_spot});
    if (!is_new) {
      return entry->second;
    }
    const api::PodSpec& spec = *pod.shape->spec;
    NodeMatcher& matcher = state_.matcher();
    Reach reach{.offers = scope_.offers & offers_.select(*spec.node_rules) & offers_.tolerated_by(spec.tolerations),
                .nodes = (matcher.match(spec.node_rules).allowed & matcher.match(spec.tolerations).allowed) -
                         state_.nodes().cordoned()};
    for (const std::vector<api::NodeTerm>& terms : scaling::volume_terms(state_, pod.object)) {
      reach.offers &= offers_.select(terms);
      reach.nodes &= matcher.select(terms);
    }
    for (std::size_t pool = 0; pool < fleet_.pools().size() && !pod.shape->host_ports.empty(); ++pool) {
      if (scaling::any_collide(pod.shape->host_ports, offers_.ports_of(pool))) {
        reach.offers -= offers_.of_pool(pool);
      }
    }
    if (shuns_spot) {
      reach.offers -= spot().offers;
      reach.nodes -= spot().nodes;
    }
    const std::size_t position = intern(std::move(reach));
    return entry->second = arch.empty() ? position : narrowed(position, {{std::string(api::arch_label), arch}});
  }

  const Reach& spot() {
    if (!spot_) {
      spot_ = {.offers = offers_.none(), .nodes = NodeSet(state_.nodes().capacity())};
      for (const scaling::OfferId offer : offers_.all()) {
        spot_->offers.set(offer, offers_[offer].capacity_type == api::spot);
      }
      for (const NodeId node : state_.nodes().present()) {
        spot_->nodes.set(node, api::capacity_type_of(*state_.nodes()[node].meta.labels) == api::spot);
      }
    }
    return *spot_;
  }

  std::size_t narrowed(std::size_t reach, const api::Labels& domains) {
    for (const auto& [key, value] : domains) {
      const auto [entry, is_new] = by_domain_.try_emplace({reach, key, value});
      if (const api::Selector within({equals(key, value)}); is_new) {
        entry->second = intern({.offers = reaches_[reach].offers & offers_.select(within),
                                .nodes = reaches_[reach].nodes & state_.matcher().select(within)});
      }
      reach = entry->second;
    }
    return reach;
  }

  /// Whether the pod could be given this domain.
  bool can_go(const Entry& entry, const std::string& key, const std::string& value) {
    api::Labels domains = entry.domains;
    domains[key] = value;
    const Reach& reach = reaches_[narrowed(entry.full_reach, domains)];
    return !reach.offers.empty() || reach.nodes.intersects(irreplaceable_);
  }

  [[nodiscard]] std::set<std::string> values_of(const std::string& key) const {
    std::set<std::string> values;
    for (const Topology* topology : {&offers_.topology(key), &state_.nodes().topology(key)}) {
      for (std::size_t domain = 0; domain < topology->domain_count(); ++domain) {
        values.insert(topology->value(static_cast<Domain>(domain)));
      }
    }
    return values;
  }

  /// Pods may be skewed as they run, but could not be placed so again.
  void level_spreads() {
    std::map<const SelectorCounts*, std::vector<Entry*>> members;
    for (Entry& entry : entries_) {
      for (const SelectorCounts* selection : state_.pod(entry.pod).shape->selected_by) {
        if (rules_.spreads().contains(selection)) {
          members[selection].push_back(&entry);
        }
      }
    }
    std::erase_if(spreads_, [&](const PodRules::Spread* one) {
      return !one->is_hard || one->key == api::hostname_label || !members.contains(one->pods.get());
    });
    std::ranges::sort(spreads_, {}, [&](const PodRules::Spread* one) {
      return std::tuple(members[one->pods.get()].front()->pod, one->key, one->max_skew,
                        members[one->pods.get()].size());
    });
    std::ranges::for_each(spreads_, [&](const PodRules::Spread* one) { level(*one, members[one->pods.get()]); });
  }

  void level(const PodRules::Spread& spread, std::span<Entry* const> members) {
    std::map<std::string, std::int64_t> counts;
    for (const std::string& value : values_of(spread.key)) {
      if (std::ranges::any_of(members, [&](const Entry* one) { return can_go(*one, spread.key, value); })) {
        counts[value];
      }
    }
    for (const NodeCount& count : spread.pods->pods) {
      if (std::int64_t* sum = find_in(counts, state_.nodes()[count.node].meta.labels->value_or(spread.key, ""))) {
        *sum += count.live;
      }
    }
    for (bool has_moved = !counts.empty(); std::exchange(has_moved, false);) {
      for (Entry* entry : members) {
        auto& [emptiest, fewest] = *std::ranges::min_element(counts, {}, [](const auto& one) { return one.second; });
        std::int64_t* own = find_in(counts, entry->domains.value_or(spread.key, ""));
        if (own != nullptr && *own - fewest > spread.max_skew && can_go(*entry, spread.key, emptiest)) {
          --*own;
          ++fewest;
          entry->domains[spread.key] = emptiest;
          has_moved = true;
        }
      }
    }
  }

  /// The least headroom is needed where the zones are alike.
  void spread_over_zones() {
    const std::string key(api::zone_label);
    const std::set<std::string> zones = values_of(key);
    std::map<std::string, double> loads;
    std::map<std::pair<WorkloadName, std::string>, std::size_t> replicas;
    const auto size = [&](const Entry& entry) {
      const Use use = nominal_use(*state_.pod(entry.pod).shape);
      return scaling::size_of(api::cpu, use[0]) + scaling::size_of(api::memory, use[1]);
    };
    std::ranges::stable_sort(entries_, std::greater{},
                             [&](const Entry& entry) { return std::pair(entry.domains.contains(key), size(entry)); });
    for (Entry& entry : entries_) {
      const WorkloadName workload = workload_of(state_.pod(entry.pod).object.meta);
      std::vector<std::string> choices;
      std::ranges::copy_if(zones, std::back_inserter(choices), [&](const std::string& zone) {
        return !entry.domains.contains(key) && can_go(entry, key, zone);
      });
      if (!choices.empty()) {
        entry.domains[key] = std::ranges::min(
            choices, {}, [&](const std::string& zone) { return std::pair(replicas[{workload, zone}], loads[zone]); });
      }
      const std::string zone = entry.domains.value_or(key, "");
      ++replicas[{workload, zone}];
      loads[zone] += size(entry);
    }
  }

  SimulatedCluster& cluster_;
  const ClusterState& state_;
  const scaling::Fleet& fleet_;
  const scaling::Offers& offers_;
  const SearchScope& scope_;
  const PodRules& rules_;
  NodeSet irreplaceable_;
  std::optional<Reach> spot_;
  std::map<std::tuple<std::size_t, std::string, std::string, std::string>, scaling::OfferId> twins_;
  std::vector<Entry> entries_;
  std::vector<const PodRules::Spread*> spreads_;
  std::vector<Reach> reaches_;
  std::map<Reach, std::size_t> positions_;
  std::map<std::tuple<const PodShape*, std::string, bool>, std::size_t> by_shape_;
  std::map<std::tuple<std::size_t, std::string, std::string>, std::size_t> by_domain_;
  MovablePods found_;
};

}  // namespace

MovablePods find_movable_pods(SimulatedCluster& cluster, const SearchScope& scope, const PodRules& rules) {
  return PodSorter(cluster, scope, rules).run();
}

}  // namespace berth::cost
