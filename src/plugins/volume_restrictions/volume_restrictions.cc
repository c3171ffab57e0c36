#include <algorithm>
#include <set>

#include "framework/filter_results.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

constexpr std::size_t disk_tag = 0;
constexpr std::size_t claim_tag = 1;

/// Calls `visit` with each name of the pod's disks, and the pods that it cannot share that disk with.
template <typename Visit>
void for_each_rival(const CycleState& cycle, Visit visit) {
  for (const api::PodVolume& volume : *cycle.shape.spec->volumes) {
    for (const std::string& name : volume.exclusive_names) {
      if (const Storage::DiskUsers* users = cycle.cluster.storage().users_of(name)) {
        visit(name, users->writers);
        visit(name, volume.read_only ? NodeCounts() : users->readers);
      }
    }
  }
}

/// How many times the two pods' disks exclude each other.
std::int64_t shared_disks(const PodShape& pod, const PodShape& other) {
  std::int64_t count = 0;
  for (const api::PodVolume& theirs : *other.spec->volumes) {
    for (const api::PodVolume& ours : *pod.spec->volumes) {
      for (const std::string& name : ours.exclusive_names) {
        count += ours.read_only && theirs.read_only ? 0 : std::ranges::count(theirs.exclusive_names, name);
      }
    }
  }
  return count;
}

class VolumeRestrictions final : public PreFilterPlugin,
                                 public FilterPlugin,
                                 public EnqueueExtensions,
                                 public PreFilterExtensions,
                                 public RefusalFacts {
 public:
  PreFilterResult pre_filter(const CycleState& cycle) override {
    for (const api::PodVolume& volume : *cycle.shape.spec->volumes) {
      if (!volume.claim.empty() && cycle.cluster.storage().claim_of(cycle.pod.object.meta, volume) == nullptr) {
        return {.refusal = fmt::format("persistentvolumeclaim \"{}\" not found", volume.claim),
                .requeue_on = EventSet::storage()};
      }
    }
    return {};
  }

  void filter(const CycleState& cycle, FilterResults& results) override {
    if (!cycle.shape.spec->volumes) {
      return;
    }
    const Storage& storage = cycle.cluster.storage();
    single_pod_claims_.clear();
    claims_in_use_.clear();
    claim_user_.known = false;
    bool has_disks = false;
    for (const api::PodVolume& volume : *cycle.shape.spec->volumes) {
      has_disks = has_disks || !volume.exclusive_names.empty();
      const api::PersistentVolumeClaim* claim =
          volume.claim.empty() ? nullptr : storage.claim_of(cycle.pod.object.meta, volume);
      if (claim != nullptr && (claim->spec.traits.access_modes & api::access::read_write_once_pod) != 0) {
        single_pod_claims_.insert(volume.claim);
        if (storage.is_in_use(claim->meta.key(), cycle.cluster.nodes().present())) {
          claims_in_use_.insert(volume.claim);
        }
      }
    }
    if (!has_disks && claims_in_use_.empty()) {
      return;
    }
    NodeSet& passing = results.add({.tag = disk_tag, .reads_pods = true, .resolvable = true});
    for_each_rival(cycle, [&](const std::string& /*name*/, const NodeCounts& rivals) {
      for (const NodeCount& count : rivals) {
        passing.erase(count.node);
      }
    });
    if (NodeSet& anywhere = results.add({.tag = claim_tag, .reads_pods = true, .resolvable = true});
        !claims_in_use_.empty()) {
      anywhere.reset(anywhere.capacity());
    }
  }

  [[nodiscard]] std::string reason(const CycleState& cycle, std::size_t tag) const override {
    if (tag == claim_tag && !cycle.cluster.features().has(api::Feature::read_write_once_pod_reworded)) {
      return "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode";
    }
    return tag == disk_tag ? "node(s) had no available disk"
                           : "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
                             "already in-use by another pod";
  }

  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t tag, NodeId node) const override {
    std::string taken = tag == claim_tag && !claims_in_use_.empty() ? "claim " + *claims_in_use_.begin() : "a volume";
    for_each_rival(cycle, [&](const std::string& name, const NodeCounts& rivals) {
      taken = tag == disk_tag && rivals.on(node).all() > 0 ? name : taken;
    });
    return "another pod uses " + taken;
  }

  [[nodiscard]] std::optional<PodId> blocker(const CycleState& cycle, std::size_t tag, NodeId node) const override {
    if (tag == disk_tag) {
      return cycle.cluster.find_pod_info(node,
                                         [&](const PodShape& other) { return shared_disks(cycle.shape, other) > 0; });
    }
    return claim_user_.known ? claim_user_.pod : find_claim_user(cycle);
  }

  [[nodiscard]] EventSet events_to_register() const override {
    return EventSet{cluster_event::pod_left} | EventSet::storage();
  }

  void focus(const CycleState& cycle, NodeId node) override {
    disk_conflicts_ = 0;
    for_each_rival(cycle, [&](const std::string& /*name*/, const NodeCounts& rivals) {
      disk_conflicts_ += rivals.on(node).all();
    });
    claim_conflicts_ = std::ssize(claims_in_use_);
  }

  void adjust(const CycleState& cycle, const PodAdjustment& change) override {
    for (const api::PodVolume& theirs : *change.pod.spec->volumes) {
      // kube-scheduler goes by the claim's name here, whatever the pod's namespace.
      claim_conflicts_ += single_pod_claims_.contains(theirs.claim) ? change.sign : 0;
    }
    disk_conflicts_ += change.sign * shared_disks(cycle.shape, change.pod);
  }

  [[nodiscard]] bool passes(std::size_t tag) const override {
    return (tag == disk_tag ? disk_conflicts_ : claim_conflicts_) <= 0;
  }

 private:
  std::optional<PodId> find_claim_user(const CycleState& cycle) const {
    const auto uses_claim = [&](const PodShape& other) {
      return other.namespace_name == cycle.shape.namespace_name &&
             std::ranges::any_of(*other.spec->volumes,
                                 [&](const api::PodVolume& volume) { return claims_in_use_.contains(volume.claim); });
    };
    claim_user_.known = true;
    claim_user_.pod.reset();
    for (const NodeId node : cycle.cluster.nodes().present()) {
      if (!claim_user_.pod && cycle.cluster.storage().volumes_on(node) > 0) {
        claim_user_.pod = cycle.cluster.find_pod_info(node, uses_claim);
      }
    }
    return claim_user_.pod;
  }

  /// The same for every node, so it is looked for once a cycle.
  mutable struct {
    bool known = false;
    std::optional<PodId> pod;
  } claim_user_;
  std::set<std::string> single_pod_claims_;
  std::set<std::string> claims_in_use_;
  std::int64_t disk_conflicts_ = 0;
  std::int64_t claim_conflicts_ = 0;
};

std::unique_ptr<Plugin> make_volume_restrictions(const api::Field& /*args*/, const Handle& /*handle*/) {
  return std::make_unique<VolumeRestrictions>();
}

}  // namespace

/// Keeps apart the pods that cannot share a disk on one node, or a ReadWriteOncePod claim on any.
Registration volume_restrictions_plugin() {
  using enum Point;
  return {.name = "VolumeRestrictions",
          .points = {pre_filter, filter},
          .make = make_volume_restrictions,
          .code = ReasonCode::volume_in_use};
}

}  // namespace berth::plugins
