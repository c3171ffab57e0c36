#include "plugins/volume_binding/claim_matcher.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::plugins {

const ClaimMatcher::Words& ClaimMatcher::reach_of(const ClusterState& cluster, const api::PersistentVolume& volume) {
  auto [words, hit] = reach_.lookup(volume.affinity, cluster.nodes().version());
  if (!hit) {
    const NodeSet nodes = nodes_that_reach(cluster, volume);
    words.clear();
    for (std::uint32_t position = 0; position < nodes.words().size(); ++position) {
      if (nodes.words()[position] != 0) {
        words.push_back({.position = position, .bits = nodes.words()[position]});
      }
    }
  }
  return words;
}

const SuitableVolumes& ClaimMatcher::suitable_for(const ClusterState& cluster, const api::ClaimSpec& wanted) {
  const api::VolumeTraits& traits = wanted.traits;
  const std::string key =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", traits.class_name(), traits.size.value_or(api::Quantity()).exact_millis(),
                  traits.access_modes, traits.is_block, traits.attributes_class,
                  wanted.selector ? wanted.selector->to_string() : "");
  auto [volumes, hit] = suitable_.lookup(key, cluster.nodes().version());
  volumes.update(cluster, wanted, !hit);
  return volumes;
}

NodeSet ClaimMatcher::match_existing(const ClusterState& cluster, const api::PersistentVolumeClaim& claim,
                                     NodeSet nodes, std::map<const api::PersistentVolume*, Words>* taken,
                                     Outcome& outcome) {
  const Storage& storage = cluster.storage();
  // On one node, each earlier claim has taken one volume at most.
  const std::vector<const api::PersistentVolume*> candidates =
      nodes.count() == 1 && storage.set_aside_for(claim) == nullptr
          ? suitable_for(cluster, claim.spec).on(storage, *nodes.begin(), outcome.matches.size() + 1)
          : storage.candidates_for(claim);
  for (const api::PersistentVolume* volume : candidates) {
    const Words& reach = reach_of(cluster, *volume);
    if (!nodes.intersects(reach)) {
      continue;
    }
    if (taken == nullptr) {
      nodes -= reach;
      outcome.matches.push_back({.claim = &claim, .volume = volume});
      continue;
    }
    Words& earlier = (*taken)[volume];
    earlier.resize(reach.size());
    bool is_used = false;
    for (std::size_t i = 0; i < reach.size(); ++i) {
      std::uint64_t& unmatched = nodes.words()[reach[i].position];
      const std::uint64_t takers = reach[i].bits & unmatched & ~earlier[i].bits;
      earlier[i].bits |= takers;
      unmatched &= ~takers;
      is_used = is_used || takers != 0;
    }
    if (is_used) {
      outcome.matches.push_back({.claim = &claim, .volume = volume});
    }
  }
  return nodes;
}

const NodeSet& ClaimMatcher::nodes_with_space(const ClusterState& cluster, const std::string& class_name,
                                              std::int64_t size) {
  auto [nodes, hit] =
      space_.lookup({class_name, size}, cluster.nodes().version() + cluster.storage().version<api::StorageCapacity>());
  if (!hit) {
    nodes.reset(cluster.nodes().capacity());
    for (const auto& [key, capacity] : cluster.storage().all<api::StorageCapacity>()) {
      if (capacity.storage_class == class_name && capacity.nodes && capacity.largest_volume &&
          capacity.largest_volume->units() >= size) {
        nodes |= cluster.matcher().select(*capacity.nodes);
      }
    }
  }
  return nodes;
}

void ClaimMatcher::provision(const ClusterState& cluster, const api::PersistentVolumeClaim& claim, NodeSet needing,
                             NodeSet& undecided, Outcome& outcome) {
  const auto require = [&](const NodeSet& able, bool lacks_space) {
    if (NodeSet failing = (needing & undecided) - able; !failing.empty()) {
      undecided -= failing;
      outcome.failures.push_back({.claim = &claim, .lacks_space = lacks_space, .nodes = std::move(failing)});
    }
  };
  const api::StorageClass& storage_class = *cluster.storage().class_of(claim);
  if (!storage_class.can_provision()) {
    require(NodeSet(needing.capacity()), false);
  } else if (!storage_class.allowed_topologies.empty()) {
    require(cluster.matcher().select(storage_class.allowed_topologies), false);
  }
  const auto* driver = cluster.storage().find<api::CsiDriver>(storage_class.provisioner);
  if (const std::optional<api::Quantity>& size = claim.spec.traits.size;
      size && driver != nullptr && driver->reports_capacity) {
    require(nodes_with_space(cluster, storage_class.meta.name, size->units()), true);
  }
  if (needing.intersects(undecided)) {
    outcome.matches.push_back({.claim = &claim, .volume = nullptr});
  }
}

ClaimMatcher::Outcome ClaimMatcher::match(const ClusterState& cluster,
                                          std::vector<const api::PersistentVolumeClaim*> claims, NodeSet nodes) {
  Outcome outcome;
  // Claims that are being provisioned for a node come first. The others take the smallest volumes, smallest claim
  // first.
  const auto open = std::ranges::stable_partition(
      claims, [](const api::PersistentVolumeClaim* claim) { return claim->selected_node.has_value(); });
  std::ranges::stable_sort(open, {}, [](const api::PersistentVolumeClaim* claim) {
    return claim->spec.traits.size.value_or(api::Quantity());
  });
  std::vector<NodeSet> needing;
  std::map<const api::PersistentVolume*, Words> taken;
  for (const api::PersistentVolumeClaim* claim : claims) {
    if (!claim->selected_node) {
      needing.push_back(match_existing(cluster, *claim, nodes, open.size() > 1 ? &taken : nullptr, outcome));
      continue;
    }
    NodeSet elsewhere = nodes;
    if (const auto selected = cluster.nodes().find(*claim->selected_node)) {
      elsewhere.erase(*selected);
    }
    needing.push_back(nodes -= elsewhere);
    if (!elsewhere.empty()) {
      outcome.failures.push_back({.claim = claim, .lacks_space = false, .nodes = std::move(elsewhere)});
    }
  }
  for (std::size_t position = 0; position < claims.size(); ++position) {
    provision(cluster, *claims[position], std::move(needing[position]), nodes, outcome);
  }
  return outcome;
}

std::vector<ClaimMatcher::Failure> ClaimMatcher::failures(const ClusterState& cluster,
                                                          std::vector<const api::PersistentVolumeClaim*> claims,
                                                          NodeSet nodes) {
  if (claims.size() != 1 || claims.front()->selected_node ||
      cluster.storage().set_aside_for(*claims.front()) != nullptr) {
    return match(cluster, std::move(claims), std::move(nodes)).failures;
  }
  Outcome outcome;
  provision(cluster, *claims.front(), nodes - suitable_for(cluster, claims.front()->spec).served(), nodes, outcome);
  return std::move(outcome.failures);
}

}  // namespace berth::plugins
