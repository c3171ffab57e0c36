#include "sim/observed_admission.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "sim/admission/apply_policy.h"

namespace berth {
namespace {

/// One pod of each shape, the youngest first.
using Witnesses = std::vector<const api::Pod*>;

std::map<std::string, Witnesses> witnesses_by_namespace(const ClusterState& state) {
  std::map<std::string, Witnesses> all;
  absl::flat_hash_set<const PodShape*> seen;
  for (const PodId id : state.all_pods()) {
    if (const PodRecord& pod = state.pod(id); seen.insert(pod.shape).second && !pod.object.meta.owner->is_node()) {
      all[pod.object.meta.namespace_name].push_back(&pod.object);
    }
  }
  for (auto& [name, pods] : all) {
    std::ranges::stable_sort(pods, std::greater{}, [](const api::Pod* pod) { return pod->meta.created; });
  }
  return all;
}

/// An annotation has no use without its plugin. It is in vain only if the namespace has pods, and none shows it.
void observe_annotations(const api::Namespace& space, const Witnesses& pods, OptionalPlugins& plugins) {
  const auto is_at_work = [&](const auto& shows) {
    return pods.empty() || space.meta.uid.empty() ||
           std::ranges::any_of(pods, [&](const api::Pod* pod) { return shows(*pod->spec); });
  };
  const auto is_selected = [&](const api::PodSpec& spec) {
    return api::Selector(space.node_selector.value_or(api::Labels())).matches(spec.node_rules->selector);
  };
  const auto has_defaults = [&](const api::PodSpec& spec) {
    return std::ranges::all_of(space.default_tolerations.value_or(api::Tolerations()), [&](const api::Toleration& one) {
      return std::ranges::count(*spec.tolerations, one.key, &api::Toleration::key) > 0;
    });
  };
  const auto evidence = [&] { return fmt::format("Namespace {} has its annotation", space.meta.name); };
  if (space.node_selector && is_at_work(is_selected)) {
    plugins.decide(admission_plugin::pod_node_selector, true, evidence());
  }
  if ((space.default_tolerations || space.allowed_tolerations) && is_at_work(has_defaults)) {
    plugins.decide(admission_plugin::pod_toleration_restriction, true, evidence());
  }
}

/// The workload whose template the pod was made from. Null if the input lacks it, or the template has changed since.
const api::Workload* maker_of(const api::Pod& pod, const Manifests& manifests) {
  const api::Workload* direct = manifests.earlier({pod.meta.namespace_name, *pod.meta.owner});
  const api::Workload* maker = direct != nullptr ? direct : manifests.earlier(workload_of(pod.meta));
  if (maker == nullptr) {
    return nullptr;
  }
  if (maker->kind == api::WorkloadKind::job || (maker->kind == api::WorkloadKind::replica_set && maker->meta.owner)) {
    return maker;  // Their templates do not change.
  }
  if (const std::optional<bool> is_current = has_update_revision(pod.meta, *maker)) {
    return *is_current ? maker : nullptr;
  }
  const auto is_in_pod = [&](const api::Container& wanted) {
    return std::ranges::any_of(pod.spec->containers->list, [&](const api::Container& one) {
      return one.name == wanted.name && one.image == wanted.image;
    });
  };
  const bool keeps_old_pods = maker->strategy == api::UpdateStrategy::on_delete;
  return !keeps_old_pods && std::ranges::all_of(maker->pod.spec->containers->list, is_in_pod) ? maker : nullptr;
}

class MutationObserver {
 public:
  explicit MutationObserver(SimulatedCluster& cluster) : cluster_(cluster), admission_(cluster.admission()) {}

  void observe(const std::string& namespace_name, const Witnesses& pods) {
    std::map<WorkloadName, Mutation> by_workload;
    for (const api::Pod* pod : pods) {
      const api::Workload* maker = maker_of(*pod, cluster_.manifests());
      if (maker == nullptr) {
        continue;
      }
      const WorkloadName name = maker->meta.owner->kind != api::WorkloadKind::other
                                    ? WorkloadName{namespace_name, *maker->meta.owner}
                                    : name_of(*maker);
      if (Mutation* known = find_in(by_workload, name)) {
        known->keep_shown_by(*pod->spec);
      } else {
        by_workload.emplace(name, mutation_of(*pod, *maker));
      }
    }
    if (admission_.optional_plugins().is_on(admission_plugin::webhooks) &&
        std::ranges::any_of(by_workload, [](const auto& entry) { return !entry.second.empty(); })) {
      expect(namespace_name, pods, std::move(by_workload));
    }
  }

 private:
  Mutation mutation_of(const api::Pod& pod, const api::Workload& maker) {
    api::Pod sent{.meta = pod.meta, .spec = maker.pod.spec};
    std::vector<api::FieldError> unused;
    if (!admission_.admit(sent, {}, unused, Admission::Webhooks::left_out)) {  // As when the input lacks its class.
      revise(sent.spec, [&](api::PodSpec& spec) {
        spec.containers = Shared(admission_.with_defaults(pod.meta.namespace_name, *spec.containers));
      });
    }
    Mutation added = Mutation::between(*sent.spec, *pod.spec);
    for (const api::Toleration& toleration : tolerations_for_extended_resources(*pod.spec->containers)) {
      if (std::erase(added.tolerations, toleration) > 0) {
        admission_.optional_plugins().decide(
            admission_plugin::extended_resource_toleration, true,
            fmt::format("{} tolerates {} and its template does not", pod.meta.key(), toleration.key));
      }
    }
    // What berth's own webhook adds goes by a pod's image, so the next pod is judged afresh.
    if (without_policy_labels(*pod.meta.labels) != *pod.meta.labels) {
      return {.containers = std::move(added.containers), .resources = std::move(added.resources)};
    }
    if (!admission_.cache().trust_store.policies.empty()) {
      added.node_affinity.clear();
    }
    return added;
  }

  void expect(const std::string& namespace_name, const Witnesses& pods, std::map<WorkloadName, Mutation> by_workload) {
    Mutation shared =
        std::ranges::find_if(by_workload, [](const auto& entry) { return !entry.second.empty(); })->second;
    shared.resources.clear();
    for (const api::Pod* pod : pods) {
      shared.keep_shown_by(*pod->spec);
    }
    admission_.expect({namespace_name, {}}, std::move(shared), "as all pods in the namespace have");
    for (auto& [name, mutation] : by_workload) {
      admission_.expect(name, std::move(mutation), "as its present pods have");
    }
  }

  const SimulatedCluster& cluster_;
  Admission& admission_;
};

void observe_dry_runs(Admission& admission, const api::Input& input) {
  for (const api::Manifest& manifest : input.manifests) {
    const auto* workload = std::get_if<api::Workload>(&manifest.object);
    const auto* pod = std::get_if<api::Pod>(&manifest.object);
    if (!manifest.is_applied() || (workload == nullptr && pod == nullptr)) {
      continue;
    }
    const WorkloadName name = workload != nullptr ? name_of(*workload) : workload_of(pod->meta);
    if (const api::DryRun* dry_run = find_in(input.dry_runs, name.to_string()); dry_run != nullptr && dry_run->stored) {
      api::PodSpec sent = *(workload != nullptr ? workload->pod.spec : pod->spec);
      sent.containers = Shared(admission.with_defaults(name.namespace_name, *sent.containers));
      admission.expect(name, Mutation::between(sent, *dry_run->stored), "as the API server's dry run shows");
    }
  }
}

}  // namespace

void observe_admission(SimulatedCluster& cluster, const api::Input& input) {
  if (!input.dry_runs.empty()) {
    observe_dry_runs(cluster.admission(), input);
  }
  std::map<std::string, Witnesses> witnesses = witnesses_by_namespace(cluster.state());
  OptionalPlugins& plugins = cluster.admission().optional_plugins();
  plugins.decide(admission_plugin::webhooks, true);
  for (const auto& [name, space] : plugins.namespaces()) {
    observe_annotations(space, witnesses[name], plugins);
  }
  MutationObserver observer(cluster);
  for (const auto& [name, pods] : witnesses) {
    std::ranges::for_each(pods, [&](const api::Pod* pod) { cluster.admission().learn_classes_of(*pod); });
    observer.observe(name, pods);
  }
}

}  // namespace berth
