#include <algorithm>
#include <map>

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
      workshop().destroy(most_expendable(current(), current_order_));
    }
    while (spec.strategy == api::UpdateStrategy::recreate && old().size() > 0) {
      workshop().destroy(most_expendable(old(), old_order_));
    }
    const std::int64_t surge = spec.max_surge.rounded_up(spec.replicas);
    do {
      while (current().size() < spec.replicas && current().size() + old().size() < spec.replicas + surge) {
        make_one();
      }
    } while (retire_old(surge));
  }

 private:
  /// Those that stay longest come first.
  [[nodiscard]] std::vector<PodId> by_seniority(const Generation& generation) const {
    return berth::by_seniority(workshop().state(), {generation.ready.begin(), generation.ready.end()});
  }

  /// Requires a pod in `generation`. One that was not ready at the start, and so is not in `order`, goes last.
  static PodId most_expendable(const Generation& generation, std::vector<PodId>& order) {
    while (!order.empty() && !generation.contains(order.back())) {
      order.pop_back();
    }
    return generation.unready.empty() && !order.empty() ? order.back() : generation.any();
  }

  void start() override {
    current_order_ = by_seniority(current());
    old_order_ = by_seniority(old());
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
      workshop().destroy(most_expendable(old(), old_order_));
    }
    return old().size() < before;
  }

  api::Labels labels_;  ///< Those that the controller adds.
  api::Pod replica_;
  std::size_t made_ = 0;
  std::vector<PodId> current_order_;
  std::vector<PodId> old_order_;
};

}  // namespace

std::vector<PodId> by_seniority(const ClusterState& cluster, std::vector<PodId> pods) {
  std::ranges::sort(pods, {}, [&](PodId pod) { return std::pair(cluster.pod(pod).object.meta.created, pod); });
  std::map<std::optional<NodeId>, std::size_t> on_node;
  std::map<PodId, std::size_t> elder_neighbours;
  for (const PodId pod : pods) {
    elder_neighbours[pod] = on_node[cluster.pod(pod).node]++;
  }
  std::ranges::stable_sort(pods, {}, [&](PodId pod) { return elder_neighbours[pod]; });
  return pods;
}

std::unique_ptr<Controller> make_replica_controller(Workshop& workshop, api::Workload workload, api::Origin origin,
                                                    std::uint64_t position) {
  return std::make_unique<ReplicaController>(workshop, std::move(workload), std::move(origin), position);
}

}  // namespace berth
