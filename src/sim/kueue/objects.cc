#include "sim/kueue/objects.h"

#include <fmt/format.h>

#include "api/decode/pod.h"
#include "api/decode/values.h"

namespace berth::kueue {
namespace {

using api::Field;

std::optional<Wide> decode_limit(const Field& field) {
  return field ? std::optional(api::decode_quantity(field).exact_millis()) : std::nullopt;
}

void decode_flavor_quotas(const Field& flavor, const ResourceGroup& group, Quotas& quotas) {
  flavor.allow({"name", "resources"});
  for (const Field resource : flavor["resources"].items()) {
    resource.allow({"name", "nominalQuota", "borrowingLimit", "lendingLimit"});
    const Quota quota{.nominal = api::decode_quantity(resource["nominalQuota"].required()).exact_millis(),
                      .borrowing_limit = decode_limit(resource["borrowingLimit"]),
                      .lending_limit = decode_limit(resource["lendingLimit"])};
    if (std::ranges::count(group.resources, resource["name"].required().text()) == 0) {
      resource["name"].refuse("is not among the group's coveredResources");
    }
    quotas[{.flavor = flavor["name"].string(), .resource = resource["name"].string()}] = quota;
  }
  if (flavor["resources"].items().size() != group.resources.size()) {
    flavor["resources"].refuse("needs one entry for each of the group's coveredResources");
  }
}

std::vector<ResourceGroup> decode_resource_groups(const Field& list, Quotas& quotas) {
  return list.list([&](const Field& item) {
    item.allow({"coveredResources", "flavors"});
    ResourceGroup group{.resources = item["coveredResources"].required().strings()};
    for (const Field flavor : item["flavors"].required().items()) {
      group.flavors.push_back(flavor["name"].required().string());
      decode_flavor_quotas(flavor, group, quotas);
    }
    return group;
  });
}

bool decode_stop_policy(const Field& field) {
  return field.choice<bool>({{"None", false}, {"Hold", true}, {"HoldAndDrain", true}}).value_or(false);
}

void decode_queue_policies(const Field& spec, ClusterQueue& queue) {
  using enum Preempts;
  const Field fungibility = spec["flavorFungibility"];
  fungibility.allow({"whenCanBorrow", "whenCanPreempt", "preference"});
  const api::Choices<bool> tries_next{
      {"TryNextFlavor", true}, {"MayStopSearch", false}, {"Borrow", false}, {"Preempt", false}};
  queue.tries_next_before_borrowing = fungibility["whenCanBorrow"].choice(tries_next).value_or(false);
  queue.tries_next_before_preempting = fungibility["whenCanPreempt"].choice(tries_next).value_or(true);
  queue.prefers_preemption = fungibility["preference"]
                                 .choice<bool>({{"PreemptionOverBorrowing", true}, {"BorrowingOverPreemption", false}})
                                 .value_or(false);
  const Field preemption = spec["preemption"];
  preemption.allow({"withinClusterQueue", "reclaimWithinCohort", "borrowWithinCohort"});
  queue.within_queue =
      preemption["withinClusterQueue"]
          .choice<Preempts>(
              {{"Never", never}, {"LowerPriority", lower_priority}, {"LowerOrNewerEqualPriority", lower_or_newer}})
          .value_or(never);
  queue.within_cohort = preemption["reclaimWithinCohort"]
                            .choice<Preempts>({{"Never", never}, {"LowerPriority", lower_priority}, {"Any", any}})
                            .value_or(never);
  if (const Field borrowing = preemption["borrowWithinCohort"];
      borrowing["policy"].choice<bool>({{"Never", false}, {"LowerPriority", true}}).value_or(false)) {
    queue.highest_victim_when_borrowing = borrowing["maxPriorityThreshold"].int32().value_or(INT32_MAX);
  }
}

api::Object decode_cluster_queue(const Field& object, api::Meta meta, api::Pool& /*pool*/) {
  const Field spec = object["spec"];
  ClusterQueue queue{
      .meta = std::move(meta),
      .cohort = (spec["cohortName"] ? spec["cohortName"] : spec["cohort"]).string(),
      .namespaces = api::decode_selector(spec["namespaceSelector"]),
      .is_strict_fifo =
          spec["queueingStrategy"].choice<bool>({{"StrictFIFO", true}, {"BestEffortFIFO", false}}).value_or(false),
      .is_stopped = decode_stop_policy(spec["stopPolicy"])};
  queue.groups = decode_resource_groups(spec["resourceGroups"], queue.quotas);
  decode_queue_policies(spec, queue);
  spec.understand({"resourceGroups", "cohort", "cohortName", "queueingStrategy", "namespaceSelector", "stopPolicy",
                   "flavorFungibility", "preemption", "admissionChecks", "admissionChecksStrategy", "fairSharing",
                   "admissionScope", "concurrentAdmissionPolicy"});
  if (spec["admissionChecks"].has_items() || spec["admissionChecksStrategy"]["admissionChecks"].has_items()) {
    queue.why_not_judged = "has admission checks, whose outcome berth cannot tell";
  } else if (spec["concurrentAdmissionPolicy"]) {
    queue.why_not_judged = "has a concurrentAdmissionPolicy, which berth does not play";
  }
  return queue;
}

void make_cluster_queue_safe(ClusterQueue& queue, const api::FieldError& problem) {
  queue.why_not_judged = "has what berth does not know: " + problem.to_string();
}

api::Object decode_cohort(const Field& object, api::Meta meta, api::Pool& /*pool*/) {
  object["spec"].allow({"parentName", "resourceGroups", "fairSharing"});
  Cohort cohort{.meta = std::move(meta), .parent = object["spec"]["parentName"].string()};
  decode_resource_groups(object["spec"]["resourceGroups"], cohort.quotas);
  return cohort;
}

api::Object decode_local_queue(const Field& object, api::Meta meta, api::Pool& /*pool*/) {
  const Field spec = object["spec"];
  spec.allow({"clusterQueue", "stopPolicy", "fairSharing"});
  return LocalQueue{.meta = std::move(meta),
                    .cluster_queue = spec["clusterQueue"].string(),
                    .is_stopped = decode_stop_policy(spec["stopPolicy"])};
}

api::Object decode_resource_flavor(const Field& object, api::Meta meta, api::Pool& /*pool*/) {
  const Field spec = object["spec"];
  spec.allow({"nodeLabels", "nodeTaints", "tolerations", "topologyName"});
  return ResourceFlavor{.meta = std::move(meta),
                        .node_labels = api::decode_labels(spec["nodeLabels"]),
                        .node_taints = spec["nodeTaints"].list(api::decode_taint),
                        .tolerations = api::decode_tolerations(spec["tolerations"]),
                        .topology = spec["topologyName"].string()};
}

api::Object decode_topology_levels(const Field& object, api::Meta meta, api::Pool& /*pool*/) {
  object["spec"].allow({"levels"});
  const Field levels = object["spec"]["levels"];
  if (levels.items().empty()) {
    levels.fail("needs at least one level");
  }
  return TopologyLevels{.meta = std::move(meta), .labels = levels.list([](const Field& level) {
                          return api::decode_label_key(level["nodeLabel"]);
                        })};
}

api::Object decode_workload_priority_class(const Field& object, api::Meta meta, api::Pool& /*pool*/) {
  return WorkloadPriorityClass{.meta = std::move(meta), .value = object["value"].required().int32().value_or(0)};
}

/// A pod that has finished gives its share back.
Usage decode_reservation(const Field& object) {
  std::map<std::string_view, std::int64_t> finished;
  for (const Field pods : object["status"]["reclaimablePods"].items()) {
    finished[pods["name"].text()] = pods["count"].int32(0).value_or(0);
  }
  Usage usage;
  for (const Field assignment : object["status"]["admission"]["podSetAssignments"].items()) {
    const std::int64_t count = std::max(1, assignment["count"].int32(0).value_or(1));
    const std::int64_t left = std::max<std::int64_t>(0, count - finished[assignment["name"].text()]);
    for (const auto& [resource, amount] : api::decode_resource_list(assignment["resourceUsage"])) {
      usage[{.flavor = assignment["flavors"][resource].string(), .resource = resource}] +=
          amount.exact_millis() * left / count;
    }
  }
  return usage;
}

api::Object decode_queued_workload(const Field& object, api::Meta meta, api::Pool& pool) {
  const Field spec = object["spec"];
  const Field status = object["status"];
  Workload workload{.meta = std::move(meta),
                    .queue = spec["queueName"].string(),
                    .priority = spec["priority"].int32().value_or(0),
                    .is_active = spec["active"].boolean(true),
                    .is_finished = api::condition(status, "Finished")["status"].text() == "True",
                    .cluster_queue = status["admission"]["clusterQueue"].string(),
                    .usage = decode_reservation(object),
                    .reserved = api::decode_time(api::condition(status, "QuotaReserved")["lastTransitionTime"])};
  for (const Field owner : object["metadata"]["ownerReferences"].items()) {
    if (owner["kind"].text() == "Pod") {
      workload.pods.push_back(owner["name"].string());
    } else {
      workload.job = {.kind_name = owner["kind"].string(), .name = owner["name"].string()};
    }
  }
  workload.pod_sets = spec["podSets"].list([&](const Field& set) {
    return PodSet{.spec = pool.specs(api::decode_pod_spec(set["template"], pool, api::Completeness::partial)),
                  .count = set["count"].int32(0).value_or(1)};
  });
  return workload;
}

}  // namespace

std::span<const api::Kind> kinds() {
  static constexpr auto older = std::to_array<std::string_view>({"kueue.x-k8s.io/v1beta1"});
  const auto kind = [](std::string_view name, std::string_view resource, bool namespaced,
                       decltype(api::Kind::decode_body) decode, decltype(api::Kind::make_safe) make_safe = nullptr) {
    return api::Kind{.name = name,
                     .api_version = "kueue.x-k8s.io/v1beta2",
                     .resource = resource,
                     .namespaced = namespaced,
                     .decode_body = decode,
                     .provider = api::Kind::Provider::definition,
                     .make_safe = make_safe,
                     .older_versions = older,
                     .is_dispensable = true};
  };
  static const std::array all{
      kind(ClusterQueue::kind, "clusterqueues", false, decode_cluster_queue,
           api::make_safe_by<ClusterQueue, make_cluster_queue_safe>),
      kind(Cohort::kind, "cohorts", false, decode_cohort),
      kind(LocalQueue::kind, "localqueues", true, decode_local_queue),
      kind(ResourceFlavor::kind, "resourceflavors", false, decode_resource_flavor),
      kind(TopologyLevels::kind, "topologies", false, decode_topology_levels),
      kind(WorkloadPriorityClass::kind, "workloadpriorityclasses", false, decode_workload_priority_class),
      kind(Workload::kind, "workloads", true, decode_queued_workload)};
  return all;
}

}  // namespace berth::kueue
