#include "advice/rebalance/surge_filter.h"

#include <utility>

namespace berth::rebalance {
namespace {

bool adopts_pods(api::WorkloadKind kind) {
  using enum api::WorkloadKind;
  return kind == replica_set || kind == replication_controller || kind == daemon_set;
}

}  // namespace

api::Pod as_released(api::Pod pod) {
  revise(pod.meta.labels, [](api::Labels& labels) { labels.erase(std::string(api::template_hash_label)); });
  pod.meta.owner = {};
  return pod;
}

std::optional<std::string> SurgeFilter::reason(PodId id, std::size_t ready, std::size_t pods) const {
  const PodRecord& pod = simulated_.state().pod(id);
  const WorkloadName name = workload_of(pod.object.meta);
  if (name.owner.kind != api::WorkloadKind::deployment || pod.object.meta.part_of) {
    return "only a Deployment can run an extra pod";
  }
  const api::Workload* deployment = simulated_.manifests().find_workload(name);
  if (deployment == nullptr) {
    return "its Deployment is not in the input";
  }
  // These are how a Deployment says that its pods must not overlap.
  if (deployment->strategy != api::UpdateStrategy::rolling) {
    return "its Deployment's strategy is Recreate";
  }
  if (deployment->max_surge.value == 0) {
    return "its Deployment's maxSurge is 0";
  }
  if (ready != pods || std::cmp_not_equal(ready, simulated_.replicas_of(name).value_or(deployment->replicas))) {
    return "its Deployment is scaling, or has a replica that is not Ready";
  }
  const auto [known, is_new] = by_shape_.try_emplace(pod.shape->serial);
  if (is_new) {
    known->second = by_labels(pod.object, *deployment);
  }
  return known->second.or_else([&] { return by_volumes(pod.object); }).or_else([&] { return by_quota(id); });
}

std::optional<std::string> SurgeFilter::by_labels(const api::Pod& pod, const api::Workload& deployment) const {
  const std::string& namespace_name = pod.meta.namespace_name;
  const Shared<api::Labels> labels = as_released(pod).meta.labels;
  if (!simulated_.state().listers().siblings(namespace_name, *pod.meta.labels, {}).matches(*labels) ||
      !deployment.selector.matches(*labels)) {
    return "a Service or its Deployment selects it by pod-template-hash";
  }
  const auto& workloads = simulated_.manifests().workloads();
  for (auto entry = workloads.lower_bound({.namespace_name = namespace_name});
       entry != workloads.end() && entry->first.namespace_name == namespace_name; ++entry) {
    const auto& other = std::get<api::Workload>(entry->second.object);
    if (adopts_pods(other.kind) && !other.part && !other.selector.empty() && other.selector.matches(*labels)) {
      return fmt::format("{} selects it too, and would adopt it", entry->first.resource());
    }
  }
  return std::nullopt;
}

std::optional<std::string> SurgeFilter::by_volumes(const api::Pod& pod) const {
  constexpr unsigned of_many_nodes = api::access::read_write_many | api::access::read_only_many;
  for (const api::PodVolume& volume : *pod.spec->volumes) {
    if ((volume.disk || !volume.exclusive_names.empty()) && !volume.read_only) {
      return fmt::format("its volume {} is a disk that two nodes cannot share", volume.name);
    }
    if (volume.claim.empty()) {
      continue;
    }
    const api::PersistentVolumeClaim* claim = simulated_.state().storage().claim_of(pod.meta, volume);
    if (claim == nullptr || (claim->spec.traits.access_modes & of_many_nodes) == 0) {
      return fmt::format("its claim {} is not ReadWriteMany or ReadOnlyMany", volume.claim);
    }
  }
  return std::nullopt;
}

std::optional<std::string> SurgeFilter::by_quota(PodId id) const {
  Result<api::Pod> extra = simulated_.sibling_of(id);
  if (!extra) {
    return extra.error().message;
  }
  extra->meta.name += " (extra)";  // So that its ephemeral claims count as new.
  const Result<> allowed = simulated_.quotas().check_creation(*extra);
  return allowed ? std::nullopt : std::optional(allowed.error().message);
}

}  // namespace berth::rebalance
