#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "workloads/controller.h"

namespace berth {

/// A cluster made from files: the ClusterState, with stand-ins for the API server and the controllers.
class OfflineCluster final : public Workshop {
 public:
  /// Workloads may ask for this many pods in all.
  static constexpr std::int64_t most_made_pods = 2'000'000;

  /// Told of each pod that a controller makes, and of each that is about to be deleted.
  struct Watcher {
    std::function<void(PodId)> created;
    std::function<void(PodId)> deleting;
  };

  /// A pod's spec as its manifest, or its workload's, has it.
  struct Written {
    api::Origin origin;
    Shared<api::PodSpec> spec;
    bool is_template = false;
  };

  explicit OfflineCluster(api::Pool& pool) : pool_(pool), admission_(pool) {}

  /// The day by which grades expire.
  void set_date(api::Time now) {
    state_.set_date(now);
    admission_.set_date(now);
  }
  /// For a cluster that is to be given its nodes later.
  void allow_no_nodes() { needs_nodes_ = false; }
  /// Takes in the present state, then applies the rest, and has the workloads make their first pods.
  /// The manifests are used up; warnings are added to the input's. Call once.
  /// `before_controllers` may change the nodes and the pods, before any workload sees them.
  Result<> assemble(api::Input& input, const std::function<Result<>()>& before_controllers = {});

  [[nodiscard]] ClusterState& state() override { return state_; }
  [[nodiscard]] const ClusterState& state() const { return state_; }
  [[nodiscard]] const std::vector<std::unique_ptr<Controller>>& controllers() const { return controllers_; }
  [[nodiscard]] const Admission& admission() const override { return admission_; }
  /// The last word of the input on each workload.
  [[nodiscard]] const std::map<WorkloadName, api::Manifest>& workloads() const { return workloads_; }
  /// Null if the input lacks it.
  [[nodiscard]] const api::Workload* find_workload(const WorkloadName& name) const;
  /// A pod of the workload's template, as admission leaves it. It has the workload's name.
  [[nodiscard]] Result<api::Pod> pod_from_template(const api::Manifest& workload) const;
  /// Nothing for a pod whose workload is not in the input.
  [[nodiscard]] std::optional<Written> written(PodId pod) const;
  /// The names of the pods that controllers have deleted, in scaling down or rolling out.
  [[nodiscard]] const std::vector<std::string>& deleted() const { return deleted_; }

  void watch(Watcher watcher) { watcher_ = std::move(watcher); }
  /// Call when a pod has been placed, or taken off its node.
  void moved(PodId pod);
  /// Deletes a running pod, at a cost to its budgets.
  void evict(PodId pod);
  /// The same at no cost.
  void discard(PodId pod);
  /// Lets the controllers of those pods react.
  void reconcile();

 private:
  [[nodiscard]] api::Pool& pool() override { return pool_; }
  [[nodiscard]] const api::PodTemplate* earlier_template(const WorkloadName& name) const override {
    return find_in(earlier_templates_, name);
  }
  [[nodiscard]] bool is_taken(const std::string& namespace_name, const std::string& name) const override;
  PodId create(api::Pod pod, std::uint64_t arrival, Controller& owner) override;
  void destroy(PodId pod) override;

  void store_object(const api::Manifest& manifest, api::Input& input);
  void ensure_namespace(const std::string& name);
  Result<> admit(api::Pod& pod, const api::Manifest& manifest, api::Input& input) const;
  Result<> store_pod(api::Manifest& manifest, std::uint64_t position, api::Input& input);
  Result<> start_controllers(api::Input& input);
  void remove(PodId pod);
  [[nodiscard]] Controller* controller_of(PodId pod) const {
    return index(pod) < owners_.size() ? owners_[index(pod)] : nullptr;
  }
  void assign(PodId pod, Controller* controller);

  api::Pool& pool_;
  Admission admission_;
  ClusterState state_;
  std::map<WorkloadName, api::PodTemplate> earlier_templates_;
  std::map<WorkloadName, api::Owner> managers_;  ///< The controller of each workload that has one.
  std::map<WorkloadName, api::Manifest> workloads_;
  std::vector<Written> manifests_;  ///< By pod, for those that came unbound, and either bare or to be applied.
  std::set<std::string> stateful_sets_;
  std::set<WorkloadName> finished_jobs_;
  std::vector<std::unique_ptr<Controller>> controllers_;
  std::vector<Controller*> owners_;  ///< By pod.
  std::vector<Controller*> stirred_;
  std::vector<std::string> deleted_;
  Watcher watcher_;
  bool needs_nodes_ = true;
};

}  // namespace berth
