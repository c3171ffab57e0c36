#include <algorithm>

#include "workloads/controller.h"

namespace berth {
namespace {

using api::WorkloadKind;

/// The kinds that keep a number of like pods: Deployments, ReplicaSets, ReplicationControllers, Jobs and CronJobs.
class ReplicaController final : public Controller {
 public:
  using Controller::Controller;

  void reconcile() override {
    const api::Workload& spec = workload();
    while (current().size() > spec.replicas) {
      workshop().destroy(current().most_expendable());
    }
    while (spec.strategy == api::UpdateStrategy::recreate && old().size() > 0) {
      workshop().destroy(old().most_expendable());
    }
    const std::int64_t surge = spec.max_surge.rounded_up(spec.replicas);
    do {
      while (current().size() < spec.replicas && current().size() + old().size() < spec.replicas + surge) {
        make_one();
      }
    } while (retire_old(surge));
  }

 private:
  void start() override {
    const api::Workload& spec = workload();
    api::Owner owner = api::owner_reference(spec.kind, spec.meta.name);
    if (spec.kind == WorkloadKind::deployment) {
      const std::string hash = labels_[template_hash_label] = revision(template_hash_label);
      owner = api::owner_reference(WorkloadKind::replica_set, spec.meta.name + "-" + hash);
      api::Selector selector = spec.selector;
      selector.add(api::Selector(labels_));
      workshop().state().set_owner({spec.meta.namespace_name, owner}, selector);
    } else if (spec.kind == WorkloadKind::job || spec.kind == WorkloadKind::cron_job) {
      const std::string uid = revision("controller-uid");
      labels_ = {{"job-name", spec.meta.name},
                 {"batch.kubernetes.io/job-name", spec.meta.name},
                 {"controller-uid", uid},
                 {"batch.kubernetes.io/controller-uid", uid}};
    }
    replica_ = admitted(draft(labels_, std::move(owner)));
  }

  void make_one() {
    const api::Workload& spec = workload();
    const std::string number = std::to_string(made_++);
    if (spec.indexed) {
      labels_["batch.kubernetes.io/job-completion-index"] = number;
      replica_ = admitted(draft(labels_, *replica_.meta.owner));
    }
    create(replica_, free_name(spec.meta.name + "-" + number));
  }

  /// One step of a rolling update: deletes the old pods that can be spared, and says whether there were any.
  bool retire_old(std::int64_t surge) {
    const api::Workload& spec = workload();
    const std::int64_t allowed_down =
        std::max<std::int64_t>(spec.max_unavailable.rounded_down(spec.replicas), surge == 0 ? 1 : 0);
    const std::int64_t needed = std::max<std::int64_t>(0, spec.replicas - allowed_down);
    const std::int64_t before = old().size();
    while (old().size() > 0 && std::ssize(current().ready) + old().size() > needed) {
      workshop().destroy(old().most_expendable());
    }
    return old().size() < before;
  }

  api::Labels labels_;  ///< Those that the controller adds.
  api::Pod replica_;
  std::size_t made_ = 0;
};

}  // namespace

std::unique_ptr<Controller> make_replica_controller(Workshop& workshop, api::Workload workload, api::Origin origin,
                                                    std::uint64_t position) {
  return std::make_unique<ReplicaController>(workshop, std::move(workload), std::move(origin), position);
}

}  // namespace berth
