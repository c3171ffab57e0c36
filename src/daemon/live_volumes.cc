// How a LiveScheduler holds a binding back until the pod's volumes are ready.

#include "cluster/volume_reach.h"
#include "daemon/live_scheduler.h"
#include "kube/storage_requests.h"

namespace berth {
namespace {

/// Puts back an object that was assumed changed, unless the watch has brought a newer one.
template <typename T>
void restore(ClusterState& cluster, const api::Object& object) {
  const T* unassumed = std::get_if<T>(&object);
  const T* stored = unassumed != nullptr ? cluster.storage().find<T>(unassumed->meta.key()) : nullptr;
  if (stored != nullptr && stored->version == unassumed->version) {
    store(cluster, object);
  }
}

}  // namespace

void LiveScheduler::prepare_volume(const BindVolume& write, PodId pod) {
  api::PersistentVolume volume = *cluster_.storage().find<api::PersistentVolume>(write.volume);
  commands_.emplace_back(command::PrepareVolume{
      .pod = reference_to(pod), .request = reserve_volume(volume, *cluster_.storage().find<api::Claim>(write.claim))});
  volume.claim.reset();
  volume_waits_[pod].unassumed.emplace_back(std::move(volume));
}

void LiveScheduler::prepare_volume(const ProvisionClaim& write, PodId pod) {
  api::Claim claim = *cluster_.storage().find<api::Claim>(write.claim);
  commands_.emplace_back(command::PrepareVolume{.pod = reference_to(pod),
                                                .request = select_node(claim, cluster_.nodes().name(write.node))});
  claim.selected_node.reset();
  volume_waits_[pod].unassumed.emplace_back(std::move(claim));
}

void LiveScheduler::take(const news::VolumeFailed& failed, Instant now) {
  if (const auto id = find(failed.pod); id && volume_waits_.contains(*id)) {
    withdraw(*id, "binding volumes: " + failed.reason, now);
  }
}

void LiveScheduler::check_volume_waits(Instant now) {
  next_volume_check_ = Instant::max();
  for (auto entry = volume_waits_.begin(); entry != volume_waits_.end();) {
    const PodId id = entry->first;
    const Instant deadline = (entry++)->second.deadline;
    const NodeId node = cluster_.pod(id).node.value();
    const std::expected<bool, std::string> ready = volumes_ready(cluster_, id, node);
    if (!ready || (!*ready && now >= deadline)) {
      withdraw(id, "binding volumes: " + (ready ? "timed out" : ready.error()), now);
    } else if (*ready) {
      volume_waits_.erase(id);
      bind_if_ready(id);
    } else {
      next_volume_check_ = std::min(next_volume_check_, deadline);
    }
  }
}

// If a write did get through, the watch will bring it, and until then a second write fails on its version.
void LiveScheduler::end_volume_wait(PodId id) {
  const auto wait = volume_waits_.extract(id);
  if (wait.empty()) {
    return;
  }
  for (const api::Object& object : wait.mapped().unassumed) {
    restore<api::PersistentVolume>(cluster_, object);
    restore<api::Claim>(cluster_, object);
  }
  queue_.notify(Changes::storage);
  next_volume_check_ = Instant();  // Other pods may have been waiting on the same claims.
}

}  // namespace berth
