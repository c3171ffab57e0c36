#include "sim/pod_template.h"

#include <algorithm>

#include "sim/admission/apply_policy.h"
#include "sim/controllers/controller.h"
#include "sim/controllers/displacement.h"

namespace berth {
namespace {

/// The API server and the DaemonSet controller add these.
bool is_for_node_condition(const api::Toleration& toleration) {
  return toleration.key.starts_with("node.kubernetes.io/");
}

/// Whether the pod is of its holder's present revision. Nothing where the input does not say.
std::optional<bool> is_of_current_revision(const SimulatedCluster& simulated, const api::Meta& pod,
                                           const api::Workload& holder) {
  if (holder.kind == api::WorkloadKind::job) {
    return true;  // A Job's template cannot change while it has pods.
  }
  if (holder.part) {
    const api::Workload* earlier = simulated.manifests().earlier(name_of(holder));
    return pod.uid.empty() || (earlier != nullptr && is_same_template(earlier->pod, holder.pod));
  }
  if (const api::Workload* replica_set = simulated.manifests().find_workload({pod.namespace_name, *pod.owner});
      replica_set != nullptr && replica_set != &holder) {
    return is_same_template(replica_set->pod, holder.pod);
  }
  return holder.meta.uid.empty() ? std::nullopt : has_update_revision(pod, holder);
}

/// A ReplicaSet and a Job keep to the template that they began with.
bool comes_back_updated(const SimulatedCluster& simulated, const api::Meta& pod, const api::Workload& holder) {
  if (holder.kind != api::WorkloadKind::stateful_set && holder.kind != api::WorkloadKind::daemon_set) {
    return false;
  }
  const api::Workload* earlier = simulated.manifests().earlier(name_of(holder));
  return earlier != nullptr && !ordinal_below_partition(holder, pod) &&
         (!is_same_template(earlier->pod, holder.pod) || has_update_revision(pod, *earlier) == false);
}

void take_claims(const api::Pod& from, const api::Workload& set, api::PodVolumes& volumes) {
  const auto is_from_template = [&](const api::PodVolume& volume) {
    return std::ranges::any_of(set.claim_templates, [&](const auto& claim) { return claim.first == volume.name; });
  };
  std::erase_if(volumes, is_from_template);
  std::ranges::copy_if(*from.spec->volumes, std::back_inserter(volumes), is_from_template);
}

/// One for an extended resource that the pod asks for is the API server's.
bool has_extra_toleration(const api::Pod& pod, const api::Pod& made) {
  return std::ranges::any_of(*pod.spec->tolerations, [&](const api::Toleration& toleration) {
    const auto asks_for_it = [&](const api::Container& one) { return one.limits.contains(toleration.key); };
    return !is_for_node_condition(toleration) && std::ranges::count(*made.spec->tolerations, toleration) == 0 &&
           std::ranges::none_of(pod.spec->containers->list, asks_for_it);
  });
}

/// Webhooks commonly pin an image or point it at a mirror, and will do so again.
void take_images(const api::Pod& from, api::PodSpec& spec) {
  const std::vector<api::Container>& others = from.spec->containers->list;
  revise(spec.containers, [&](api::Containers& containers) {
    for (api::Container& container : containers.list) {
      const auto same = std::ranges::find(others, container.name, &api::Container::name);
      container.image = same != others.end() ? same->image : container.image;
    }
  });
}

/// What the DaemonSet controller adds to each of its pods.
void take_node_pin(const api::Pod& from, api::PodSpec& spec) {
  revise(spec.node_rules, [&](api::NodeRules& rules) { rules.required = from.spec->node_rules->required; });
  revise(spec.tolerations, [&](api::Tolerations& tolerations) {
    std::ranges::copy_if(*from.spec->tolerations, std::back_inserter(tolerations), is_for_node_condition);
  });
}

/// A pod may have its priority from a default class that the input lacks.
bool admit_like(const api::Pod& pod, const Admission& admission, Admission::Webhooks webhooks, api::Pod& made) {
  const api::SchedulingSpec& known = *pod.spec->handling;
  revise(made.spec, [&](api::PodSpec& spec) {
    revise(spec.handling, [&](api::SchedulingSpec& handling) {
      if (admission.class_of(handling) == nullptr &&
          (handling.priority_class.empty() || handling.priority_class == known.priority_class)) {
        handling.priority_class.clear();
        handling.priority = known.priority;
      }
    });
  });
  std::vector<api::FieldError> unused;
  return admission.admit(made, {}, unused, webhooks).has_value();
}

}  // namespace

const api::Workload* template_holder(const SimulatedCluster& simulated, const api::Meta& pod) {
  const WorkloadName direct{pod.namespace_name, *pod.owner};
  if (pod.part_of) {  // What the operator has made shows the template better, until the custom resource changes.
    const api::Workload* part = simulated.manifests().find_workload(workload_of(pod));
    return part != nullptr && part->meta.uid.empty() ? part : simulated.manifests().find_workload(direct);
  }
  if (pod.owner->kind == api::WorkloadKind::replica_set) {
    for (const WorkloadName& name : {workload_of(pod), top_owner(simulated, direct)}) {
      if (const api::Workload* found = simulated.manifests().find_workload(name); found != nullptr && name != direct) {
        return found;
      }
    }
  }
  return simulated.manifests().find_workload(direct);
}

std::optional<api::Pod> pod_from_current_template(const SimulatedCluster& simulated, const api::Pod& pod,
                                                  Admission::Webhooks webhooks) {
  const api::Workload* holder = template_holder(simulated, pod.meta);
  if (holder == nullptr) {
    return std::nullopt;
  }
  api::Labels labels = *holder->pod.labels;
  labels.fill_from(without_policy_labels(*pod.meta.labels));
  api::Pod made = fresh_copy(pod, pod.meta.name);
  made.meta.labels = Shared(std::move(labels));
  made.spec = holder->pod.spec;
  made.eviction_blockers = holder->pod.eviction_blockers;
  if (holder->kind == api::WorkloadKind::daemon_set) {
    revise(made.spec, [&](api::PodSpec& spec) { take_node_pin(pod, spec); });
  }
  return admit_like(pod, simulated.admission(), webhooks, made) ? std::optional(std::move(made)) : std::nullopt;
}

Result<api::Pod> successor_of(const SimulatedCluster& simulated, const api::Pod& pod) {
  const api::Workload* holder = template_holder(simulated, pod.meta);
  api::Pod made = fresh_copy(pod, pod.meta.name);
  if (holder != nullptr && comes_back_updated(simulated, pod.meta, *holder)) {
    std::optional<api::Pod> updated = pod_from_current_template(simulated, pod);
    if (!updated) {
      return fail("the API server refuses the present template of {}", name_of(*holder).to_string());
    }
    made = std::move(*updated);
    revise(made.spec, [&](api::PodSpec& spec) {
      revise(spec.volumes, [&](api::PodVolumes& volumes) { take_claims(pod, *holder, volumes); });
    });
  } else if (const Admission::Outcome allowed = simulated.admission().admit_again(made); !allowed) {
    return fail("{}", allowed.error().to_string());
  }
  made.node_name = holder != nullptr ? holder->pod.node_name : "";
  return made;
}

Drift drift_of(const SimulatedCluster& simulated, const api::Pod& pod) {
  const api::Workload* holder = template_holder(simulated, pod.meta);
  if (holder == nullptr) {
    return Drift::none;
  }
  const std::optional<bool> is_current = is_of_current_revision(simulated, pod.meta, *holder);
  std::optional<api::Pod> made = pod_from_current_template(simulated, pod, Admission::Webhooks::left_out);
  if (!made || is_current == false) {
    return is_current == true ? Drift::mutated : Drift::outdated;
  }
  if (is_current == true) {
    revise(made->spec, [&](api::PodSpec& spec) { take_images(pod, spec); });
    return could_be(pod, *made, holder->pod) ? Drift::none : Drift::mutated;
  }
  return could_be(pod, *made, holder->pod) && !has_extra_toleration(pod, *made) ? Drift::none : Drift::outdated;
}

std::optional<std::int64_t> ordinal_below_partition(const api::Workload& workload, const api::Meta& pod) {
  const std::optional<std::int64_t> ordinal = ordinal_in(pod.name);
  if (workload.kind != api::WorkloadKind::stateful_set || !ordinal || *ordinal < workload.first_ordinal ||
      *ordinal >= workload.first_ordinal + workload.partition) {
    return std::nullopt;
  }
  return *ordinal - workload.first_ordinal;
}

WorkloadName top_owner(const SimulatedCluster& simulated, WorkloadName workload) {
  constexpr int most_steps = 8;  // References can be written in a circle.
  for (int step = 0; step < most_steps; ++step) {
    const api::Workload* found = simulated.manifests().find_workload(workload);
    if (found != nullptr && found->meta.part_of) {
      return {workload.namespace_name, *found->meta.part_of};
    }
    if (found == nullptr || found->meta.owner->kind == api::WorkloadKind::other) {
      break;
    }
    workload.owner = *found->meta.owner;
  }
  return workload;
}

}  // namespace berth
