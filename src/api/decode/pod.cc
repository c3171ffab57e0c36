#include "api/decode/pod.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "api/decode/annotations.h"
#include "api/decode/gangs_and_shares.h"
#include "api/decode/placement.h"
#include "api/decode/storage.h"
#include "api/decode/values.h"
#include "api/resources.h"
#include "base/text.h"

namespace berth::api {
namespace {

std::vector<PodClaim> decode_pod_claims(const Field& field) {
  return field.list([](const Field& item) {
    item.understand({"name", "resourceClaimName", "resourceClaimTemplateName"});
    PodClaim claim{.name = item["name"].required().string(),
                   .claim = item["resourceClaimName"].string(),
                   .template_name = item["resourceClaimTemplateName"].string()};
    if (claim.claim.empty() == claim.template_name.empty()) {
      item.fail("needs either resourceClaimName or resourceClaimTemplateName");
    }
    return claim;
  });
}

ResourceList decode_pod_level_resources(const Field& field) {
  ResourceList resources = decode_resource_list(field);
  for (const Field member : field.members()) {
    if (!is_pod_level(member.key())) {
      member.refuse("only cpu, memory and huge pages can be set for the whole pod");
      resources.erase(member.key());
    }
  }
  return resources;
}

std::vector<Port> decode_ports(const Field& field, bool host_network) {
  std::vector<Port> ports;
  std::uint32_t position = 0;
  for (const Field item : field.items()) {
    Port port{
        .protocol = item["protocol"]
                        .choice<Protocol>({{"TCP", Protocol::tcp}, {"UDP", Protocol::udp}, {"SCTP", Protocol::sctp}})
                        .value_or(Protocol::tcp),
        .host_port = item["hostPort"].int32(0, 65535).value_or(0),
        .container_port = item["containerPort"].int32(0, 65535).value_or(0),
        .position = position++,
        .host_ip = item["hostIP"].text() == "0.0.0.0" ? "" : item["hostIP"].string()};
    if (port.host_port != 0 || host_network) {
      ports.push_back(std::move(port));
    }
  }
  return ports;
}

/// From the status of a container or of a whole pod.
ResourceList decode_granted(const Field& status) {
  ResourceList granted = decode_resource_list(status["resources"]["requests"]);
  for (const auto& [name, quantity] : decode_resource_list(status["allocatedResources"])) {
    Quantity& larger = granted[name];
    larger = std::max(larger, quantity);
  }
  return granted;
}

// It is left out where it changes nothing, so that running replicas share their spec with pending ones.
void note_granted(const Field& statuses, Containers& containers) {
  for (const Field status : statuses.items()) {
    const auto container = std::ranges::find(containers.list, status["name"].text(), &Container::name);
    if (container == containers.list.end() || !status["resources"]) {
      continue;
    }
    if (ResourceList granted = decode_granted(status); granted != container->requests) {
      container->granted = std::move(granted);
    }
  }
}

void note_pod_granted(const Field& status, Containers& containers) {
  if (containers.pod_requests.empty() || !status["resources"]) {
    return;
  }
  const ResourceList all = decode_granted(status);
  ResourceList granted;
  for (const auto& [name, requested] : containers.pod_requests) {
    granted[name] = all.value_or(name, {});
  }
  if (granted != containers.pod_requests) {
    containers.pod_granted = std::move(granted);
  }
}

std::vector<std::string> decode_node_features(const Field& spec, bool host_network) {
  bool restarts_all = false;
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (const Field container : spec[list].items()) {
      for (const Field rule : container["restartPolicyRules"].items()) {
        restarts_all = rule["action"].text() == "RestartAllContainers" || restarts_all;
      }
    }
  }
  std::vector<std::string> features;
  if (restarts_all) {
    features.emplace_back(restart_all_containers_feature);
  }
  if (host_network && !spec["hostUsers"].boolean(true)) {
    features.emplace_back("UserNamespacesHostNetworkSupport");
  }
  return features;
}

/// The fields of a pod's spec up to Kubernetes 1.37. A later one may be anything, so it is taken to bear on scheduling.
void check_for_later_fields(const Field& spec) {
  if (spec.is_applied()) {
    return;  // The API's schema has the last word on those, and better advice.
  }
  // clang-format off
  spec.understand({
      "containers", "nodeName", "volumes", "tolerations", "restartPolicy", "terminationGracePeriodSeconds", "dnsPolicy",
      "serviceAccountName", "serviceAccount", "securityContext", "schedulerName", "priority", "enableServiceLinks",
      "preemptionPolicy", "affinity", "nodeSelector", "initContainers", "priorityClassName", "imagePullSecrets",
      "topologySpreadConstraints", "automountServiceAccountToken", "activeDeadlineSeconds", "dnsConfig",
      "ephemeralContainers", "evictionResponders", "hostAliases", "hostIPC", "hostNetwork", "hostPID", "hostUsers",
      "hostname", "hostnameOverride", "os", "overhead", "readinessGates", "resourceClaims", "resources",
      "runtimeClassName", "schedulingGates", "schedulingGroup", "setHostnameAsFQDN", "shareProcessNamespace",
      "subdomain", "workloadRef"});
  // clang-format on
}

/// Call after the rest of the spec has been read.
std::vector<std::string> decode_unsupported_needs(const Field& spec, Completeness completeness) {
  std::vector<std::string> needs;
  if (spec["workloadRef"]) {
    needs.emplace_back("spec.workloadRef");
  }
  if (completeness == Completeness::whole) {
    check_for_later_fields(spec);
  }
  if (const std::optional<FieldError> unknown = spec.take_unknown()) {
    // From the pod's own spec on, so that a template and its pods say the same.
    needs.push_back(fmt::format("{} ({})",
                                unknown->field.substr(std::min(unknown->field.rfind("spec."), unknown->field.size())),
                                unknown->cause));
  }
  return needs;
}

Containers decode_containers(const Field& spec, const Field& status, Completeness completeness) {
  Containers containers{.pod_requests = decode_pod_level_resources(spec["resources"]["requests"]),
                        .pod_limits = decode_pod_level_resources(spec["resources"]["limits"]),
                        .overhead = decode_resource_list(spec["overhead"]),
                        .host_network = spec["hostNetwork"].boolean(),
                        .resize_infeasible = condition(status, "PodResizePending")["reason"].text() == "Infeasible",
                        .has_deadline = static_cast<bool>(spec["activeDeadlineSeconds"]),
                        .os = spec["os"]["name"].string()};
  for (const Field item : spec["initContainers"].items()) {
    containers.list.push_back(decode_container(item, ContainerRole::init, containers.host_network));
  }
  if (spec["containers"].items().empty() && completeness == Completeness::whole) {
    spec["containers"].fail("a pod needs at least one container");
  }
  for (const Field item : spec["containers"].items()) {
    containers.list.push_back(decode_container(item, ContainerRole::main, containers.host_network));
  }
  for (const Field volume : spec["volumes"].items()) {
    if (const Field image = volume["image"]) {
      containers.mounted_images.push_back(image["reference"].string());
    }
  }
  note_granted(status["initContainerStatuses"], containers);
  note_granted(status["containerStatuses"], containers);
  note_pod_granted(status, containers);
  containers.node_features = decode_node_features(spec, containers.host_network);
  return containers;
}

/// The pod's own start comes before its images are pulled.
Time last_start(const Field& status, Time started) {
  Time last = started == not_yet ? -last_time : started;
  for (const Field container : status["containerStatuses"].items()) {
    const Time start = decode_time(container["state"]["running"]["startedAt"]);
    last = start == not_yet ? last : std::max(last, start);
  }
  return last;
}

std::int32_t most_restarts(const Field& status) {
  std::int32_t most = 0;
  for (const Field container : status["containerStatuses"].items()) {
    most = std::max(most, container["restartCount"].int32().value_or(0));
  }
  return most;
}

std::vector<std::string> decode_oom_kills(const Field& status) {
  std::vector<std::string> names;
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Field container : status[list].items()) {
      if (container["state"]["terminated"]["reason"].text() == "OOMKilled" ||
          container["lastState"]["terminated"]["reason"].text() == "OOMKilled") {
        names.push_back(container["name"].string());
      }
    }
  }
  return names;
}

std::vector<std::string> decode_kills(const Field& status) {
  constexpr std::int32_t by_sigkill = 137;
  const bool was_evicted = status["reason"].text() == "Evicted" && status["message"].text().contains("memory");
  std::vector<std::string> names;
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Field container : status[list].items()) {
      if (was_evicted || container["lastState"]["terminated"]["exitCode"].int32() == by_sigkill) {
        names.push_back(container["name"].string());
      }
    }
  }
  return names;
}

SchedulingSpec decode_handling(const Field& spec) {
  const std::string_view scheduler = spec["schedulerName"].text();
  return {.scheduler_name = std::string(scheduler.empty() ? default_scheduler : scheduler),
          .priority_class = spec["priorityClassName"].string(),
          .runtime_class = spec["runtimeClassName"].string(),
          .priority = spec["priority"].int32(),
          .may_preempt = decode_preemption_policy(spec["preemptionPolicy"]),
          .gates = spec["schedulingGates"].list([](const Field& gate) { return gate["name"].required().string(); }),
          .claims = decode_pod_claims(spec["resourceClaims"])};
}

}  // namespace

ResourceList decode_container_resources(const Field& field) {
  for (const Field member : field.members()) {
    if (member.is_applied() && !is_schedulable(member.key())) {
      const std::string hint = did_you_mean(member.key(), std::array{cpu, memory, ephemeral_storage});
      member.fail("unknown resource" +
                  (hint.empty() ? "; an extended resource has a domain, as in nvidia.com/gpu" : hint));
    }
  }
  return decode_resource_list(field);
}

Container decode_container(const Field& field, ContainerRole role, bool host_network) {
  const Field resources = field["resources"];
  resources.understand({"requests", "limits", "claims"});
  const bool is_sidecar =
      role == ContainerRole::init &&
      field["restartPolicy"].choice<bool>({{"Always", true}, {"OnFailure", false}, {"Never", false}}).value_or(false);
  return {.role = is_sidecar ? ContainerRole::sidecar : role,
          .name = field["name"].string(),
          .image = field["image"].string(),
          .requests = decode_container_resources(resources["requests"]),
          .limits = decode_container_resources(resources["limits"]),
          .ports = decode_ports(field["ports"], host_network)};
}

Field condition(const Field& status, std::string_view type) {
  for (const Field item : status["conditions"].items()) {
    if (item["type"].text() == type) {
      return item;
    }
  }
  return status[type];
}

PodSpec decode_pod_spec(const Field& pod, Pool& pool, Completeness completeness) {
  const Field spec = completeness == Completeness::whole ? pod["spec"].required() : pod["spec"];
  const Field affinity = spec["affinity"];
  NodeRules node_rules = decode_node_affinity(affinity["nodeAffinity"]);
  node_rules.selector = decode_labels(spec["nodeSelector"]);
  Containers containers = decode_containers(spec, pod["status"], completeness);
  containers.declined_mesh = decode_declined_mesh(pod["metadata"]);
  PodSpec decoded{.containers = pool.containers(std::move(containers)),
                  .node_rules = pool.node_rules(std::move(node_rules)),
                  .tolerations = pool.tolerations(decode_tolerations(spec["tolerations"])),
                  .pod_terms = pool.pod_terms(decode_pod_terms(affinity)),
                  .spread = pool.spread(decode_spread_constraints(spec["topologySpreadConstraints"])),
                  .volumes = pool.volumes(decode_pod_volumes(spec["volumes"])),
                  .directives = pool.directives(decode_directives(pod["metadata"]["annotations"]))};
  SchedulingSpec handling = decode_handling(spec);
  handling.gang = decode_gang(pod);
  handling.gpu_share = decode_gpu_share(pod["metadata"]["annotations"]);
  handling.unsupported_needs = decode_unsupported_needs(spec, completeness);
  decoded.handling = pool.handling(std::move(handling));
  return decoded;
}

EvictionBlockers decode_eviction_blockers(const Field& pod) {
  const Field annotations = pod["metadata"]["annotations"];
  const auto says = [&](std::string_view key, std::string_view word) {
    const Field value = annotations[key];
    return value.type() == Document::Type::string && value.text() == word;
  };
  const auto is_set = [&](std::string_view key) { return annotations[key] && !says(key, "false"); };
  constexpr std::string_view safe_to_evict = "cluster-autoscaler.kubernetes.io/safe-to-evict";
  bool has_empty_dir = false;
  bool has_local_volume = false;
  bool has_local_disk = false;
  const Field listed = annotations["cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"];
  const std::vector<std::string> expendable = split(listed.scalar(), ",");
  for (const Field volume : pod["spec"]["volumes"].items()) {
    has_empty_dir = volume["emptyDir"] || has_empty_dir;
    if ((volume["emptyDir"] || volume["hostPath"]) &&
        (!listed || std::ranges::count(expendable, volume["name"].text()) == 0)) {
      has_local_volume = true;
      has_local_disk = volume["emptyDir"]["medium"].text() != "Memory" || has_local_disk;
    }
  }
  const auto protection = std::chrono::ceil<std::chrono::seconds>(
      parse_duration(std::string(annotations[do_not_disrupt_annotation].scalar()))
          .value_or(std::chrono::milliseconds()));
  const bool do_not_disrupt = is_set(do_not_disrupt_annotation) || is_set("karpenter.sh/do-not-evict");
  return {.has_local_storage =
              has_local_volume && !says(safe_to_evict, "true") && !annotations["descheduler.alpha.kubernetes.io/evict"],
          .has_empty_dir = has_empty_dir,
          .refuses_eviction = (annotations[safe_to_evict] && !says(safe_to_evict, "true")) ||
                              annotations["descheduler.alpha.kubernetes.io/prefer-no-eviction"] || do_not_disrupt,
          .do_not_disrupt = do_not_disrupt,
          .has_local_disk = has_local_disk,
          .safe_to_evict = annotations[safe_to_evict] ? std::optional(says(safe_to_evict, "true")) : std::nullopt,
          .protected_seconds = static_cast<std::int32_t>(std::clamp<std::int64_t>(protection.count(), 0, INT32_MAX))};
}

PodStatus decode_pod_status(const Field& status) {
  const std::string_view phase = status["phase"].text();
  const Field scheduled = condition(status, "PodScheduled");
  const Field ready = condition(status, "Ready");
  const Field disruption = condition(status, "DisruptionTarget");
  const Time started = decode_time(status["startTime"]);
  const auto decode_claim_name = [](const Field& one) {
    return Labels::Entry(one["name"].string(), one["resourceClaimName"].string());
  };
  return {.nominated_node = status["nominatedNodeName"].string(),
          .claim_names = Shared(Labels(status["resourceClaimStatuses"].list(decode_claim_name))),
          .oom_killed = Shared(decode_oom_kills(status)),
          .killed = Shared(decode_kills(status)),
          .started = started,
          .running_since = phase == "Pending" ? not_yet : last_start(status, started),
          .ready_since = decode_time(ready["lastTransitionTime"]),
          .restarts = most_restarts(status),
          .verdict = scheduled["status"].text() == "False"
                         ? verdict_digest(scheduled["reason"].text(), scheduled["message"].text())
                         : 0,
          .was_admitted = phase == "Running" || started != not_yet,
          .finished = phase == "Succeeded" || phase == "Failed",
          .was_rejected = phase == "Failed" && !status["reason"].text().empty() &&
                          status["containerStatuses"].items().empty() &&
                          status["initContainerStatuses"].items().empty(),
          .unready = ready && ready["status"].text() != "True",
          .preempted = disruption["status"].text() == "True" && disruption["reason"].text() == "PreemptionByScheduler"};
}

}  // namespace berth::api
