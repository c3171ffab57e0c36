#pragma once

#include <absl/container/flat_hash_set.h>

#include <string>
#include <vector>

#include "config/configuration.h"
#include "scheduler/scheduling_loop.h"
#include "sim/controllers/controller_manager.h"
#include "sim/controllers/disruption_controller.h"
#include "sim/controllers/waiting_successors.h"
#include "sim/kubelet/kubelets.h"
#include "sim/manifests.h"
#include "sim/other_schedulers.h"
#include "sim/shortfalls.h"

namespace berth {

namespace scaling {
class NodeAutoscaling;
}
namespace kueue {
class Queues;
}

/// Kubernetes in memory: a ClusterState with admission, controllers, kubelets, queues, node autoscalers, a clock and
/// the scheduler. assemble() fills it, and a Simulation runs it.
///
/// While a Transaction is open the controllers and the kubelets stand still, since nothing of theirs can be undone.
/// A pod then still terminates and is replaced, as every controller would replace it.
///
/// Until the clock is started, what takes time happens in turn, each time that the scheduler has nothing left to do:
/// first the terminating pods go, then new pods become ready, and then Jobs end their back-off.
class SimulatedCluster final : public ControllerClient {
 public:
  /// Workloads may ask for this many pods in all.
  static constexpr std::int64_t most_made_pods = 2'000'000;

  enum class PodChange : std::uint8_t {
    created,
    replaced,  ///< It has left its node, and is now the unbound pod that is made in its place.
    readiness_changed,
    completed,  ///< It was a hook, and has run. It is deleted next.
    deleting,   ///< It is about to leave the state.
  };

  SimulatedCluster(api::Pool& pool, const Configuration& configuration, std::uint64_t seed);
  ~SimulatedCluster() override;

  [[nodiscard]] ClusterState& state() override { return state_; }
  [[nodiscard]] const ClusterState& state() const { return state_; }
  [[nodiscard]] api::Pool& pool() override { return pool_; }
  [[nodiscard]] const Admission& admission() const override { return admission_; }
  [[nodiscard]] Admission& admission() { return admission_; }
  [[nodiscard]] const Manifests& manifests() const override { return manifests_; }
  [[nodiscard]] Manifests& manifests() { return manifests_; }
  [[nodiscard]] const QuotaLedger& quotas() const override { return quotas_; }
  [[nodiscard]] QuotaLedger& quotas() { return quotas_; }
  [[nodiscard]] ControllerManager& controllers() { return controllers_; }
  [[nodiscard]] const ControllerManager& controllers() const { return controllers_; }
  [[nodiscard]] const DisruptionController& disruptions() const { return disruptions_; }
  [[nodiscard]] DisruptionController& disruptions() { return disruptions_; }
  [[nodiscard]] scaling::NodeAutoscaling& autoscaling() { return *autoscaling_; }
  [[nodiscard]] const scaling::NodeAutoscaling& autoscaling() const { return *autoscaling_; }
  [[nodiscard]] kueue::Queues& queues() { return *queues_; }
  [[nodiscard]] const kueue::Queues& queues() const { return *queues_; }
  [[nodiscard]] Scheduler& scheduler() { return *deciding_; }
  [[nodiscard]] const OtherSchedulers& other_schedulers() const { return other_schedulers_; }
  [[nodiscard]] SchedulingLoop& loop() { return loop_; }
  [[nodiscard]] Second now() const { return now_.value_or(0); }

  /// A pod of the workload's template, as admission leaves it. It has the workload's name.
  [[nodiscard]] Result<api::Pod> pod_from_template(const api::Manifest& workload) const;
  [[nodiscard]] std::optional<Manifests::Written> written(PodId pod) const {
    return manifests_.written(state_.pod(pod));
  }
  /// The names of the input's pods that controllers have deleted, in scaling down or rolling out.
  [[nodiscard]] const std::vector<std::string>& deleted() const { return deleted_; }

  [[nodiscard]] Shortfalls shortfalls() const;
  /// As its scale subresource has them. Nothing if the input does not say.
  [[nodiscard]] std::optional<std::int64_t> replicas_of(const WorkloadName& workload) const;
  /// Another pod that this one's controller would make like it. Fails if that would be refused, quotas aside.
  [[nodiscard]] Result<api::Pod> sibling_of(PodId pod) const override;
  /// The unbound pod that is made in this one's place, or why none is.
  [[nodiscard]] Result<api::Pod> replacement_of(PodId pod) const;
  /// Why a pod cannot start on its node. Nothing if it can, has done so, or has no node.
  [[nodiscard]] std::optional<FailedPod> failure_of(PodId pod) const;

  /// The day by which what expires is judged.
  void set_date(api::Time now);
  /// Has another scheduler on this state decide, until the Transaction is undone. It must serve the same profiles.
  void decide_with(Scheduler& other) {
    state_.journal().record([this, before = std::exchange(deciding_, &other)] { deciding_ = before; });
  }
  /// There is one watcher at a time.
  void watch(std::function<void(PodChange, PodId)> watcher) { watcher_ = std::move(watcher); }

  /// Moves the clock on, and pods that have had their time to start become ready.
  void advance(Second now);
  /// Call when the scheduler has nothing to do. Takes the next step that needs only time, and says whether there was
  /// any.
  bool settle();
  /// Only the first of those steps.
  bool finish_terminations();
  /// The controller takes over these pods.
  Controller& add_controller(std::unique_ptr<Controller> controller, const std::vector<PodId>& pods);
  /// Lets the controllers react to what has happened to their pods.
  void reconcile();

  /// Adds a pod that is being applied. Nothing if a quota refuses it, or if it names a node whose kubelet does.
  std::optional<PodId> submit(api::Pod pod, std::uint64_t arrival);
  /// Call once the present state is in, and nothing else.
  void observe_present_state();
  /// For a pod that has just been put on a node.
  void start(PodId pod);
  /// Takes a pod off its node before it has run.
  void unbind(PodId pod);
  /// Ends a pod, and its controller makes another in its place, unless that is refused. The other has the same name
  /// and, unless it has to wait, the same id.
  void replace(PodId pod);
  /// Ends a running pod gracefully: it keeps its room while it terminates. Then it is replaced, or else discarded.
  /// Returns whether it is gone already.
  bool evict(PodId pod, bool is_replaced);
  /// Whether the simulation has ended it, and it has yet to go.
  [[nodiscard]] bool is_departing(PodId pod) const { return departing_.contains(pod); }
  /// Whether it is departing, and its controller waits for that to make another.
  [[nodiscard]] bool awaits_replacement(PodId pod) const { return is_departing(pod) && departing_.at(pod); }
  /// As its own controller does.
  void destroy(PodId pod, Grace grace) override;
  /// Deletes a pod. Only a controller that runs makes another.
  void discard(PodId pod) { remove(pod, true); }

 private:
  [[nodiscard]] bool is_taken(const std::string& namespace_name, const std::string& name) const override;
  PodId create(api::Pod pod, std::uint64_t arrival, Controller& owner) override;
  void wait_for_quota(Controller& controller) override { controllers_.wait_for_quota(controller); }

  [[nodiscard]] bool stands_still() { return state_.journal().is_recording(); }
  bool accept(PodId pod);
  void observe(PodId pod);
  [[nodiscard]] bool can_linger(PodId pod) const;
  void terminate(PodId pod, bool is_replaced);
  bool make_ready();
  void remove(PodId pod, bool owner_reacts);
  [[nodiscard]] api::Time creation_time() const;
  void note_unbound(PodId pod);
  void note_refusal(const api::Meta& pod, const Error& refusal);
  [[nodiscard]] FailedPod failed(PodId pod, StartFailure failure) const;
  void tell(PodChange event, PodId pod) const;

  api::Pool& pool_;
  Admission admission_;
  ClusterState state_;
  QuotaLedger& quotas_ = state_.extend<QuotaLedger>();
  Scheduler scheduler_;
  Scheduler* deciding_ = &scheduler_;
  OtherSchedulers other_schedulers_{scheduler_};
  SchedulingLoop loop_;
  Manifests manifests_;
  ControllerManager controllers_;
  WaitingSuccessors successors_{*this};
  DisruptionController disruptions_{*this};
  Kubelets kubelets_{state_};
  std::unique_ptr<scaling::NodeAutoscaling> autoscaling_;
  std::unique_ptr<kueue::Queues> queues_;
  std::optional<Second> now_;  ///< Nothing until the clock is started.
  std::vector<std::string> deleted_;
  std::map<WorkloadName, UncreatedPods> refused_;  ///< Those that no controller will try again.
  std::vector<FailedPod> rejected_;                ///< They have left the state.
  std::set<PodId> running_hooks_;
  std::map<PodId, bool> departing_;  ///< With whether each is replaced when it has gone.
  absl::flat_hash_set<PodId> made_;  ///< By controllers.
  std::function<void(PodChange, PodId)> watcher_;
};

}  // namespace berth
