#include <absl/time/time.h>

#include "base/json_text.h"
#include "serve/endpoints.h"

namespace berth {
namespace {

Json to_json(const api::Field& field) {
  using Type = api::Document::Type;
  if (field.type() == Type::object) {
    Json object = Json::object();
    for (const api::Field member : field.members()) {
      object[std::string(member.key())] = to_json(member);
    }
    return object;
  }
  if (field.type() == Type::array) {
    return field.list(to_json);
  }
  if (field.type() == Type::number) {
    const Json number = Json::parse(field.scalar(), nullptr, false);
    return number.is_number() ? number : Json(field.scalar());
  }
  if (field.type() == Type::boolean) {
    return field.boolean();
  }
  return field ? Json(field.text()) : Json();
}

template <typename Entry>
Json describe(const std::vector<Entry>& plugins) {
  Json enabled = Json::array();
  for (const Entry& plugin : plugins) {
    enabled.push_back({{"name", plugin.name}});
    if constexpr (std::is_same_v<Entry, Enabled<ScorePlugin>>) {
      enabled.back()["weight"] = plugin.weight;
    }
  }
  return {{"enabled", std::move(enabled)}};
}

Json describe(const Profile& profile) {
  Json points{{"preEnqueue", describe(profile.pre_enqueue)}, {"queueSort", describe(profile.queue_sort)},
              {"preFilter", describe(profile.pre_filter)},   {"filter", describe(profile.filter)},
              {"postFilter", describe(profile.post_filter)}, {"score", describe(profile.score)},
              {"reserve", describe(profile.reserve)},        {"permit", describe(profile.permit)},
              {"preBind", describe(profile.pre_bind)},       {"bind", describe(profile.bind)}};
  const auto add_to = [](Json& point, const Json& more) {
    for (const Json& plugin : more["enabled"]) {
      if (std::ranges::count(point["enabled"], plugin) == 0) {
        point["enabled"].push_back(plugin);
      }
    }
  };
  add_to(points["queueSort"], describe(profile.fair_share));
  add_to(points["permit"], describe(profile.pod_group));
  return points;
}

/// From anywhere in a plugin's arguments.
void remove_secrets(Json& json) {
  if (json.is_object()) {
    json.erase("token");
    for (const char* key : {"address", "watcherAddress"}) {
      if (const auto url = json.find(key); url != json.end() && url->is_string()) {
        *url = without_password(url->get<std::string>());
      }
    }
  }
  if (json.is_structured()) {
    std::ranges::for_each(json, remove_secrets);
  }
}

std::string spell(std::chrono::milliseconds duration) { return absl::FormatDuration(absl::FromChrono(duration)); }

}  // namespace

std::string describe_configuration(const Configuration& configuration) {
  Json json{{"apiVersion", "kubescheduler.config.k8s.io/v1"}, {"kind", "KubeSchedulerConfiguration"}};
  if (configuration.source) {
    api::DecodeContext reading{.document = *configuration.source};
    json = to_json(reading.object());
  }
  ClusterState unused(configuration.features);
  const std::vector<Profile> profiles = configuration.make_profiles(unused);
  for (std::size_t position = 0; position < profiles.size(); ++position) {
    json["profiles"][position]["schedulerName"] = profiles[position].scheduler_name;
    json["profiles"][position]["plugins"] = describe(profiles[position]);
  }
  remove_secrets(json["profiles"]);
  for (Json& extender : json["extenders"]) {
    extender.erase("tlsConfig");
    extender["urlPrefix"] = without_password(extender["urlPrefix"].get<std::string>());
  }
  const LeaderElection& election = configuration.election;
  json["leaderElection"] = {{"leaderElect", election.enabled},
                            {"leaseDuration", spell(election.lease_duration)},
                            {"renewDeadline", spell(election.renew_deadline)},
                            {"retryPeriod", spell(election.retry_period)},
                            {"resourceLock", "leases"},
                            {"resourceName", election.name},
                            {"resourceNamespace", election.namespace_name}};
  json["clientConnection"] = {{"kubeconfig", configuration.client.kubeconfig},
                              {"qps", configuration.client.qps},
                              {"burst", configuration.client.burst}};
  json["podInitialBackoffSeconds"] = configuration.backoff.initial.count();
  json["podMaxBackoffSeconds"] = configuration.backoff.longest.count();
  return text_of({{"componentconfig", std::move(json)}});
}

}  // namespace berth
