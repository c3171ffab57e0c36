#include "sim/kueue/entries.h"

#include <absl/container/flat_hash_map.h>

#include <ranges>

#include "api/custom_workload.h"
#include "base/text.h"

namespace berth::kueue {
namespace {

std::string job_key(const std::string& namespace_name, std::string_view kind, std::string_view name) {
  return fmt::format("{}/{}/{}", namespace_name, kind.substr(0, kind.find('.')), name);
}

std::string label_of(std::string_view key, const api::Meta& pod, const api::Workload* maker) {
  const std::string own = pod.labels->value_or(key, "");
  return maker != nullptr ? maker->queue_labels->value_or(key, own) : own;
}

bool has_default_queue(const std::map<std::string, LocalQueue>& queues, const std::string& namespace_name) {
  return !queues.empty() && namespace_name != "kube-system" && queues.contains(namespace_name + "/default");
}

api::AdmissionUnit unit_of(const api::Workload& maker) {
  using enum api::WorkloadKind;
  if (maker.part) {
    return maker.part->admission_unit;
  }
  // An ordered StatefulSet has made only its first pod by then.
  const bool is_whole = maker.kind == job || maker.kind == cron_job || (maker.kind == stateful_set && !maker.ordered);
  return is_whole ? api::AdmissionUnit::whole : api::AdmissionUnit::pod;
}

}  // namespace

void apply_default_queues(api::Input& input) {
  const std::map<std::string, LocalQueue> queues = read_all<LocalQueue>(input);
  for (api::Manifest& manifest : input.manifests) {
    auto* workload = queues.empty() ? nullptr : std::get_if<api::Workload>(&manifest.object);
    if (workload != nullptr && manifest.is_applied() && has_default_queue(queues, workload->meta.namespace_name)) {
      revise(workload->queue_labels,
             [](api::Labels& labels) { labels.fill_from({{std::string(api::queue_name_label), "default"}}); });
    }
  }
}

void Entries::read(const api::Input& input) {
  const std::map<std::string, Workload> stored = read_all<Workload>(input);
  lacks_workloads_ =
      stored.empty() && !tree_.local_queues.empty() && std::ranges::any_of(cluster_.state().all_pods(), [&](PodId id) {
        const PodRecord& pod = cluster_.state().pod(id);
        const api::Workload* maker = cluster_.manifests().earlier(workload_of(pod.object.meta));
        return pod.node && !label_of(api::queue_name_label, pod.object.meta, maker).empty();
      });
  std::multimap<std::string, PodId> pods_by_job;
  for (const PodId pod : stored.empty() ? std::vector<PodId>() : cluster_.state().all_pods()) {
    const api::Meta& meta = cluster_.state().pod(pod).object.meta;
    const api::Owner& job = meta.part_of ? *meta.part_of : *meta.owner;
    pods_by_job.emplace(job_key(meta.namespace_name, job.kind_name, job.name), pod);
  }
  for (const Workload& workload : std::views::values(stored)) {
    if (!workload.is_finished) {
      add_stored(workload, pods_by_job);
    }
  }
}

void Entries::add_stored(const Workload& workload, const std::multimap<std::string, PodId>& pods_by_job) {
  const std::string& namespace_name = workload.meta.namespace_name;
  const std::string job = job_key(namespace_name, workload.job.kind_name, workload.job.name);
  const bool is_of_job = workload.pods.empty() && !workload.job.name.empty();
  const std::string key =
      is_of_job && !entries_.contains(job) ? job : job_key(namespace_name, Workload::kind, workload.meta.name);
  Entry& entry = entries_[key] = {
      .subject = {namespace_name,
                  is_of_job ? workload.job
                            : api::Owner{.kind_name = std::string(Workload::kind), .name = workload.meta.name}},
      .local_queue = workload.queue,
      .priority = workload.priority,
      .created = workload.meta.created,
      .serial = ++serials_,
      .stored_pod_sets = workload.pod_sets};
  for (PodSet& set : entry.stored_pod_sets) {
    revise(set.spec, [&](api::PodSpec& spec) {
      spec.containers = Shared(cluster_.admission().with_defaults(namespace_name, *spec.containers));
    });
  }
  find_cluster_queue(entry, namespace_name);
  entry.flaw = workload.is_active ? entry.flaw : fmt::format("its Workload {} is deactivated", workload.meta.name);
  for (auto [pod, last] = pods_by_job.equal_range(key); pod != last; ++pod) {
    entry.pods.insert(pod->second);
  }
  for (const std::string& name : workload.pods) {
    if (const std::optional<PodId> pod = cluster_.state().find_pod(fmt::format("{}/{}", namespace_name, name))) {
      entry.pods.insert(*pod);
    }
  }
  std::ranges::for_each(entry.pods, [&](PodId pod) { keys_[pod] = key; });
  if (const ClusterQueue* queue = find_in(tree_.cluster_queues, workload.cluster_queue)) {
    entry.flaw = entry.flaw.empty() ? flaw_of(*queue) : entry.flaw;  // Its LocalQueue may name another by now.
    entry.cluster_queue = workload.cluster_queue;
    entry.state = Entry::State::admitted;
    entry.usage = workload.usage;
    entry.reserved = std::min(workload.reserved, api::last_time);
    tree_.node(entry.cluster_queue).reserve(entry.usage, 1);
  }
}

std::string Entries::flaw_of(const ClusterQueue& queue) const {
  const std::string cause = tree_.why_inactive(queue);
  return cause.empty() ? "" : fmt::format("the ClusterQueue {} is inactive: {}", queue.meta.name, cause);
}

void Entries::find_cluster_queue(Entry& entry, const std::string& namespace_name) const {
  const LocalQueue* local = find_in(tree_.local_queues, namespace_name + "/" + entry.local_queue);
  const ClusterQueue* queue = local != nullptr ? find_in(tree_.cluster_queues, local->cluster_queue) : nullptr;
  if (local == nullptr) {
    std::vector<std::string_view> others;
    for (const LocalQueue& other : std::views::values(tree_.local_queues)) {
      others.insert(others.end(), other.meta.namespace_name == namespace_name ? 1 : 0, other.meta.name);
    }
    entry.flaw = fmt::format("the namespace {} has no LocalQueue {:.253}{}", namespace_name, entry.local_queue,
                             did_you_mean(entry.local_queue, others));
  } else if (queue == nullptr) {
    entry.flaw = fmt::format("the ClusterQueue {} of its LocalQueue is not in the input", local->cluster_queue);
  } else if (local->is_stopped) {
    entry.flaw = fmt::format("the LocalQueue {} has a stopPolicy", local->meta.name);
  } else if (std::string flaw = flaw_of(*queue); !flaw.empty()) {
    entry.flaw = std::move(flaw);
  } else if (!queue->namespaces || !queue->namespaces->matches(cluster_.state().listers().labels_of(namespace_name))) {
    entry.flaw = fmt::format("the ClusterQueue {} does not select the namespace {}{}", queue->meta.name, namespace_name,
                             queue->namespaces ? "" : "; with no namespaceSelector it selects none");
  }
  entry.cluster_queue = queue != nullptr ? queue->meta.name : "";
}

std::string Entries::queue_of(const api::Meta& pod, const api::Workload* maker) const {
  if (pod.owner->ties_to_node()) {
    return "";
  }
  std::string named = label_of(api::queue_name_label, pod, maker);
  return named.empty() && has_default_queue(tree_.local_queues, pod.namespace_name) ? "default" : named;
}

std::string Entries::key_of(const api::Meta& pod, const api::Workload* maker) const {
  if (const std::string* group = pod.labels->find("kueue.x-k8s.io/pod-group-name")) {
    return job_key(pod.namespace_name, "PodGroup", *group);
  }
  const api::AdmissionUnit unit = maker != nullptr ? unit_of(*maker) : api::AdmissionUnit::pod;
  if (unit == api::AdmissionUnit::pod) {
    return job_key(pod.namespace_name, "Pod", fmt::format("{} {}", pod.name, serials_));
  }
  const api::Owner job = name_of(*maker).owner;
  return job_key(pod.namespace_name, job.kind_name, job.name) +
         (unit == api::AdmissionUnit::replica ? pod.labels->value_or(api::leader_group_label, "") : "");
}

Entry& Entries::add(PodId pod, const api::Workload* maker) {
  const api::Pod& object = cluster_.state().pod(pod).object;
  const std::string key = keys_[pod] = key_of(object.meta, maker);
  const auto [found, is_new] = entries_.try_emplace(key);
  Entry& entry = found->second;
  if (is_new) {
    entry = {.local_queue = queue_of(object.meta, maker), .priority = object.priority(), .serial = ++serials_};
    find_cluster_queue(entry, object.meta.namespace_name);
    const std::string name = label_of(api::queue_priority_label, object.meta, maker);
    if (const WorkloadPriorityClass* named = find_in(tree_.priority_classes, name)) {
      entry.priority = named->value;
    } else if (!name.empty()) {
      entry.flaw = fmt::format("the WorkloadPriorityClass {:.253} is not in the input", name);
    }
  }
  entry.subject = entry.held.empty() ? workload_of(object.meta) : entry.subject;
  // One that runs asks again for all its pods, ahead of those that wait.
  entry.goes_first = entry.goes_first || entry.state == Entry::State::admitted;
  entry.least_pods = object.spec->handling->gang.queued_together;
  entry.state = Entry::State::waiting;
  entry.pods.insert(pod);
  entry.held.insert(pod);
  return entry;
}

void Entries::release_quota(Entry& entry) {
  if (!entry.usage.empty()) {
    tree_.node(entry.cluster_queue).reserve(std::exchange(entry.usage, {}), -1);
  }
}

// A pod that is admitted by itself has its own Workload, and its successor gets another.
void Entries::await_successor(PodId pod) {
  if (const std::string* key = find_in(keys_, pod)) {
    const api::Workload* maker = cluster_.manifests().find_workload(workload_of(cluster_.state().pod(pod).object.meta));
    const bool is_made_anew = cluster_.controllers().owner_of(pod) != nullptr && maker != nullptr &&
                              unit_of(*maker) == api::AdmissionUnit::pod;
    entries_.at(*key).awaits_successor = !is_made_anew;
  }
}

bool Entries::forget(PodId pod) {
  const auto key = keys_.extract(pod);
  if (!key) {
    return false;
  }
  Entry& entry = entries_.at(key.mapped());
  entry.pods.erase(pod);
  entry.held.erase(pod);
  if (entry.pods.empty() && !entry.awaits_successor && entry.state != Entry::State::preempted) {
    release_quota(entry);
    entries_.erase(key.mapped());
  }
  return true;
}

const Entry* Entries::of(PodId pod) const {
  const std::string* key = find_in(keys_, pod);
  return key != nullptr ? &entries_.at(*key) : nullptr;
}

std::vector<PodSet> Entries::pod_sets_of(const Entry& entry) const {
  if (entry.held.empty()) {
    return entry.stored_pod_sets;
  }
  const ClusterState& state = cluster_.state();
  std::vector<PodId> pods(entry.pods.begin(), entry.pods.end());
  std::erase_if(pods, [&](PodId pod) { return state.pod(pod).object.meta.terminating; });
  std::ranges::sort(pods, {}, [&](PodId pod) { return std::pair(!entry.held.contains(pod), state.pod(pod).arrival); });
  std::vector<PodSet> sets;
  absl::flat_hash_map<std::pair<Shared<api::Owner>, Shared<api::Containers>>, std::size_t> positions;
  for (const PodId pod : pods) {
    const api::Pod& object = state.pod(pod).object;
    const auto [position, is_new] = positions.try_emplace({object.meta.part_of, object.spec->containers}, sets.size());
    PodSet& set = is_new ? sets.emplace_back(PodSet{.spec = object.spec}) : sets[position->second];
    ++set.count;
    set.pods.push_back(pod);
  }
  return sets;
}

}  // namespace berth::kueue
