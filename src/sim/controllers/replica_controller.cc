#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "sim/controllers/claims.h"
#include "sim/controllers/controller.h"
#include "sim/controllers/members.h"

namespace berth {
namespace {

using api::WorkloadKind;

/// The kinds that keep a number of like pods: Deployments, ReplicaSets, ReplicationControllers, Jobs and CronJobs.
/// Also the parts of custom resources, most of which number their pods.
class ReplicaController final : public Controller {
 public:
  using Controller::Controller;

  void act() override {
    const api::Workload& spec = workload();
    shrink(current(), spec.replicas);
    if (spec.strategy == api::UpdateStrategy::recreate) {
      old_replicas_ = 0;
    }
    const bool is_blue_green = spec.strategy == api::UpdateStrategy::blue_green;
    const std::int64_t surge =
        is_blue_green ? std::max(spec.replicas, old_replicas_) : spec.max_surge.rounded_up(spec.replicas);
    shrink(old(), old_replicas_);
    do {
      while (old().size() < std::min(old_replicas_, old_pods_needed(surge)) && make_old()) {
      }
      while (current().size() < spec.replicas && current().size() + old_replicas_ < spec.replicas + surge &&
             make_new()) {
      }
    } while (retire_old(surge));
  }

  void forget(PodId pod) override {
    Controller::forget(pod);
    roll_.forget(pod);
  }

 private:
  [[nodiscard]] bool has_members() const {
    return workload().part && !workload().part->members.name.empty() && !model();
  }

  /// A ReplicaSet ranks its pods once for each scale-down, so those of the most crowded node all go before any other.
  /// A large rollout has so many steps that one ranking serves until a 64th of the pods have gone.
  void shrink(const Generation& generation, std::int64_t size) {
    constexpr std::int64_t steps_ranked = 64;
    if (generation.size() <= size) {
      return;
    }
    const bool is_stale = (ranked_ - std::ssize(order_)) * steps_ranked >= ranked_;
    if (&generation == &current() || is_stale || generation.unready.size() != unready_left_) {
      order_.clear();
    }
    while (generation.size() > size) {
      if (order_.empty()) {
        std::vector<PodId> own(generation.ready.begin(), generation.ready.end());
        own.insert(own.end(), generation.unready.begin(), generation.unready.end());
        order_ = has_members() ? roll_.in_order(std::move(own))
                               : rank_for_deletion(client().state(), std::move(own), pods());
        ranked_ = std::ssize(order_);
      }
      if (generation.contains(order_.back())) {
        const bool is_awaited =
            &generation == &old() && (workload().strategy == api::UpdateStrategy::recreate || has_members());
        client().destroy(order_.back(),
                         is_awaited ? ControllerClient::Grace::awaited : ControllerClient::Grace::overlaps);
      }
      order_.pop_back();
    }
    unready_left_ = generation.unready.size();
  }

  void start() override {
    const api::Workload& spec = workload();
    if (model()) {
      return;
    }
    if (has_members()) {
      old_replicas_ = old().size();
      roll_.adopt(client().state(), spec, pods());
      return;
    }
    scale_old();
    api::Owner owner = api::owner_reference(spec.kind, spec.meta.name);
    if (spec.kind == WorkloadKind::deployment) {
      const std::string_view label = spec.part ? spec.part->revision_label : api::template_hash_label;
      const std::string hash = labels_[label] = revision(label);
      owner = api::owner_reference(WorkloadKind::replica_set, stem() + "-" + hash);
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

  /// A Deployment shares a new count among the ReplicaSets that have pods, even if its template changes with it.
  void scale_old() {
    const api::Workload& spec = workload();
    const std::int64_t most = spec.replicas + spec.max_surge.rounded_up(spec.replicas);
    const std::int64_t most_before = std::exchange(most_, most);
    std::vector<PodId> own(old().ready.begin(), old().ready.end());
    own.insert(own.end(), old().unready.begin(), old().unready.end());
    const auto owner_of = [&](PodId pod) { return client().state().pod(pod).object.meta.owner; };
    old_replicas_ = old().size();
    if (own.empty() || std::ranges::any_of(own, [&](PodId pod) { return owner_of(pod) != owner_of(own.front()); })) {
      return;
    }
    if (current().size() == 0) {
      old_replicas_ = spec.replicas;
    } else if (most_before > 0) {
      old_replicas_ = ((2 * old_replicas_ * most) + most_before) / (2 * most_before);
    }
    if (Result<api::Pod> sibling = client().sibling_of(own.front())) {
      old_model_ = std::move(*sibling);
    }
  }

  bool make_old() {
    return old_model_ &&
           create(*old_model_, free_name(fmt::format("{}-{}", old_model_->meta.owner->name, made_old_++)), true);
  }

  [[nodiscard]] std::string stem() const {
    const std::string& part = workload().meta.part_of->part;
    return workload().meta.name + (workload().part && !part.empty() ? "-" + part : "");
  }

  bool make_member() {
    const api::Workload& spec = workload();
    ClusterState& state = client().state();
    const std::int64_t ordinal = roll_.next(state, spec);
    const Member member = member_at(spec, ordinal);
    if (member.owner.kind == WorkloadKind::stateful_set) {  // The scheduler spreads such pods by default.
      state.set_owner({spec.meta.namespace_name, member.owner}, spec.selector);
    }
    api::Pod pod = admitted(draft(member.labels, member.owner));
    const std::string name = pod.meta.name = free_name(member.name);
    if (!accepts(client().quotas().check(missing_claims(state, spec, pod.meta)))) {
      return false;
    }
    apply_claim_templates(state, spec, pod);
    const std::optional<PodId> made = create(std::move(pod), name);
    if (made) {
      roll_.assign(*made, ordinal);
    }
    return made.has_value();
  }

  bool make_new() {
    const api::Workload& spec = workload();
    if (has_members()) {
      return make_member();
    }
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
    const bool is_made = create(replica_, free_name(stem() + "-" + number)).has_value();
    made_ -= is_made ? 0 : 1;
    return is_made;
  }

  [[nodiscard]] std::int64_t old_pods_needed(std::int64_t surge) const {
    const api::Workload& spec = workload();
    if (spec.strategy == api::UpdateStrategy::blue_green) {
      return is_promoted() ? 0 : old_replicas_;
    }
    if (spec.strategy == api::UpdateStrategy::in_steps && !current().unready.empty()) {
      return old_replicas_;
    }
    const std::int64_t allowed_down =
        std::max<std::int64_t>(spec.max_unavailable.rounded_down(spec.replicas), surge == 0 ? 1 : 0);
    return std::max<std::int64_t>(0, spec.replicas - allowed_down - std::ssize(current().ready));
  }

  /// One step of a rolling update: scales the old ReplicaSets down as far as it may, and says whether it did.
  bool retire_old(std::int64_t surge) {
    const std::int64_t before = std::exchange(old_replicas_, std::min(old_replicas_, old_pods_needed(surge)));
    shrink(old(), old_replicas_);
    return old_replicas_ < before;
  }

  api::Labels labels_;  ///< Those that the controller adds.
  api::Pod replica_;
  MemberRoll roll_;
  std::size_t made_ = 0;
  std::int64_t old_replicas_ = 0;  ///< What the old ReplicaSets ask for, which may be more than they have.
  std::int64_t most_ = 0;          ///< Its replicas and its surge, when it was last scaled.
  std::optional<api::Pod> old_model_;
  std::size_t made_old_ = 0;
  std::vector<PodId> order_;  ///< What is left of the last ranking.
  std::int64_t ranked_ = 0;
  std::size_t unready_left_ = 0;
};

}  // namespace

// The real one compares ages only roughly, and goes by the uid where they are alike.
std::vector<PodId> rank_for_deletion(const ClusterState& cluster, std::vector<PodId> pods,
                                     const std::vector<PodId>& related) {
  absl::flat_hash_map<std::optional<NodeId>, std::size_t> on_node;
  std::ranges::for_each(related, [&](PodId pod) { ++on_node[cluster.pod(pod).node]; });
  const auto rank = [&](PodId id) {
    const PodRecord& pod = cluster.pod(id);
    const api::PodStatus& status = pod.object.status;
    return std::tuple(!pod.node, !pod.node || status.running_since == api::not_yet, !is_ready(cluster, id),
                      -std::int64_t{pod.object.deletion_cost}, on_node[pod.node],
                      status.unready ? api::not_yet : status.ready_since, status.restarts, pod.object.meta.created, id);
  };
  std::vector<decltype(rank(PodId{}))> ranks(pods.size());
  std::ranges::transform(pods, ranks.begin(), rank);
  std::ranges::sort(ranks);
  std::ranges::transform(ranks, pods.begin(), [](const auto& one) { return std::get<PodId>(one); });
  return pods;
}

std::unique_ptr<Controller> make_replica_controller(ControllerClient& client, api::Workload workload,
                                                    api::Origin origin, std::uint64_t position) {
  return std::make_unique<ReplicaController>(client, std::move(workload), std::move(origin), position);
}

}  // namespace berth
