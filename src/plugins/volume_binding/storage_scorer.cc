#include "plugins/volume_binding/storage_scorer.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace berth::plugins {
namespace {

struct StorageUse {
  Wide requested = 0;
  Wide capacity = 0;
};

bool has_known_capacity(const Storage& storage, const api::PersistentVolumeClaim& claim) {
  const auto* driver = storage.find<api::CsiDriver>(storage.class_of(claim)->provisioner);
  return driver != nullptr && driver->reports_capacity && claim.spec.traits.size;
}

/// The first that would do. kube-scheduler takes any.
const api::StorageCapacity* capacity_for(const ClusterState& cluster, const api::PersistentVolumeClaim& claim,
                                         NodeId node) {
  for (const auto& [key, capacity] : cluster.storage().all<api::StorageCapacity>()) {
    if (capacity.storage_class == claim.spec.traits.class_name() && capacity.largest_volume >= claim.spec.traits.size &&
        capacity.nodes && capacity.nodes->matches(*cluster.nodes()[node].meta.labels)) {
      return &capacity;
    }
  }
  return nullptr;
}

}  // namespace

UtilizationCurve StorageScorer::emptiest_first() {
  UtilizationCurve curve{};
  for (std::size_t percent = 0; percent < curve.size(); ++percent) {
    curve.at(percent) = static_cast<double>(curve.size() - 1 - percent);
  }
  return curve;
}

Scores StorageScorer::score(const ClusterState& cluster, const std::vector<const api::PersistentVolumeClaim*>& claims,
                            const NodeSet& feasible) {
  const auto has_size = [&](const ClaimMatcher::Match& match) {
    return match.volume != nullptr || has_known_capacity(cluster.storage(), *match.claim);
  };
  if (claims.empty() || std::ranges::none_of(matcher_.match(cluster, claims, feasible).matches, has_size)) {
    return {};
  }
  scores_.assign(feasible.capacity(), 0);
  for (const NodeId node : feasible) {
    NodeSet only(feasible.capacity());
    only.insert(node);
    scores_[index(node)] = score_on(cluster, node, matcher_.match(cluster, claims, std::move(only)).matches);
  }
  return {.by_node = scores_};
}

// As in kube-scheduler, what is to be provisioned counts only on a node where no claim gets an existing volume.
std::uint8_t StorageScorer::score_on(const ClusterState& cluster, NodeId node,
                                     const std::vector<ClaimMatcher::Match>& matches) const {
  const bool has_existing = std::ranges::any_of(matches, &ClaimMatcher::Match::volume);
  std::map<std::string, StorageUse> by_class;
  for (const auto& [claim, volume] : matches) {
    const api::StorageCapacity* room =
        !has_existing && has_known_capacity(cluster.storage(), *claim) ? capacity_for(cluster, *claim, node) : nullptr;
    if (volume != nullptr || room != nullptr) {
      StorageUse& use = by_class[claim->spec.traits.class_name()];
      use.requested += claim->spec.traits.size.value_or(api::Quantity()).units();
      use.capacity =
          room != nullptr ? room->free.units() : use.capacity + volume->traits.size.value_or(api::Quantity()).units();
    }
  }
  double sum = 0;
  for (const auto& [name, use] : by_class) {
    const bool is_full = use.capacity == 0 || use.requested > use.capacity;
    sum += is_full ? curve_.back() : curve_.at(static_cast<std::size_t>(use.requested * 100 / use.capacity));
  }
  return by_class.empty() ? 0 : static_cast<std::uint8_t>(std::round(sum / static_cast<double>(by_class.size())));
}

}  // namespace berth::plugins
