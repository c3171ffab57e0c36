#include "io/files/foreign_kinds.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "api/decode/kinds.h"
#include "base/text.h"

namespace berth {
namespace {

// clang-format off
/// The ends of the names of groups in which no kind makes pods.
constexpr auto podless_groups = std::to_array<std::string_view>({
    "apiextensions.crossplane.io", "autoscaling.k8s.io", "aws.crossplane.io", "azure.com", "bitnami.com",
    "cert-manager.io", "cilium.io", "cloud.google.com", "cluster.x-k8s.io", "cni.cncf.io", "cnrm.cloud.google.com",
    "config.k8s.io", "configuration.konghq.com", "extensions.istio.io", "external-secrets.io", "externaldns.k8s.io",
    "gatekeeper.sh", "gke.io", "googleapis.com", "image.openshift.io", "image.toolkit.fluxcd.io", "jetstream.nats.io",
    "k8s.aws", "k8s.nginx.org", "karpenter.sh", "kueue.x-k8s.io", "kyverno.io", "linkerd.io", "metallb.io",
    "metrics.k8s.io", "networking.istio.io", "networking.k8s.io", "notification.toolkit.fluxcd.io", "projectcalico.org",
    "projectcontour.io", "secrets-store.csi.x-k8s.io", "secrets.hashicorp.com", "security.istio.io",
    "security.openshift.io", "source.toolkit.fluxcd.io", "storage.k8s.io", "telemetry.istio.io", "traefik.containo.us",
    "traefik.io", "upbound.io", "velero.io",
});

/// The ends of the names of kinds that speak of pods, and leave the making to others.
constexpr auto pod_describers =
    std::to_array<std::string_view>({"Class", "Pipeline", "Policy", "Preset", "Runtime", "Task", "Template"});

/// The ends of the names of kinds that make no pods, unless they list containers.
constexpr auto podless_kinds = std::to_array<std::string_view>({
    "Account", "Acl", "Alert", "Attachment", "Authentication", "Authorization", "Autoscaler", "Backend", "Backup",
    "Binding", "BlockPool", "Bucket", "Bundle", "Catalog", "Certificate", "Channel", "Claim", "Config", "Configuration",
    "Constraint", "ContactPoint", "Credential", "Credentials", "Dashboard", "Datasource", "Definition", "Endpoint",
    "Exception", "Filter", "Flow", "Folder", "Grant", "Group", "Host", "Ingress", "Input", "Instrumentation", "Issuer",
    "Key", "Limit", "List", "Logs", "Mapping", "Metric", "Middleware", "Monitor", "Network", "Objective", "Option",
    "Options", "Output", "Parameters", "Parser", "Permission", "Plugin", "Probe", "Profile", "Project", "Provider",
    "Publication", "Queue", "Quota", "RealmImport", "Receiver", "Record", "Report", "Repository", "Request", "Role",
    "Route", "Rule", "Rules", "ScaledObject", "Schema", "Scrape", "Secret", "SecretStore", "ServiceLevel", "Silence",
    "Snapshot", "Topic", "Trigger", "User", "Webhook",
});

/// Kinds that make no pods, and whose namesakes in other groups may.
constexpr auto podless_qualified_kinds = std::to_array<std::string_view>({
    "Database.postgresql.cnpg.io", "KafkaRebalance.kafka.strimzi.io", "Subscription.postgresql.cnpg.io",
    "Topology.kai.scheduler", "TrafficSplit.split.smi-spec.io",
});

// clang-format on

/// Kinds that berth reads, but not as objects of a cluster.
using OwnFlag = std::pair<std::string_view, std::string_view>;
constexpr auto own_flags = std::to_array<OwnFlag>({{"KubeSchedulerConfiguration", "--config"},
                                                   {"DeschedulerPolicy", "--policy"},
                                                   {"NodePools", "--node-pools"},
                                                   {"WorkloadKinds", "--workload-kinds"},
                                                   {"Load", "--load"}});

bool ends_with_any(std::string_view name, std::span<const std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

bool lists_containers(const api::Document& document, api::Document::Index parent) {
  for (api::Document::Index value = parent + 1; value < document.end(parent); value = document.end(value)) {
    const std::string_view key = document.key(value);
    if ((key == "containers" && document.type(value) == api::Document::Type::array) ||
        (key != "metadata" && key != "status" && lists_containers(document, value))) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool may_make_pods(const api::Document& document, api::Document::Index root, std::string_view kind,
                   std::string_view api_version) {
  const std::string_view group = api::group_of(api_version);
  if (ends_with_any(group, podless_groups) || std::ranges::count(own_flags, kind, &OwnFlag::first) > 0 ||
      std::ranges::count(podless_qualified_kinds, api::qualified_kind(kind, api_version)) > 0) {
    return false;
  }
  api::DecodeContext reading{.document = document, .root = root};
  if (ends_with_any(kind, pod_describers)) {
    return static_cast<bool>(reading.object()["spec"]["replicas"]);
  }
  return !ends_with_any(kind, podless_kinds) || group == "pkg.crossplane.io" || lists_containers(document, root);
}

std::string why_left_to_others(const api::Field& object, const api::Workload& workload) {
  const api::Field job = workload.kind == api::WorkloadKind::cron_job ? object["spec"]["jobTemplate"] : object;
  if (workload.kind == api::WorkloadKind::job && job["spec"]["suspend"].boolean() && !workload.awaits_queue) {
    return std::string(api::suspension_notice);
  }
  const std::string_view manager = job["spec"]["managedBy"].text();
  return manager.empty() || manager == "kubernetes.io/job-controller"
             ? ""
             : fmt::format("it is managed by {:.253}, and berth cannot tell which pods that makes", manager);
}

void check_foreign_kind(const api::Field& object, const api::KindRegistry& registry, std::string_view kind,
                        std::string_view api_version) {
  if (const auto* own = std::ranges::find(own_flags, kind, &OwnFlag::first); own != own_flags.end()) {
    object.warn(fmt::format("passed over; give it with {}", own->second));
    return;
  }
  std::vector<std::string_view> siblings;
  for (const api::Kind* known : registry.all()) {
    // An operator has many kinds whose names differ little, such as Prometheus and PrometheusRule.
    if (known->decoder == nullptr && api::group_of(known->api_version) == api::group_of(api_version)) {
      siblings.push_back(known->name);
    }
  }
  const std::string hint = did_you_mean(kind, siblings);
  const auto is_letter = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '-'; };
  if (!hint.empty() || api::group_of(api_version) == "berth.dev" || !std::ranges::all_of(kind, is_letter)) {
    object["kind"].fail(fmt::format("\"{:.64}\" is not a kind{}", kind, hint));
  }
}

}  // namespace berth
