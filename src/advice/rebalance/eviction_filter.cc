#include "advice/rebalance/eviction_filter.h"

#include <algorithm>

#include "api/custom_workload.h"
#include "sim/controllers/budgets.h"
#include "sim/controllers/displacement.h"

namespace berth::rebalance {
namespace {

constexpr std::int32_t critical_priority = 2'000'000'000;

bool has_claim(const api::Pod& pod) {
  return std::ranges::any_of(*pod.spec->volumes,
                             [&](const api::PodVolume& volume) { return !volume.claim_name(pod.meta.name).empty(); });
}

}  // namespace

EvictionFilter::EvictionFilter(const SimulatedCluster& simulated, const Scheduler& scheduler,
                               const DeschedulerPolicy& wishes)
    : simulated_(simulated), scheduler_(scheduler), wishes_(wishes) {
  for (const PodId id : simulated.state().all_pods()) {
    const api::Pod& pod = simulated.state().pod(id).object;
    if (pod.node_name.empty() && wishes.spares_unbound) {
      unbound_.insert(id);
    }
    replicas_[workload_of(pod.meta)] += pod.meta.terminating ? 0 : 1;
  }
}

std::optional<std::string> EvictionFilter::reason(PodId id, const PodFilter& filter, bool is_surge) const {
  const PodRecord& pod = simulated_.state().pod(id);
  if (unbound_.contains(id)) {
    return "it is yet to be bound";
  }
  if (wishes_.only && !wishes_.only->contains(pod.object.meta.key())) {
    return "it is not in the plan";
  }
  return by_nature(pod).or_else([&] { return by_reach(pod.object, filter); }).or_else([&] {
    return by_budget(pod.object.meta, filter, is_surge);
  });
}

std::optional<std::string> EvictionFilter::by_nature(const PodRecord& pod) const {
  const api::Meta& meta = pod.object.meta;
  switch (eviction_outcome_of(meta)) {
    case EvictionOutcome::departing:
      return "it is terminating";
    case EvictionOutcome::lost:
      return "it has no controller to replace it";
    case EvictionOutcome::tied:
      return meta.owner->is_node() ? "it is a static pod" : "it is a DaemonSet's";
    case EvictionOutcome::replaced:
      break;
  }
  if (meta.owner->kind == api::WorkloadKind::job) {
    return "it is a Job's, which may count an eviction as a failure";
  }
  if (const api::Workload* part = meta.part_of ? simulated_.manifests().find_workload(workload_of(meta)) : nullptr;
      part != nullptr && !part->part->survives_moves) {
    return fmt::format("it is a {}'s, whose other pods would restart or lose work without it", part->part->kind);
  }
  if (meta.owner->kind == api::WorkloadKind::other) {
    return fmt::format("berth cannot tell what its controller, a {:.64}, would make in its place",
                       meta.owner->kind_name);
  }
  if (pod.object.eviction_blockers.refuses_eviction) {
    return "its annotation forbids eviction";
  }
  if (pod.object.status.unready || pod.object.status.running_since == api::not_yet) {
    return "it is not Ready";
  }
  if (!pod.shape->group.empty()) {
    return "it is in a gang";
  }
  if (const std::optional<std::string> held = scheduler_.hold(pod.object)) {
    return "its replacement could not be judged: " + *held;
  }
  const api::Workload* owner = simulated_.manifests().find_workload({meta.namespace_name, *meta.owner});
  owner = owner != nullptr ? owner : simulated_.manifests().find_workload(workload_of(meta));
  if (owner != nullptr && (!owner->pod.node_name.empty() || !owner->pod.spec->handling->gates.empty())) {
    return "its template names a node, or has a scheduling gate";
  }
  if (const Result<api::Pod> allowed = simulated_.replacement_of(pod.id); !allowed) {
    return "its replacement would be refused: " + allowed.error().message;
  }
  if (wishes_.distrusted.contains(workload_of(meta))) {
    return "its workload's last move did not end where it was planned to";
  }
  return std::nullopt;
}

std::optional<std::string> EvictionFilter::by_reach(const api::Pod& pod, const PodFilter& filter) const {
  const std::string& namespace_name = pod.meta.namespace_name;
  if ((!filter.namespaces.empty() && std::ranges::count(filter.namespaces, namespace_name) == 0) ||
      std::ranges::count(filter.excluded_namespaces, namespace_name) > 0 || !filter.labels.matches(*pod.meta.labels) ||
      !filter.namespace_labels.matches(simulated_.state().listers().labels_of(namespace_name))) {
    return "it is not selected by the policy";
  }
  if (filter.spares_critical && pod.priority() >= critical_priority) {
    return "it is system-critical";
  }
  if (filter.spared_priority && pod.priority() >= *filter.spared_priority) {
    return "its priority is at or above the policy's threshold";
  }
  if (filter.spares_local_storage && pod.eviction_blockers.has_local_storage) {
    return "it has local storage";
  }
  if (filter.spares_claims && has_claim(pod)) {
    return "it has a volume claim";
  }
  if (filter.spares_devices && !pod.spec->handling->claims.empty()) {
    return "it has a resource claim";
  }
  if (const std::int64_t* replicas = find_in(replicas_, workload_of(pod.meta));
      replicas != nullptr && *replicas < filter.least_replicas) {
    return "its workload has fewer pods than minReplicas";
  }
  if (filter.least_age > 0 && pod.status.started > wishes_.now - filter.least_age) {
    return "it is younger than minPodAge";
  }
  return std::nullopt;
}

// Moves are made one at a time, each once the last replacement is Ready, so one allowed disruption serves them all.
std::optional<std::string> EvictionFilter::by_budget(const api::Meta& pod, const PodFilter& filter,
                                                     bool is_surge) const {
  const std::vector<const api::DisruptionBudget*> budgets = budgets_of(simulated_.state(), pod);
  if (budgets.empty()) {
    return filter.spares_unbudgeted ? std::optional<std::string>("it has no disruption budget") : std::nullopt;
  }
  if (budgets.size() > 1) {
    return "it is under several disruption budgets, and the Eviction API refuses such a pod";
  }
  const api::DisruptionBudget& budget = *budgets.front();
  // The Eviction API would let an extra pod get round "maxUnavailable: 0" too, but that is written to forbid evictions.
  const bool counts_replacement = is_surge && (!budget.max_unavailable || budget.max_unavailable->value != 0);
  if (spare_by_status(budget) + (counts_replacement ? 1 : 0) < 1) {
    return fmt::format("its budget {} allows no disruption", budget.meta.name);
  }
  return std::nullopt;
}

}  // namespace berth::rebalance
