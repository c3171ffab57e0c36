#include "advice/subject.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "sim/scaled_parts.h"

namespace berth {
namespace {

/// Those in the input, and those that only their pods tell of.
std::set<WorkloadName> known_workloads(const SimulatedCluster& simulated) {
  std::set<WorkloadName> names;
  for (const auto& [name, manifest] : simulated.manifests().workloads()) {
    names.insert(name);
  }
  for (const PodId id : simulated.state().all_pods()) {
    if (const api::Meta& meta = simulated.state().pod(id).object.meta; meta.owner) {
      names.insert(workload_of(meta));
    }
  }
  return names;
}

Result<Subject> find_workload(const SimulatedCluster& simulated, const WorkloadName& wanted) {
  if (simulated.manifests().find_workload(wanted) != nullptr) {
    return wanted;
  }
  const std::set<WorkloadName> known = known_workloads(simulated);
  if (known.contains(wanted)) {
    return wanted;
  }
  std::vector<std::string_view> neighbours;
  for (const WorkloadName& other : known) {
    if (other.owner.name == wanted.owner.name) {
      return fail("no {} is in the input; there is {}", wanted.to_string(), other.to_string());
    }
    if (other.namespace_name == wanted.namespace_name && other.owner.kind == wanted.owner.kind) {
      neighbours.push_back(other.owner.name);
    }
  }
  return fail("no {} is in the input{}", wanted.to_string(), did_you_mean(wanted.owner.name, neighbours));
}

/// The part, or the whole of a custom resource that has several.
std::optional<WorkloadName> find_custom(const SimulatedCluster& simulated, std::string_view text,
                                        const std::string& namespace_name) {
  for (const auto& [name, manifest] : simulated.manifests().workloads()) {
    if (const auto& workload = std::get<api::Workload>(manifest.object);
        workload.part && api::names_part(text, namespace_name, workload)) {
      WorkloadName found = name;
      found.owner.part = text.contains(':') ? found.owner.part : "";
      return found;
    }
  }
  return std::nullopt;
}

Error why_missing(const SimulatedCluster& simulated, const std::string& key) {
  if (std::ranges::count(simulated.deleted(), key) > 0) {
    return {fmt::format("{} is deleted by its workload, as that is being applied", key)};
  }
  for (const Shortfalls shortfalls = simulated.shortfalls();
       const auto& [workload, count, refusal] : shortfalls.not_created) {
    if (key.substr(0, key.rfind('-')) == workload.namespace_name + "/" + workload.owner.name) {
      return {fmt::format(
          "{} is not made{}; ask about {} instead", key,
          refusal.empty() ? fmt::format(" until earlier pods of {} are ready", workload.owner.name) : ": " + refusal,
          workload.resource())};
    }
  }
  const std::string namespace_name = key.substr(0, key.find('/'));
  const std::string bare = key.substr(key.find('/') + 1);
  std::vector<std::string_view> neighbours;
  for (const PodId id : simulated.state().all_pods()) {
    const api::Meta& meta = simulated.state().pod(id).object.meta;
    if (meta.name == bare) {
      return {fmt::format("no pod {0} is in the input; there is one in the namespace {1}, so add -n {1}", key,
                          meta.namespace_name)};
    }
    if (meta.namespace_name == namespace_name) {
      neighbours.push_back(meta.name);
    }
  }
  return {fmt::format("no pod {} is in the input{}", key, did_you_mean(bare, neighbours))};
}

}  // namespace

Result<Subject> find_subject(const SimulatedCluster& simulated, std::string_view name,
                             const std::string& namespace_name) {
  for (const std::string_view prefix : {"pod/", "pods/", "po/"}) {
    name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
  }
  const std::string key = name.contains('/') ? std::string(name) : fmt::format("{}/{}", namespace_name, name);
  if (const auto pod = simulated.state().find_pod(key)) {
    return *pod;
  }
  WorkloadName bare{key.substr(0, key.find('/')), {.kind_name = "Pod", .name = key.substr(key.find('/') + 1)}};
  if (!simulated.shortfalls().of(bare).empty()) {
    return bare;
  }
  if (const std::optional<WorkloadName> custom = find_custom(simulated, name, namespace_name)) {
    return *custom;
  }
  if (const auto workload = parse_workload_name(name, namespace_name)) {
    return find_workload(simulated, *workload);
  }
  std::vector<WorkloadName> named;
  std::ranges::copy_if(known_workloads(simulated), std::back_inserter(named), [&](const WorkloadName& workload) {
    return key == workload.namespace_name + "/" + workload.owner.name;
  });
  std::ranges::for_each(named, [](WorkloadName& workload) { workload.owner.part.clear(); });
  named.erase(std::ranges::unique(named).begin(), named.end());
  if (named.size() > 1) {
    return fail("{} could be {} or {}; name one of those", name, named[0].to_string(), named[1].to_string());
  }
  if (!named.empty()) {
    return named.front();
  }
  return std::unexpected(why_missing(simulated, key));
}

Result<Subject> find_subject_anywhere(const SimulatedCluster& simulated, std::string_view name,
                                      const std::string& usual_namespace) {
  Result<Subject> nearby = find_subject(simulated, name, usual_namespace);
  if (nearby) {
    return nearby;
  }
  const std::string_view bare = name.substr(name.rfind('/') + 1);
  std::set<std::string> namespaces;
  for (const WorkloadName& workload : known_workloads(simulated)) {
    if (workload.owner.name == bare.substr(0, bare.find(':'))) {
      namespaces.insert(workload.namespace_name);
    }
  }
  for (const PodId id : simulated.state().all_pods()) {
    if (const api::Meta& meta = simulated.state().pod(id).object.meta; meta.name == bare) {
      namespaces.insert(meta.namespace_name);
    }
  }
  std::erase_if(namespaces, [&](const std::string& one) { return !find_subject(simulated, name, one); });
  if (namespaces.size() > 1) {
    return fail("there is a {} in each of the namespaces {}; choose one with -n", name, fmt::join(namespaces, ", "));
  }
  return namespaces.empty() ? nearby : find_subject(simulated, name, *namespaces.begin());
}

Result<std::vector<const api::Workload*>> parts_that_scale(const SimulatedCluster& simulated,
                                                           const WorkloadName& workload) {
  std::vector<const api::Workload*> parts;
  for (const auto& [name, manifest] : simulated.manifests().workloads()) {
    if (const auto& one = std::get<api::Workload>(manifest.object); one.part && workload.covers(name)) {
      parts.push_back(&one);
    }
  }
  return scaled_together(std::move(parts));
}

std::vector<PodId> pods_of(const ClusterState& cluster, const WorkloadName& workload) {
  std::vector<PodId> pods = cluster.all_pods();
  std::erase_if(pods, [&](PodId id) {
    const api::Meta& meta = cluster.pod(id).object.meta;
    if (meta.part_of && !meta.terminating && workload.covers(workload_of(meta))) {
      return false;
    }
    return meta.terminating || !meta.owner->name.starts_with(workload.owner.name) ||
           meta.namespace_name != workload.namespace_name ||
           (*meta.owner != workload.owner && workload_of(meta) != workload);
  });
  return pods;
}

std::size_t count_running(const ClusterState& cluster, const WorkloadName& workload) {
  return static_cast<std::size_t>(std::ranges::count_if(
      pods_of(cluster, workload), [&](PodId id) { return !cluster.pod(id).object.node_name.empty(); }));
}

}  // namespace berth
