#include <algorithm>
#include <map>
#include <set>

#include "base/slot_cache.h"
#include "base/text.h"
#include "framework/filter_results.h"
#include "plugins/registry.h"
#include "state/volume_reach.h"

namespace berth::plugins {
namespace {

using DiskName = std::pair<std::string, std::string>;  ///< Driver and handle.

std::optional<api::Disk> disk_of(const Storage& storage, const api::Meta& pod, const api::PodVolume& volume) {
  const api::PersistentVolumeClaim* claim = storage.claim_of(pod, volume);
  if (claim == nullptr) {
    return volume.disk;
  }
  if (const auto* bound = storage.find<api::PersistentVolume>(claim->spec.volume_name)) {
    return bound->disk;
  }
  const api::StorageClass* storage_class = storage.class_of(*claim);
  if (storage_class == nullptr) {
    return std::nullopt;
  }
  api::Disk promised = api::driver_of(storage_class->provisioner);
  promised.handle = "to be provisioned for " + claim->meta.key();
  return promised;
}

/// The distinct volumes on one node, against its limits.
class Attachments {
 public:
  void reset(const ClusterState& cluster, NodeId node) {
    node_ = node;
    csi_ = cluster.storage().find<api::CsiNode>(cluster.nodes().name(node));
    users_.clear();
    attached_.clear();
    if (csi_ == nullptr) {
      return;
    }
    for (const PodInfo& pod_info : cluster.pod_infos(node)) {
      add(cluster, pod_info.pod, 1);
    }
    for (const api::VolumeAttachment* attachment : cluster.storage().attachments_on(cluster.nodes().name(node))) {
      const auto* volume = cluster.storage().find<api::PersistentVolume>(attachment->volume);
      if (volume != nullptr && volume->disk && volume->disk->in_tree_plugin.empty()) {
        attached_.emplace(attachment->attacher, volume->disk->handle);
      }
    }
  }

  void add(const ClusterState& cluster, PodId pod, int sign) {
    for (const DiskName& disk : disks_of(cluster, pod)) {
      users_[disk] += sign;
      if (users_[disk] == 0) {
        users_.erase(disk);
      }
    }
  }

  /// The volumes of a pod that count on this node.
  [[nodiscard]] std::set<DiskName> disks_of(const ClusterState& cluster, PodId pod) const {
    const api::Pod& object = cluster.pod(pod).object;
    std::set<DiskName> disks;
    for (const api::PodVolume& volume : *object.spec->volumes) {
      const std::optional<api::Disk> disk = disk_of(cluster.storage(), object.meta, volume);
      if (disk && csi_ != nullptr &&
          (disk->in_tree_plugin != "kubernetes.io/portworx-volume" ||
           cluster.features().has(api::Feature::portworx_always_migrated) ||
           is_migrated(cluster, node_, disk->in_tree_plugin))) {
        disks.emplace(disk->driver, disk->handle);
      }
    }
    return disks;
  }

  /// The limit that adding these would break, in words; or nothing.
  [[nodiscard]] std::string excess(const std::set<DiskName>& wanted) const {
    for (const auto& [driver, limit] : csi_ != nullptr ? csi_->attach_limits : no_limits_) {
      const auto is_unused = [&](const DiskName& disk) { return disk.first == driver && !users_.contains(disk); };
      // As in kube-scheduler, a wanted volume that is still attached but has no pod counts twice.
      const auto added = std::ranges::count_if(wanted, is_unused);
      const auto present =
          std::ranges::count_if(attached_, is_unused) +
          std::ranges::count_if(users_, [&](const auto& entry) { return entry.first.first == driver; });
      if (added > 0 && present + added > limit) {
        return fmt::format("needs {} of {}, {} of {} attached", counted(static_cast<std::size_t>(added), "more volume"),
                           driver, present, limit);
      }
    }
    return "";
  }

 private:
  NodeId node_{};
  const api::CsiNode* csi_ = nullptr;
  FlatMap<std::int64_t> no_limits_;
  std::map<DiskName, int> users_;
  std::set<DiskName> attached_;
};

class NodeVolumeLimits final : public FilterPlugin, public EnqueueExtensions, public PreFilterExtensions {
 public:
  void filter(const CycleState& cycle, FilterResults& results) override {
    const ClusterState& cluster = cycle.cluster;
    const api::PodVolumes& volumes = *cycle.shape.spec->volumes;
    const bool needs_drivers = cluster.features().has(api::Feature::volume_limit_scaling);
    if (volumes.empty() || (cluster.storage().all<api::CsiNode>().empty() && !needs_drivers)) {
      return;
    }
    required_drivers_.clear();
    std::set<std::string> drivers;
    for (const api::PodVolume& volume : volumes) {
      if (const auto disk = disk_of(cluster.storage(), cycle.pod.object.meta, volume)) {
        if (drivers.insert(disk->driver).second && needs_drivers) {
          require_driver(cluster, *disk, results);
        }
      }
    }
    NodeSet& passing = results.add({.reads_pods = true, .resolvable = true});
    // Counting distinct volumes is slow, so it is done only where even counting each use apart would break the limit.
    for (const std::string& driver : drivers) {
      for (const auto& [node, slack] : slack_of(cluster, driver)) {
        if (cluster.storage().volumes_on(node) + std::ssize(volumes) > slack) {
          focus(cycle, node);
          passing.set(node, passes(0));
        }
      }
    }
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t tag) const override {
    return tag == 0 ? "node(s) exceed max volume count"
                    : required_drivers_[tag - 1] + " CSI driver is not installed on the node";
  }

  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t tag, NodeId node) const override {
    if (tag > 0) {
      return "its CSINode does not list " + required_drivers_[tag - 1];
    }
    Attachments attachments;
    attachments.reset(cycle.cluster, node);
    const std::string excess = attachments.excess(attachments.disks_of(cycle.cluster, cycle.id));
    return excess.empty() ? "its volume slots are held for a nominated pod" : excess;
  }

  [[nodiscard]] EventSet events_to_register() const override {
    return EventSet{cluster_event::pod_left} | EventSet::storage();
  }

  void focus(const CycleState& cycle, NodeId node) override {
    attachments_.reset(cycle.cluster, node);
    wanted_ = attachments_.disks_of(cycle.cluster, cycle.id);
  }

  void adjust(const CycleState& cycle, const PodAdjustment& change) override {
    attachments_.add(cycle.cluster, change.id, change.sign);
  }
  [[nodiscard]] bool passes(std::size_t /*tag*/) const override { return attachments_.excess(wanted_).empty(); }

 private:
  using Slack = std::vector<std::pair<NodeId, std::int64_t>>;

  /// Adds a test that the disk's driver is installed, if its CSIDriver asks for that. Their tags count from one.
  void require_driver(const ClusterState& cluster, const api::Disk& disk, FilterResults& results) {
    const auto* driver = cluster.storage().find<api::CsiDriver>(disk.driver);
    if (driver == nullptr || (!driver->must_be_installed && cluster.features().has(api::Feature::csi_drivers_opt_in))) {
      return;
    }
    required_drivers_.push_back(disk.driver);
    NodeSet& passing = results.add({.tag = required_drivers_.size(), .resolvable = true});
    for (const NodeId node : cluster.nodes().present()) {
      // kube-scheduler takes an in-tree disk for its driver's only on a node that has a CSINode.
      const auto* csi = cluster.storage().find<api::CsiNode>(cluster.nodes().name(node));
      passing.set(node,
                  csi != nullptr ? std::ranges::count(csi->drivers, disk.driver) > 0 : !disk.in_tree_plugin.empty());
    }
  }

  /// Each node that limits the driver, with that limit less all its VolumeAttachments.
  const Slack& slack_of(const ClusterState& cluster, const std::string& driver) {
    const Storage& storage = cluster.storage();
    auto [slack, hit] = slack_.lookup(
        driver, cluster.nodes().version() + storage.version<api::CsiNode>() + storage.version<api::VolumeAttachment>());
    if (hit) {
      return slack;
    }
    slack.clear();
    for (const auto& [name, csi] : storage.all<api::CsiNode>()) {
      const std::int64_t* limit = csi.attach_limits.find(driver);
      if (const auto node = cluster.nodes().find(name);
          limit != nullptr && node && cluster.nodes().present().contains(*node)) {
        slack.emplace_back(*node, *limit - static_cast<std::int64_t>(storage.attachment_count(name)));
      }
    }
    return slack;
  }

  SlotCache<std::string, Slack> slack_{16};
  std::vector<std::string> required_drivers_;
  Attachments attachments_;
  std::set<DiskName> wanted_;
};

std::unique_ptr<Plugin> make_node_volume_limits(const api::Field& /*args*/, const Handle& /*handle*/) {
  return std::make_unique<NodeVolumeLimits>();
}

}  // namespace

/// Refuses nodes that would have more volumes of a CSI driver than their CSINode allows.
Registration node_volume_limits_plugin() {
  using enum Point;
  return {.name = "NodeVolumeLimits", .points = {pre_filter, filter}, .make = make_node_volume_limits};
}

}  // namespace berth::plugins
