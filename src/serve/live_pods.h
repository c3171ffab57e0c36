#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "scheduler/scheduling_loop.h"
#include "serve/messages.h"

namespace berth {

/// What `serve` has done about a pod that its object may not show yet. A pod has one from its first attempt, or its
/// eviction, until it runs or is gone.
struct InFlightPod {
  std::optional<QueuedPodInfo> queued_info;
  std::uint64_t verdict = 0;    ///< The digest of the PodScheduled condition that it has, or is being given.
  std::uint64_t ticket = 0;     ///< Of the binding whose failure would end its assumption.
  std::string written_version;  ///< The pod's after our last patch_status(), which the watch may have yet to show.
  bool owes_nomination = false;
  bool is_announced = false;  ///< Its nominatedNodeName is only to show where it waits for its binding.
  bool is_being_evicted = false;
  bool is_terminating = false;  ///< While it is being evicted: what the API server itself last said.
  std::string awaited;          ///< The object that it is gated for, as "Kind namespace/name".
  std::vector<std::shared_ptr<PreBindWork>> pre_bind;  ///< What its binding still waits for.
};

/// The pods of a live cluster: it keeps their records, their places in the queue and the state in step.
class LivePods {
 public:
  /// Only the pods that this replica `owns` are queued.
  LivePods(Scheduler& scheduler, SchedulingLoop& loop, std::function<bool(PodId)> owns)
      : cluster_(scheduler.cluster()), scheduler_(scheduler), loop_(loop), owns_(std::move(owns)) {}

  /// Nothing if it is gone, or another has its name now.
  [[nodiscard]] std::optional<PodId> find(const ObjectReference& pod) const;
  /// The same, if the pod still waits for a node.
  [[nodiscard]] std::optional<PodId> find_waiting(const ObjectReference& pod) const;
  [[nodiscard]] ObjectReference reference_to(PodId id) const {
    return ObjectReference::to(cluster_.pod(id).object.meta);
  }
  [[nodiscard]] const std::string& scheduler_name_of(PodId id) const;
  /// Makes it if there is none.
  InFlightPod& record(PodId id);
  [[nodiscard]] InFlightPod* find_record(PodId id) { return find_in(records_, id); }
  void drop_record(PodId id);

  PodId add(api::Pod pod);
  void update(PodId id, api::Pod pod);
  void remove(PodId id);

  /// Makes the pod active, gates it, or takes it out of the queue, as it now deserves.
  void enqueue(PodId id);
  /// Enqueues the pods that were gated for this object.
  void note_arrival(std::string_view kind, const std::string& key);
  /// Wakes the pods that may be helped by this one's having just come to its node.
  void notify_placed(const PodRecord& pod);
  /// The same for one that is about to leave its node.
  void notify_leaving(const PodRecord& pod);

 private:
  /// With no object, it awaits none.
  void await(PodId id, std::string object);

  ClusterState& cluster_;
  Scheduler& scheduler_;
  SchedulingLoop& loop_;
  std::function<bool(PodId)> owns_;
  std::unordered_map<PodId, InFlightPod> records_;
  std::map<std::string, std::set<PodId>> awaiting_;
  std::uint64_t arrivals_ = 0;
};

}  // namespace berth
