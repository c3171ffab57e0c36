#include "sim/autoscalers/fleet/offers.h"

#include <algorithm>

#include "api/resources.h"

namespace berth::scaling {
namespace {

/// Stands for the name of a node that is yet to have one.
const std::string unknown_host = "?";

api::ResourceList requests_of(const api::Pod& pod) {
  api::ResourceList requests =
      api::total_requests(*pod.spec->containers, {.with_pod_level = true, .with_overhead = true});
  requests[api::pods] = api::Quantity::from_units(1);
  return requests;
}

}  // namespace

Offers::Offers(ClusterState& cluster, std::span<const NodePool> pools, std::vector<api::Pod> daemons)
    : daemons_(std::move(daemons)) {
  for (const NodePool& pool : pools) {
    pools_.push_back({.first = offers_.size(), .end = offers_.size() + pool.offers.size(), .taints = pool.taints});
    const auto added = offers_.insert(offers_.end(), pool.offers.begin(), pool.offers.end());
    std::ranges::stable_sort(added, offers_.end(), {}, &Offer::cost);
  }
  all_.reset(((offers_.size() / OfferSet::word_size) + 1) * OfferSet::word_size);
  for (std::size_t position = 0; position < offers_.size(); ++position) {
    all_.insert(static_cast<OfferId>(position));
    for (const auto& [name, quantity] : offers_[position].machine->allocatable) {
      cluster.intern_resource(name);
    }
  }
  width_ = cluster.resources().size();
  allocatable_.resize(offers_.size() * width_);
  for (std::size_t position = 0; position < offers_.size(); ++position) {
    for (const auto& [name, quantity] : offers_[position].machine->allocatable) {
      allocatable_[(position * width_) + index(cluster.intern_resource(name))] = api::to_amount(name, quantity);
    }
  }
  room_ = allocatable_;
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    pools_[pool].overhead.resize(width_);
  }
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    for (const api::Pod& pod : pools[pool].static_pods) {
      charge(cluster, pod, of_pool(pool));
    }
  }
  for (const api::Pod& daemon : daemons_) {
    charge(cluster, daemon, select(*daemon.spec->node_rules) & tolerated_by(daemon.spec->tolerations));
  }
}

void Offers::charge(ClusterState& cluster, const api::Pod& daemon, const OfferSet& selected) {
  std::set<std::size_t> pools;
  for (const OfferId id : selected) {
    pools.insert(pools.end(), offers_[index(id)].pool);
  }
  for (const auto& [name, quantity] : requests_of(daemon)) {
    const std::size_t resource = index(cluster.intern_resource(name));
    if (resource >= width_) {
      continue;
    }
    const std::int64_t amount = api::to_amount(name, quantity);
    for (const OfferId id : selected) {
      std::int64_t& left = room_[(index(id) * width_) + resource];
      left = saturate(Wide{left} - amount);
    }
    for (const std::size_t pool : pools) {
      pools_[pool].overhead[resource] = saturate(Wide{pools_[pool].overhead[resource]} + amount);
    }
  }
  for (const api::Container& container : daemon.spec->containers->list) {
    for (const std::size_t pool : pools) {
      std::ranges::copy_if(container.ports, std::back_inserter(pools_[pool].ports),
                           [](const api::Port& port) { return port.host_port != 0; });
    }
  }
}

OfferSet Offers::of_pool(std::size_t pool) const {
  OfferSet found = none();
  for (std::size_t position = pools_[pool].first; position < pools_[pool].end; ++position) {
    found.insert(static_cast<OfferId>(position));
  }
  return found;
}

const OfferSet& Offers::tolerated_by(const Shared<api::Tolerations>& tolerations) const {
  const auto [entry, is_new] = tolerated_.try_emplace(tolerations, all_);
  const auto bars = [&](const api::Taint& taint) {
    return taint.forbids_scheduling() && !api::tolerates(*tolerations, taint);
  };
  for (std::size_t pool = 0; is_new && pool < pools_.size(); ++pool) {
    if (std::ranges::any_of(pools_[pool].taints, bars)) {
      entry->second -= of_pool(pool);
    }
  }
  return entry->second;
}

const Topology& Offers::topology(const std::string& key) const {
  if (const Topology* known = find_in(topologies_, key)) {
    return *known;
  }
  std::vector<const std::string*> values(all_.capacity());
  std::ranges::transform(offers_, values.begin(), [&](const Offer& offer) {
    return key == api::hostname_label ? &unknown_host : offer.label(key);
  });
  return topologies_.try_emplace(key, values).first->second;
}

const OfferSet& Offers::select(const api::Requirement& requirement) const {
  if (const OfferSet* known = find_in(selected_, requirement)) {
    return *known;
  }
  const Topology& values = topology(requirement.key);
  OfferSet found = requirement.accepts(nullptr) ? all_ - values.labelled() : none();
  for (std::size_t position = 0; position < values.domain_count(); ++position) {
    if (const auto domain = static_cast<Domain>(position); requirement.accepts(&values.value(domain))) {
      found |= values.nodes_in(domain);
    }
  }
  return selected_.try_emplace(requirement, std::move(found)).first->second;
}

OfferSet Offers::select(const api::Selector& selector) const {
  OfferSet found = all_;
  for (const api::Requirement& requirement : selector.requirements()) {
    found &= select(requirement);
  }
  return found;
}

OfferSet Offers::select(const std::vector<api::NodeTerm>& terms) const {
  OfferSet found = none();
  for (const api::NodeTerm& term : terms) {
    if (term != api::NodeTerm() && term.name.matches({{"metadata.name", unknown_host}})) {
      found |= select(term.labels);
    }
  }
  return found;
}

OfferSet Offers::select(const api::NodeRules& rules) const {
  return select(api::Selector(rules.selector)) & (rules.required.empty() ? all_ : select(rules.required));
}

}  // namespace berth::scaling
