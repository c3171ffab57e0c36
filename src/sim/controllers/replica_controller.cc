#include <algorithm>
#include <map>

#include "sim/controllers/controller.h"

namespace berth {
namespace {

using api::WorkloadKind;

/// The kinds that keep a number of like pods: Deployments, ReplicaSets, ReplicationControllers, Jobs and CronJobs.
class ReplicaController final : public Controller {
 public:
  using Controller::Controller;

  void reconcile() override {
    const api::Workload& spec = workload();
    shrink(current(), current_order_, spec.replicas);
    if (spec.strategy == api::UpdateStrategy::recreate) {
      shrink(old(), old_order_, 0);
    }
    const std::int64_t surge = spec.max_surge.rounded_up(spec.replicas);
    do {
      while (current().size() < spec.replicas && current().size() + old().size() < spec.replicas + surge) {
        make_one();
      }
    } while (retire_old(surge));
  }

 private:
  /// A scale-down ranks its pods once, so those of the most crowded node all go before any other. They come last.
  [[nodiscard]] std::vector<PodId> scale_down_order() const {
    const ClusterState& state = client().state();
    std::map<std::optional<NodeId>, std::size_t> on_node;
    for (const std::set<PodId>* pods : {&current().ready, &current().unready, &old().ready, &old().unready}) {
      std::ranges::for_each(*pods, [&](PodId pod) { ++on_node[state.pod(pod).node]; });
    }
    std::vector<PodId> order(current().ready.begin(), current().ready.end());
    order.insert(order.end(), current().unready.begin(), current().unready.end());
    std::ranges::sort(order, {}, [&](PodId id) {
      const PodRecord& pod = state.pod(id);
      return std::tuple(!pod.node, current().unready.contains(id), on_node[pod.node], pod.object.meta.created, id);
    });
    return order;
  }

  /// A rollout ranks the old pods at each step. Those that stay longest come first: the ready, then the others that
  /// have a node, then the rest.
  [[nodiscard]] std::vector<PodId> retirement_order() const {
    const ClusterState& state = client().state();
    std::vector<PodId> order = by_seniority(state, {old().ready.begin(), old().ready.end()});
    std::vector<PodId> unready = by_seniority(state, {old().unready.begin(), old().unready.end()});
    std::ranges::stable_partition(unready, [&](PodId pod) { return state.pod(pod).node.has_value(); });
    order.insert(order.end(), unready.begin(), unready.end());
    return order;
  }

  /// Deletes from the back of `order`. A pod that has stopped being ready since that was made goes before the ready.
  void shrink(const Generation& generation, std::vector<PodId>& order, std::int64_t size) {
    while (generation.size() > size) {
      while (!order.empty() && !generation.contains(order.back())) {
        order.pop_back();
      }
      const bool is_in_order =
          !order.empty() && (generation.unready.empty() || generation.unready.contains(order.back()));
      client().destroy(is_in_order ? order.back() : generation.any());
    }
  }

  void start() override {
    const api::Workload& spec = workload();
    current_order_ = current().size() > spec.replicas ? scale_down_order() : std::vector<PodId>();
    old_order_ = retirement_order();
    if (model()) {
      return;
    }
    api::Owner owner = api::owner_reference(spec.kind, spec.meta.name);
    if (spec.kind == WorkloadKind::deployment) {
      const std::string hash = labels_[template_hash_label] = revision(template_hash_label);
      owner = api::owner_reference(WorkloadKind::replica_set, spec.meta.name + "-" + hash);
      api::Selector selector = spec.selector;
      selector.add(api::Selector(labels_));
      client().state().set_owner({spec.meta.namespace_name, owner}, selector);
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
    std::string number = std::to_string(made_++);
    if (model()) {
      while (client().is_taken(spec.meta.namespace_name, spec.meta.name + "-" + number)) {
        number = std::to_string(made_++);
      }
      replica_ = draft({}, {});
    }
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
    shrink(old(), old_order_, std::max<std::int64_t>(0, needed - std::ssize(current().ready)));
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

std::unique_ptr<Controller> make_replica_controller(ControllerClient& client, api::Workload workload,
                                                    api::Origin origin, std::uint64_t position) {
  return std::make_unique<ReplicaController>(client, std::move(workload), std::move(origin), position);
}

}  // namespace berth
