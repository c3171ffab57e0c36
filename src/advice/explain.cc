#include "advice/explain.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace berth {

Result<PodId> find_named_pod(const OfflineCluster& offline, std::string_view name, const std::string& namespace_name) {
  const ClusterState& cluster = offline.state();
  for (const std::string_view prefix : {"pod/", "pods/", "po/"}) {
    name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
  }
  const std::string key = name.contains('/') ? std::string(name) : fmt::format("{}/{}", namespace_name, name);
  if (const auto pod = cluster.find_pod(key)) {
    return *pod;
  }
  if (std::ranges::count(offline.deleted(), key) > 0) {
    return fail("{} is deleted by its workload, as that is being applied", key);
  }
  for (const std::unique_ptr<Controller>& controller : offline.controllers()) {
    if (const api::Meta& workload = controller->workload().meta;
        controller->unmade() > 0 && key.substr(0, key.rfind('-')) == workload.key()) {
      return fail("{} is not made until earlier pods of {} are ready; berth plan shows how far they get", key,
                  workload.name);
    }
  }
  const std::string_view bare = name.substr(name.find('/') + 1);
  std::vector<std::string_view> neighbours;
  for (const PodId id : cluster.all_pods()) {
    const api::Meta& meta = cluster.pod(id).object.meta;
    if (meta.name == bare) {
      return fail("no pod {} is in the input; there is one in the namespace {}, so add -n {}", key, meta.namespace_name,
                  meta.namespace_name);
    }
    if (workload_of(meta).name == bare) {
      return fail("{} is a workload; name one of its pods, such as {}", name, meta.key());
    }
    if (meta.namespace_name == namespace_name) {
      neighbours.push_back(meta.name);
    }
  }
  return fail("no pod {} is in the input{}", key, did_you_mean(bare, neighbours));
}

PodExplanation explain_pod(ClusterState& cluster, Scheduler& scheduler, PodId pod) {
  const Transaction undone(cluster.journal());
  api::Pod unbound = cluster.pod(pod).object;
  std::string bound_to = std::exchange(unbound.node_name, "");
  cluster.update_pod(pod, std::move(unbound));
  cluster.unplace(pod);
  return {.pod = pod, .bound_to = std::move(bound_to), .explanation = scheduler.explain(pod)};
}

std::vector<Cause> causes_of(const Explanation& explanation, Refusals which) {
  std::map<std::string_view, std::map<std::string_view, Cause::Variant>> grouped;
  for (const NodeVerdict& verdict : explanation.nodes) {
    for (const Refusal& refusal : verdict.refusals) {
      if (refusal.first || which == Refusals::all) {
        Cause::Variant& variant = grouped[refusal.reason][refusal.detail];
        variant.miss = refusal.miss;
        variant.nodes.push_back(verdict.node);
      }
    }
  }
  std::vector<Cause> causes;
  for (auto& [reason, variants] : grouped) {
    Cause& cause = causes.emplace_back(Cause{.reason = std::string(reason)});
    std::vector<NodeId> nodes;
    for (auto& [detail, variant] : variants) {
      variant.detail = detail;
      nodes.insert(nodes.end(), variant.nodes.begin(), variant.nodes.end());
      cause.variants.push_back(std::move(variant));
    }
    std::ranges::sort(nodes);  // A node can fail two constraints for one reason.
    cause.nodes = nodes.size() - std::ranges::unique(nodes).size();
    std::ranges::stable_sort(cause.variants, {},
                             [](const Cause::Variant& v) { return std::pair(v.miss, -std::ssize(v.nodes)); });
  }
  std::ranges::stable_sort(causes, std::greater{}, &Cause::nodes);
  return causes;
}

}  // namespace berth
