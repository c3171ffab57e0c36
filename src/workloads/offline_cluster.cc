#include "workloads/offline_cluster.h"

#include "base/text.h"
#include "workloads/budgets.h"
#include "workloads/claims.h"

namespace berth {

const api::Workload* OfflineCluster::find_workload(const WorkloadName& name) const {
  const api::Manifest* manifest = find_in(workloads_, name);
  return manifest != nullptr ? &std::get<api::Workload>(manifest->object) : nullptr;
}

Result<api::Pod> OfflineCluster::pod_from_template(const api::Manifest& workload) const {
  const WorkloadName name = name_of(std::get<api::Workload>(workload.object));
  const api::PodTemplate& wanted = std::get<api::Workload>(workload.object).pod;
  api::Pod pod{.meta = {.name = name.owner.name,
                        .namespace_name = name.namespace_name,
                        .labels = wanted.labels,
                        .owner = Shared(name.owner)},
               .spec = wanted.spec,
               .moorings = wanted.moorings};
  std::vector<api::Complaint> unused;
  const Admission::Outcome admitted = admission_.admit(pod, workload.origin, unused);
  return admitted ? Result<api::Pod>(std::move(pod)) : fail("{}", workload.locate(admitted.error()));
}

std::optional<OfflineCluster::Written> OfflineCluster::written(PodId pod) const {
  if (index(pod) < manifests_.size() && manifests_[index(pod)].origin.source) {
    return manifests_[index(pod)];
  }
  const api::Manifest* manifest = find_in(workloads_, workload_of(state_.pod(pod).object.meta));
  if (manifest == nullptr) {
    return std::nullopt;
  }
  return Written{
      .origin = manifest->origin, .spec = std::get<api::Workload>(manifest->object).pod.spec, .is_template = true};
}

bool OfflineCluster::is_taken(const std::string& namespace_name, const std::string& name) const {
  const std::string key = namespace_name + "/" + name;
  const std::size_t dash = key.rfind('-');
  return state_.find_pod(key) ||
         (stateful_sets_.contains(key.substr(0, dash)) && parse_integer(std::string_view(key).substr(dash + 1)));
}

void OfflineCluster::assign(PodId pod, Controller* controller) {
  owners_.resize(std::max(owners_.size(), index(pod) + 1));
  owners_[index(pod)] = controller;
}

PodId OfflineCluster::create(api::Pod pod, std::uint64_t arrival, Controller& owner) {
  apply_ephemeral_claims(state_, pod);
  const PodId id = state_.add_pod(std::move(pod), arrival);
  assign(id, &owner);
  if (watcher_.created) {
    watcher_.created(id);
  }
  return id;
}

void OfflineCluster::remove(PodId pod) {
  if (watcher_.deleting) {
    watcher_.deleting(pod);
  }
  if (Controller* controller = controller_of(pod)) {
    controller->forget(pod);
    assign(pod, nullptr);
  }
  if (index(pod) < manifests_.size()) {
    manifests_[index(pod)] = {};
  }
  state_.remove_pod(pod);
}

void OfflineCluster::destroy(PodId pod) {
  deleted_.push_back(state_.pod(pod).object.meta.key());
  remove(pod);
}

void OfflineCluster::moved(PodId pod) {
  if (Controller* controller = controller_of(pod)) {
    controller->observe(pod);
    stirred_.push_back(controller);
  }
}

void OfflineCluster::evict(PodId pod) {
  charge_budgets(state_, pod);
  discard(pod);
}

void OfflineCluster::discard(PodId pod) {
  if (Controller* controller = controller_of(pod)) {
    stirred_.push_back(controller);
  }
  remove(pod);
}

void OfflineCluster::reconcile() {
  for (Controller* controller : stirred_) {
    controller->reconcile();
  }
  stirred_.clear();
}

}  // namespace berth
