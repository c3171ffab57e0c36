#include "config/configuration.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "api/decode/values.h"
#include "config/build_profile.h"

namespace berth {
namespace {

constexpr std::string_view current_version = "kubescheduler.config.k8s.io/v1";
constexpr std::string_view expected_kind = "KubeSchedulerConfiguration";

void check_header(const api::Field& root) {
  const std::string_view kind = root["kind"].text();
  if (kind == "Policy" || root["predicates"] || root["priorities"]) {
    root["kind"].fail(
        fmt::format("Policy files were removed in Kubernetes 1.23; write a {} ({}), with predicates as filter plugins "
                    "and priorities as score plugins",
                    expected_kind, current_version));
  } else if (kind != expected_kind) {
    root["kind"].fail(fmt::format("expected {}, found \"{:.64}\"", expected_kind, kind));
  } else if (const std::string_view version = root["apiVersion"].text(); version != current_version) {
    root["apiVersion"].fail(fmt::format("\"{:.64}\" is not served; use {}", version, current_version));
  } else if (root["algorithmSource"]) {
    root["algorithmSource"].fail("was removed; use profiles");
  }
  root.allow({"apiVersion", "kind", "parallelism", "leaderElection", "clientConnection", "enableProfiling",
              "enableContentionProfiling", "percentageOfNodesToScore", "podInitialBackoffSeconds",
              "podMaxBackoffSeconds", "profiles", "extenders", "delayCacheUntilActive"});
}

/// These tune kube-scheduler's own machinery. berth scores every node, on one thread.
void check_unused_settings(const api::Field& root) {
  std::ignore = root["parallelism"].int32(1);
  std::ignore = root["percentageOfNodesToScore"].int32(0, 100);
  for (const std::string_view name : {"enableProfiling", "enableContentionProfiling", "delayCacheUntilActive"}) {
    std::ignore = root[name].boolean();
  }
}

Backoff decode_backoff(const api::Field& root) {
  const Backoff backoff{.initial = std::chrono::seconds(root["podInitialBackoffSeconds"].int32(1).value_or(1)),
                        .longest = std::chrono::seconds(root["podMaxBackoffSeconds"].int32(1).value_or(10))};
  if (backoff.longest < backoff.initial) {
    root["podMaxBackoffSeconds"].fail("must not be below podInitialBackoffSeconds");
  }
  return backoff;
}

ClientConnection decode_client(const api::Field& field) {
  field.allow({"kubeconfig", "acceptContentTypes", "contentType", "qps", "burst"});
  if (field["qps"] && field["qps"].type() != api::Document::Type::number) {
    field["qps"].fail("expected a number");
  }
  return {.kubeconfig = field["kubeconfig"].string(),
          .qps = std::strtod(std::string(field["qps"].scalar()).c_str(), nullptr),
          .burst = field["burst"].int32(0).value_or(0)};
}

LeaderElection decode_election(const api::Field& field) {
  field.allow({"leaderElect", "leaseDuration", "renewDeadline", "retryPeriod", "resourceLock", "resourceName",
               "resourceNamespace"});
  std::ignore = field["resourceLock"].choice<bool>({{"leases", true}});
  const LeaderElection usual;
  return {.enabled = field["leaderElect"].boolean(true),
          .lease_duration = api::decode_duration(field["leaseDuration"]).value_or(usual.lease_duration),
          .renew_deadline = api::decode_duration(field["renewDeadline"]).value_or(usual.renew_deadline),
          .retry_period = api::decode_duration(field["retryPeriod"]).value_or(usual.retry_period),
          .name = field["resourceName"].text().empty() ? usual.name : field["resourceName"].string(),
          .namespace_name =
              field["resourceNamespace"].text().empty() ? usual.namespace_name : field["resourceNamespace"].string()};
}

std::string locate_in(std::string_view source, const api::FieldError& field_error) {
  return fmt::format("{}:{}: {}: {}", source, field_error.line, expected_kind, field_error.to_string());
}

api::Document empty_object() {
  api::Document empty;
  empty.add(api::Document::Type::object, {}, {}, 1);
  return empty;
}

bool have_one_queue(const Profile& a, const Profile& b) {
  return a.fair_share.size() == b.fair_share.size() &&
         std::ranges::equal(a.queue_sort, b.queue_sort, {}, &Enabled<QueueSortPlugin>::name,
                            &Enabled<QueueSortPlugin>::name);
}

std::vector<Profile> decode_profiles(const api::Field& field, const Configuration& configuration,
                                     ClusterState& cluster) {
  std::vector<std::string> resources;
  for (const ExtenderSettings& extender : configuration.extenders) {
    resources.insert(resources.end(), extender.ignored_resources.begin(), extender.ignored_resources.end());
  }
  const Handle handle{.cluster = cluster, .features = configuration.features, .extender_resources = resources};
  std::vector<Profile> profiles;
  if (field.items().empty()) {
    const api::Document empty = empty_object();
    api::DecodeContext reading{.document = empty};
    profiles.push_back(build_profile(reading.object(), *configuration.registry, handle));
  }
  for (const api::Field item : field.items()) {
    if (field.items().size() > 1) {
      std::ignore = item["schedulerName"].required();
    }
    Profile profile = build_profile(item, *configuration.registry, handle);
    if (std::ranges::count(profiles, profile.scheduler_name, &Profile::scheduler_name) > 0) {
      item["schedulerName"].fail(fmt::format("\"{}\" names an earlier profile too", profile.scheduler_name));
    }
    if (!profiles.empty() && !have_one_queue(profiles.front(), profile)) {
      const std::vector<Enabled<FairSharePolicy>>& policy =
          profile.fair_share.empty() ? profiles.front().fair_share : profile.fair_share;
      item["plugins"].fail(
          fmt::format("all profiles share one queue, so each needs the first one's queueSort plugins{}",
                      policy.empty() ? "" : fmt::format(", {} included", policy.front().name)));
    }
    profiles.push_back(std::move(profile));
  }
  return profiles;
}

}  // namespace

std::vector<Extender> Configuration::extender_roles() const {
  std::vector<Extender> roles;
  std::ranges::transform(extenders, std::back_inserter(roles), &ExtenderSettings::role);
  return roles;
}

std::vector<Profile> Configuration::make_profiles(ClusterState& cluster) const {
  const api::Document empty = empty_object();
  api::DecodeContext reading{.document = source ? *source : empty};
  return decode_profiles(reading.object()["profiles"], *this, cluster);
}

std::vector<std::string> Configuration::objections() const {
  const api::Document empty = empty_object();
  api::DecodeContext reading{.document = source ? *source : empty};
  ClusterState unused(features);
  decode_profiles(reading.object()["profiles"], *this, unused);
  std::vector<std::string> located;
  located.reserve(reading.objections.size());
  for (const api::FieldError& objection : reading.objections) {
    located.push_back(fmt::format("{} (kube-scheduler {} does not start with this)", locate_in(source_name, objection),
                                  features.version().minor_name()));
  }
  return located;
}

Result<Configuration> configure(api::Document document, std::string_view source, const plugins::Registry& registry) {
  const auto kept = std::make_shared<const api::Document>(std::move(document));
  api::DecodeContext reading{.document = *kept, .validation = api::FieldValidation::applied};
  const api::Field root = reading.object();
  check_header(root);
  check_unused_settings(root);
  Configuration configuration{.source = kept,
                              .source_name = std::string(source),
                              .registry = &registry,
                              .backoff = decode_backoff(root),
                              .client = decode_client(root["clientConnection"]),
                              .election = decode_election(root["leaderElection"]),
                              .extenders = decode_extenders(root["extenders"])};
  ClusterState unused;  // The plugins check their own arguments as they are made.
  decode_profiles(root["profiles"], configuration, unused);
  for (const api::Field profile : root["profiles"].items()) {
    configuration.profile_origins.push_back(
        {.source = std::make_shared<const std::string>(source), .line = profile.line()});
  }

  const auto locate = std::bind_front(locate_in, source);
  if (reading.error) {
    return fail("{}", locate(*reading.error));
  }
  std::ranges::transform(reading.warnings, std::back_inserter(configuration.warnings), locate);
  return configuration;
}

}  // namespace berth
