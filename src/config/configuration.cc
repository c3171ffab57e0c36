#include "config/configuration.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "api/decode_values.h"
#include "config/build_profile.h"
#include "plugins/image_trust/image_trust.h"
#include "plugins/node_resources_fit/fit_filter.h"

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

void leave_resources_to_extenders(Configuration& configuration) {
  std::vector<std::string> resources;
  for (const ExtenderSettings& extender : configuration.extenders) {
    resources.insert(resources.end(), extender.ignored_resources.begin(), extender.ignored_resources.end());
  }
  for (const Profile& profile : configuration.profiles) {
    for (const Enabled<Filter>& filter : profile.filter) {
      if (auto* fit = dynamic_cast<plugins::FitFilter*>(filter.plugin); fit != nullptr && !resources.empty()) {
        fit->leave_to_extenders(resources);
      }
    }
  }
}

/// If one profile asks for the default trust rules, a pod must not get round them by naming another.
void share_default_trust_rules(const std::vector<Profile>& profiles) {
  std::vector<plugins::ImageTrust*> all;
  for (const Profile& profile : profiles) {
    for (const Enabled<Filter>& filter : profile.filter) {
      if (auto* image_trust = dynamic_cast<plugins::ImageTrust*>(filter.plugin)) {
        all.push_back(image_trust);
      }
    }
  }
  if (std::ranges::any_of(all, &plugins::ImageTrust::uses_default_rules)) {
    std::ranges::for_each(all, &plugins::ImageTrust::use_default_rules);
  }
}

/// There is one table of samples, so there can be one source.
void find_prometheus(const api::Field& profiles, Configuration& configuration) {
  for (const Profile& profile : configuration.profiles) {
    for (Commentator* plugin : profile.commentators) {
      const auto* reader = dynamic_cast<const LoadReader*>(plugin);
      if (reader == nullptr || !reader->prometheus()) {
        continue;
      }
      if (configuration.prometheus && configuration.prometheus != reader->prometheus()) {
        profiles.fail("two plugins have a different metricProvider; all share the samples, so give it once");
      }
      configuration.prometheus = reader->prometheus();
    }
  }
}

bool have_one_queue(const Profile& a, const Profile& b) {
  return a.arbiter.size() == b.arbiter.size() &&
         std::ranges::equal(a.queue_sort, b.queue_sort, {}, &Enabled<QueueSort>::name, &Enabled<QueueSort>::name);
}

std::vector<Profile> decode_profiles(const api::Field& field) {
  std::vector<Profile> profiles;
  if (field.items().empty()) {
    profiles.push_back(build_default_profile());
  }
  for (const api::Field item : field.items()) {
    if (field.items().size() > 1) {
      std::ignore = item["schedulerName"].required();
    }
    Profile profile = build_profile(item);
    if (std::ranges::count(profiles, profile.scheduler_name, &Profile::scheduler_name) > 0) {
      item["schedulerName"].fail(fmt::format("\"{}\" names an earlier profile too", profile.scheduler_name));
    }
    if (!profiles.empty() && !have_one_queue(profiles.front(), profile)) {
      item["plugins"].fail(
          "all profiles share one queue, so each needs the first one's queueSort plugins, DynamicWeight included");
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

std::set<std::string_view> Configuration::add_on_kinds() const {
  std::set<std::string_view> kinds;
  for (const Profile& profile : profiles) {
    kinds.insert(profile.add_on_kinds.begin(), profile.add_on_kinds.end());
  }
  return kinds;
}

Configuration default_configuration() {
  Configuration configuration;
  configuration.profiles.push_back(build_default_profile());
  return configuration;
}

Result<Configuration> configure(const api::Document& document, std::string_view source) {
  api::Reading reading{.document = document, .scrutiny = api::Scrutiny::applied};
  const api::Field root = reading.object();
  check_header(root);
  check_unused_settings(root);
  Configuration configuration{.profiles = decode_profiles(root["profiles"]),
                              .backoff = decode_backoff(root),
                              .client = decode_client(root["clientConnection"]),
                              .election = decode_election(root["leaderElection"]),
                              .extenders = decode_extenders(root["extenders"])};
  leave_resources_to_extenders(configuration);
  share_default_trust_rules(configuration.profiles);
  find_prometheus(root["profiles"], configuration);
  for (const api::Field profile : root["profiles"].items()) {
    configuration.profile_origins.push_back(
        {.source = std::make_shared<const std::string>(source), .line = profile.line()});
  }

  const auto locate = [&](const api::Complaint& complaint) {
    return fmt::format("{}:{}: {}: {}", source, complaint.line, expected_kind, complaint.to_string());
  };
  if (reading.error) {
    return fail("{}", locate(*reading.error));
  }
  std::ranges::transform(reading.warnings, std::back_inserter(configuration.warnings), locate);
  return configuration;
}

}  // namespace berth
