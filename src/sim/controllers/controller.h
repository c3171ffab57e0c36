#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/manifest.h"
#include "base/interface.h"
#include "sim/admission/admission.h"
#include "sim/admission/quota_ledger.h"
#include "sim/manifests.h"
#include "sim/workload_name.h"
#include "state/cluster_state.h"

namespace berth {

class Controller;

/// What a controller can do to the cluster.
class ControllerClient : public Interface {
 public:
  [[nodiscard]] virtual ClusterState& state() = 0;
  [[nodiscard]] virtual api::Pool& pool() = 0;
  [[nodiscard]] virtual const Admission& admission() const = 0;
  [[nodiscard]] virtual const Manifests& manifests() const = 0;
  [[nodiscard]] virtual const QuotaLedger& quotas() const = 0;
  /// Whether a pod has this name, or a StatefulSet will want it.
  [[nodiscard]] virtual bool is_taken(const std::string& namespace_name, const std::string& name) const = 0;
  [[nodiscard]] virtual Result<api::Pod> sibling_of(PodId pod) const = 0;

  virtual PodId create(api::Pod pod, std::uint64_t arrival, Controller& owner) = 0;
  enum class Grace : std::uint8_t {
    awaited,   ///< The controller would wait for the pod to go, so it goes at once.
    overlaps,  ///< The pod keeps its room while the controller goes on.
  };
  virtual void destroy(PodId pod, Grace grace) = 0;
  /// Has the controller reconcile again once a pod of its namespace has gone.
  virtual void wait_for_quota(Controller& controller) = 0;
};

/// Plays the controller of one applied workload: which pods it makes or deletes next, given where the last ones went.
class Controller : public Interface {
 public:
  /// `position` is the workload's place in the input, which its pods take in the queue.
  Controller(ControllerClient& client, api::Workload workload, api::Origin origin, std::uint64_t position);

  [[nodiscard]] const api::Workload& workload() const { return workload_; }

  /// Has it make copies of this pod, which needs no admission, and take all its pods to be current.
  void use_model(api::Pod model) { model_ = std::move(model); }
  /// It can make no pod, for a reason that nothing in the simulation will end.
  void refuse_all(std::string reason) { lasting_refusal_ = std::move(reason); }
  /// Takes over the pods that the workload already has. Call once, before all that follows.
  void adopt(const std::vector<PodId>& pods);
  /// As the scale subresource does.
  void scale(std::int64_t replicas);
  /// Makes and deletes what it can for now.
  void reconcile() { is_held_ || awaits_stage_ ? void() : act(); }
  /// While it is held, its manifest has yet to be applied.
  void hold(bool is_held) { is_held_ = is_held; }
  /// While it does, earlier parts of its custom resource have yet to finish.
  void await_stage(bool awaits) { awaits_stage_ = awaits; }
  [[nodiscard]] bool awaits_stage() const { return awaits_stage_; }
  /// Whether it is a Job that Helm, Argo CD or another part of its custom resource waits for. Its pods run to their
  /// end.
  [[nodiscard]] bool is_hook() const;
  /// Whether it has all its pods of the applied template, and they are ready.
  [[nodiscard]] bool is_up() const { return std::ssize(current_.ready) >= workload_.replicas; }
  /// For a blue-green update: lets the old pods go. Returns whether there were any.
  bool promote() {
    return workload_.strategy == api::UpdateStrategy::blue_green && !std::exchange(is_promoted_, true) &&
           old_.size() > 0;
  }
  /// Call when one of its pods has been placed, has become ready, or has been taken off its node.
  void observe(PodId pod);
  /// Call before a pod that has run to its end leaves the state. None is made in its place.
  void note_completed() { workload_.replicas = std::max<std::int64_t>(0, workload_.replicas - 1); }
  /// Call before one of its pods leaves the state.
  virtual void forget(PodId pod);

  /// From the binding of one of its pods until that is ready. Without it, no time passes.
  std::optional<std::int64_t> startup_seconds;

  /// Pods that it wants, and will not make until others are placed.
  [[nodiscard]] virtual std::size_t unmade() const;
  /// Why it could not make the last pod that it wanted. Empty if it could.
  [[nodiscard]] std::string refusal() const {
    if (awaits_stage_) {
      return "it starts only after a Job that does not finish";
    }
    return is_held_ ? "it is applied only after a hook that does not finish" : refusal_;
  }
  /// Why it can make no more like this pod of its own. Empty if it can.
  [[nodiscard]] std::string lasting_refusal_of(PodId pod) const { return old_.contains(pod) ? "" : lasting_refusal_; }

  /// How far the change to its template has got.
  struct Rollout {
    std::size_t updated;          ///< Placed pods of the new template.
    std::size_t outdated;         ///< Pods of earlier templates that are still there.
    std::optional<PodId> sample;  ///< One of the updated.
    bool is_unfinished;
  };
  /// Whether it found pods of an earlier template.
  [[nodiscard]] bool is_rolling() const { return is_rolling_; }
  /// Nothing unless it did.
  [[nodiscard]] std::optional<Rollout> rollout() const;

 protected:
  /// The pods of the applied template, or of earlier ones.
  struct Generation {
    std::set<PodId> ready;
    std::set<PodId> unready;

    [[nodiscard]] std::int64_t size() const { return std::ssize(ready) + std::ssize(unready); }
    [[nodiscard]] bool contains(PodId pod) const { return ready.contains(pod) || unready.contains(pod); }
    /// Requires that there is one.
    [[nodiscard]] PodId any() const { return unready.empty() ? *ready.rbegin() : *unready.rbegin(); }
  };

  /// Called once the generations are sorted out, and again when it is scaled.
  virtual void start() {}
  virtual void act() = 0;
  /// Whether its strategy replaces any of the pods of earlier templates that it has adopted.
  [[nodiscard]] virtual bool replaces_old_pods() const { return workload_.strategy != api::UpdateStrategy::on_delete; }
  void destroy(PodId pod) { client_.destroy(pod, ControllerClient::Grace::awaited); }
  /// A pod of the applied template that is not yet admitted, with these labels added.
  [[nodiscard]] api::Pod draft(api::Labels added_labels, api::Owner owner) const;
  /// If admission refuses it, no pod is made from then on.
  [[nodiscard]] api::Pod admitted(api::Pod pod);
  /// Notes the refusal, if a quota has made one or there is a lasting one.
  bool accepts(const Result<>& by_quotas);
  /// Nothing if the API server refuses it.
  std::optional<PodId> create(api::Pod pod, std::string name, bool is_outdated = false);
  /// `stem`, or the first of `stem`-1, `stem`-2 and so on that is free.
  [[nodiscard]] std::string free_name(const std::string& stem) const;
  /// The value of the label that tells revisions apart: that of the current pods, or one that no old pod has.
  [[nodiscard]] std::string revision(std::string_view label) const;

  [[nodiscard]] const std::optional<api::Pod>& model() const { return model_; }
  [[nodiscard]] bool is_promoted() const { return is_promoted_; }
  [[nodiscard]] ControllerClient& client() const { return client_; }
  [[nodiscard]] const Generation& current() const { return current_; }
  [[nodiscard]] const Generation& old() const { return old_; }
  /// Of both generations.
  [[nodiscard]] std::vector<PodId> pods() const;

 private:
  [[nodiscard]] bool is_current(const api::Pod& pod) const;
  void file(PodId pod, Generation& generation);

  ControllerClient& client_;
  api::Workload workload_;
  api::Origin origin_;
  std::optional<api::Pod> model_;
  std::uint64_t next_arrival_;
  Generation current_;
  Generation old_;
  bool is_rolling_ = false;
  bool has_pods_to_replace_ = false;
  bool is_held_ = false;
  bool awaits_stage_ = false;
  bool is_promoted_ = false;
  std::string refusal_;
  std::string lasting_refusal_;
};

/// Whether a pod could have come from the template `wanted`, of which `made` is a new pod. Webhooks may have added
/// containers, labels and tolerations to it.
bool could_be(const api::Pod& pod, const api::Pod& made, const api::PodTemplate& wanted);

/// Whether it is placed, its status does not say otherwise, and its node is up.
bool is_ready(const ClusterState& cluster, PodId pod);

/// Orders pods as the input has them, with room for each object's replicas.
constexpr std::uint64_t arrival_at(std::uint64_t position) { return position << 24U; }

/// Orders `pods` so that a ReplicaSet gives them up from the back. `related` are all the pods of its Deployment.
std::vector<PodId> rank_for_deletion(const ClusterState& cluster, std::vector<PodId> pods,
                                     const std::vector<PodId>& related);

/// The number that ends the name of a StatefulSet's pod.
std::optional<std::int64_t> ordinal_in(std::string_view pod_name);

/// The controller of the workload's kind.
std::unique_ptr<Controller> make_controller(ControllerClient& client, api::Workload workload, api::Origin origin,
                                            std::uint64_t position);
// Each of these has a line in make_controller().
decltype(make_controller) make_replica_controller;
decltype(make_controller) make_stateful_set_controller;
decltype(make_controller) make_daemon_set_controller;

}  // namespace berth
