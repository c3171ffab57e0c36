#include "advice/rebalance/read_policy.h"

#include <algorithm>
#include <ranges>

#include "api/decode/strict_file.h"
#include "api/decode/values.h"
#include "api/resources.h"
#include "base/string_map.h"
#include "base/text.h"

namespace berth::rebalance {
namespace {

using api::Field;

constexpr std::string_view evictor = "DefaultEvictor";

constexpr auto supported =
    std::to_array<std::pair<std::string_view, Goal>>({{"RemovePodsViolatingNodeTaints", Goal::taints},
                                                      {"RemovePodsViolatingNodeAffinity", Goal::node_affinity},
                                                      {"RemovePodsViolatingInterPodAntiAffinity", Goal::pod_affinity},
                                                      {"RemovePodsViolatingTopologySpreadConstraint", Goal::spread},
                                                      {"LowNodeUtilization", Goal::relieve},
                                                      {"HighNodeUtilization", Goal::empty}});

std::size_t decode_cap(const Field& field) {
  const std::optional<std::int32_t> cap = field.int32(0);
  return cap ? static_cast<std::size_t>(*cap) : SIZE_MAX;
}

Thresholds decode_thresholds(const Field& field) {
  Thresholds shares;
  for (const Field entry : field.required().members()) {
    if (entry.key() != api::pods && !api::is_schedulable(entry.key())) {
      entry.fail("unknown resource" + did_you_mean(entry.key(), std::array{api::cpu, api::memory, api::pods}));
    }
    shares[std::string(entry.key())] = api::decode_number(entry, 0, 100).value_or(0) / 100;
  }
  if (shares.empty()) {
    field.fail("names no resource");
  }
  return shares;
}

void narrow(const Field& args, std::string_view namespaces_field, PodFilter& reach) {
  const Field namespaces = args[namespaces_field];
  namespaces.allow({"include", "exclude"});
  reach.namespaces = namespaces["include"].strings();
  reach.excluded_namespaces = namespaces["exclude"].strings();
  reach.labels.add(api::decode_selector(args["labelSelector"]).value_or(api::Selector()));
}

class PolicyReader {
 public:
  explicit PolicyReader(const Admission& admission) : admission_(admission) {}

  DeschedulerPolicy read(const Field& root) && {
    root.allow({"apiVersion", "kind", "metadata", "profiles", "nodeSelector", "maxNoOfPodsToEvictPerNode",
                "maxNoOfPodsToEvictPerNamespace", "maxNoOfPodsToEvictTotal", "evictionFailureEventNotification",
                "metricsCollector", "metricsProviders", "gracePeriodSeconds"});
    if (const std::string_view text = root["nodeSelector"].text(); !text.empty()) {
      const Result<api::Selector> nodes = api::parse_selector(text);
      nodes ? wishes_.nodes.add(*nodes) : root["nodeSelector"].fail(nodes.error().message);
    }
    wishes_.most_moves = decode_cap(root["maxNoOfPodsToEvictTotal"]);
    wishes_.most_per_node = decode_cap(root["maxNoOfPodsToEvictPerNode"]);
    wishes_.most_per_namespace = decode_cap(root["maxNoOfPodsToEvictPerNamespace"]);
    decline_if(root["evictionFailureEventNotification"].boolean(), "evictionFailureEventNotification");
    decline_if(static_cast<bool>(root["gracePeriodSeconds"]), "gracePeriodSeconds");
    const std::vector<PodFilter> reaches =
        root["profiles"].required().list([this](const Field& profile) { return read_profile(profile); });
    wishes_.evictor = reaches.empty() ? PodFilter() : reaches.front();
    return std::move(wishes_);
  }

 private:
  void decline_if(bool is_asked_for, const std::string& what) {
    if (is_asked_for && std::ranges::count(wishes_.unsupported, what) == 0) {
      wishes_.unsupported.push_back(what);
    }
  }

  /// Returns its evictor's reach.
  PodFilter read_profile(const Field& profile) {
    profile.allow({"name", "pluginConfig", "plugins"});
    const auto args_of = [&](std::string_view plugin) {
      for (const Field config : profile["pluginConfig"].items()) {
        config.allow({"name", "args"});
        if (config["name"].text() == plugin) {
          return config["args"];
        }
      }
      return profile["args"];  // Absent.
    };
    PodFilter reach = read_evictor(args_of(evictor));
    const Field points = profile["plugins"];
    points.allow({"presort", "sort", "deschedule", "balance", "filter", "preevictionfilter", "preEvictionFilter"});
    for (const Field point : points.members()) {
      point.allow({"enabled", "disabled"});
      for (const std::string& name : point["enabled"].strings()) {
        const auto* known = std::ranges::find(supported, name, &std::pair<std::string_view, Goal>::first);
        if (known != supported.end()) {
          read_strategy(name, args_of(name), {.goal = known->second, .reach = reach});
        } else if (name != evictor) {
          decline_plugin(point["enabled"], name);
        }
      }
    }
    return reach;
  }

  void decline_plugin(const Field& list, const std::string& name) {
    std::array<std::string_view, supported.size()> names;
    std::ranges::copy(std::views::keys(supported), names.begin());
    if (const std::string hint = did_you_mean(name, names); !hint.empty()) {
      list.fail(fmt::format("there is no plugin \"{:.64}\"{}", name, hint));
    }
    decline_if(true, name);
  }

  PodFilter read_evictor(const Field& args) {
    args.allow({"apiVersion", "kind", "nodeSelector", "labelSelector", "namespaceLabelSelector", "priorityThreshold",
                "nodeFit", "minReplicas", "minPodAge", "noEvictionPolicy", "podProtections", "evictLocalStoragePods",
                "evictDaemonSetPods", "evictSystemCriticalPods", "ignorePvcPods", "ignorePodsWithoutPDB",
                "evictFailedBarePods"});
    const Field protections = args["podProtections"];
    protections.allow({"extraEnabled", "defaultDisabled", "config"});
    const auto lists = [&](std::string_view list, std::string_view protection) {
      return std::ranges::count(protections[list].strings(), protection) > 0;
    };
    const auto lifts = [&](std::string_view flag, std::string_view protection) {
      return args[flag].boolean() || lists("defaultDisabled", protection);
    };
    for (const Field protection : protections["extraEnabled"].items()) {
      static_cast<void>(
          protection.choice<bool>({{"PodsWithPVC", true}, {"PodsWithoutPDB", true}, {"PodsWithResourceClaims", true}}));
    }
    decline_if(lifts("evictDaemonSetPods", "DaemonSetPods"), "DefaultEvictor: evicting DaemonSet pods");
    decline_if(lifts("evictFailedBarePods", "FailedBarePods"), "DefaultEvictor: evicting failed bare pods");
    decline_if(!args["nodeSelector"].text().empty(), "DefaultEvictor: nodeSelector");
    decline_if(static_cast<bool>(protections["config"]), "DefaultEvictor: sparing only some storage classes");
    const auto age = api::decode_duration(args["minPodAge"]).value_or(std::chrono::milliseconds());
    return {.labels = api::decode_selector(args["labelSelector"]).value_or(api::Selector()),
            .namespace_labels = api::decode_selector(args["namespaceLabelSelector"]).value_or(api::Selector()),
            .spares_local_storage = !lifts("evictLocalStoragePods", "PodsWithLocalStorage"),
            .spares_critical = !lifts("evictSystemCriticalPods", "SystemCriticalPods"),
            .spares_claims = args["ignorePvcPods"].boolean() || lists("extraEnabled", "PodsWithPVC"),
            .spares_devices = lists("extraEnabled", "PodsWithResourceClaims"),
            .spares_unbudgeted = args["ignorePodsWithoutPDB"].boolean() || lists("extraEnabled", "PodsWithoutPDB"),
            .spared_priority = read_priority(args["priorityThreshold"]),
            .least_replicas = args["minReplicas"].int32(0).value_or(0),
            .least_age = std::chrono::ceil<std::chrono::seconds>(age).count()};
  }

  [[nodiscard]] std::optional<std::int32_t> read_priority(const Field& threshold) const {
    threshold.allow({"value", "name"});
    const std::string name = threshold["name"].string();
    if (name.empty()) {
      return threshold["value"].int32();
    }
    const api::PriorityClass* named = admission_.class_of({.priority_class = name});
    if (named == nullptr) {
      threshold["name"].fail(fmt::format("the input has no PriorityClass \"{:.253}\"", name));
      return std::nullopt;
    }
    return named->value;
  }

  void read_strategy(const std::string& name, const Field& args, Strategy strategy) {
    narrow(args, is_repair(strategy.goal) ? "namespaces" : "evictableNamespaces", strategy.reach);
    switch (strategy.goal) {
      case Goal::taints:
        args.allow({"apiVersion", "kind", "namespaces", "labelSelector", "includePreferNoSchedule", "excludedTaints",
                    "includedTaints"});
        strategy.mends_soft = args["includePreferNoSchedule"].boolean();
        strategy.taints = args["includedTaints"].strings();
        strategy.excluded_taints = args["excludedTaints"].strings();
        break;
      case Goal::node_affinity:
        args.allow({"apiVersion", "kind", "namespaces", "labelSelector", "nodeAffinityType"});
        read_kinds(args["nodeAffinityType"], "requiredDuringSchedulingIgnoredDuringExecution",
                   "preferredDuringSchedulingIgnoredDuringExecution", strategy);
        decline_if(strategy.mends_soft, name + ": preferred affinity");
        if (!strategy.mends_hard) {
          return;
        }
        break;
      case Goal::spread:
        args.allow({"apiVersion", "kind", "namespaces", "labelSelector", "constraints", "topologyBalanceNodeFit"});
        read_kinds(args["constraints"], "DoNotSchedule", "ScheduleAnyway", strategy);
        break;
      case Goal::relieve:
        args.allow({"apiVersion", "kind", "useDeviationThresholds", "thresholds", "targetThresholds", "numberOfNodes",
                    "metricsUtilization", "evictableNamespaces", "evictionLimits"});
        if (args["metricsUtilization"]["source"].text() == "Prometheus") {
          decline_if(true, name + " with a Prometheus query of its own");
          return;
        }
        read_relief(args, strategy);
        break;
      case Goal::empty:
        args.allow({"apiVersion", "kind", "thresholds", "numberOfNodes", "evictionModes", "evictableNamespaces"});
        strategy.low = decode_thresholds(args["thresholds"]);
        decline_if(!args["evictionModes"].items().empty(), name + ": evictionModes");
        break;
      default:
        args.allow({"apiVersion", "kind", "namespaces", "labelSelector"});
    }
    strategy.tolerated_low_nodes = static_cast<std::size_t>(args["numberOfNodes"].int32(0).value_or(0));
    wishes_.strategies.push_back(std::move(strategy));
  }

  static void read_kinds(const Field& list, std::string_view hard, std::string_view soft, Strategy& strategy) {
    strategy.mends_hard = list.items().empty();
    for (const Field item : list.items()) {
      const bool is_hard = item.choice<bool>({{hard, true}, {soft, false}}).value_or(true);
      (is_hard ? strategy.mends_hard : strategy.mends_soft) = true;
    }
  }

  static void read_relief(const Field& args, Strategy& strategy) {
    const Field metrics = args["metricsUtilization"];
    metrics.allow({"metricsServer", "source", "prometheus"});
    args["evictionLimits"].allow({"node"});
    strategy.low = decode_thresholds(args["thresholds"]);
    strategy.high = decode_thresholds(args["targetThresholds"]);
    strategy.is_from_mean = args["useDeviationThresholds"].boolean();
    strategy.by_load = metrics["source"].choice<bool>({{"KubernetesMetrics", true}}).value_or(false) ||
                       metrics["metricsServer"].boolean();
    strategy.most_per_node = decode_cap(args["evictionLimits"]["node"]);
    for (const auto& [resource, share] : strategy.low) {
      const double* target = find_in(strategy.high, resource);
      if (target == nullptr || strategy.low.size() != strategy.high.size()) {
        args["targetThresholds"].fail("must name the same resources as thresholds");
      } else if (share > *target && !strategy.is_from_mean) {
        args["thresholds"].fail(fmt::format("{:.64} is above its entry in targetThresholds", resource));
      }
    }
  }

  const Admission& admission_;
  DeschedulerPolicy wishes_;
};

}  // namespace

Result<DeschedulerPolicy> read_policy(const api::Document& document, std::string_view source,
                                      const Admission& admission) {
  return read_strictly(document, source, {.name = "DeschedulerPolicy", .api_version = "descheduler/v1alpha2"},
                       [&](const Field& root) { return PolicyReader(admission).read(root); });
}

}  // namespace berth::rebalance
