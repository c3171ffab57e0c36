#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "compose/keys.h"
#include "compose/service.h"
#include "compose/translation.h"

namespace berth::compose {
namespace {

enum class Mode : std::uint8_t { replicated, global, job, global_job };

bool is_active(const Field& service, const Variables& variables) {
  const std::vector<std::string> profiles = service["profiles"].strings();
  const auto is_wanted = [&](const std::string& name) {
    return trimmed(name) == "*" || std::ranges::count(profiles, trimmed(name)) > 0;
  };
  return profiles.empty() ||
         std::ranges::any_of(split(variables.find("COMPOSE_PROFILES").value_or(""), ","), is_wanted);
}

Json manifest_of(const char* api_version, const char* kind, const std::string& name, const Json& own, Json spec) {
  return {{"apiVersion", api_version},
          {"kind", kind},
          {"metadata", {{"name", name}, {"labels", own}}},
          {"spec", std::move(spec)}};
}

Json workload_of(const Field& service, const std::string& name, const Json& own, Json pod) {
  using enum Mode;
  const Field deploy = service["deploy"];
  const Mode mode =
      deploy["mode"]
          .choice<Mode>(
              {{"replicated", replicated}, {"global", global}, {"replicated-job", job}, {"global-job", global_job}})
          .value_or(replicated);
  const Field count = deploy["replicas"] ? deploy["replicas"] : service["scale"];
  const std::int64_t replicas = read_count(count).value_or(1);
  if (mode == global_job) {
    deploy["mode"].fail("Kubernetes has no job that runs once on each node");
  } else if (mode == job) {
    pod["spec"]["restartPolicy"] = "OnFailure";
    return manifest_of("batch/v1", "Job", name, own,
                       {{"completions", replicas}, {"parallelism", replicas}, {"template", pod}});
  }
  Json spec{{"selector", {{"matchLabels", own}}}, {"template", pod}};
  if (mode == global) {
    if (count) {
      count.fail("a global service has one replica on each node, and takes no number");
    }
    return manifest_of("apps/v1", "DaemonSet", name, own, std::move(spec));
  }
  // Swarm stops a task before it starts the next. The other way round, a service that is capped by node would stick.
  const bool surges =
      deploy["update_config"]["order"].choice<bool>({{"start-first", true}, {"stop-first", false}}).value_or(false);
  const std::int64_t at_once = read_count(deploy["update_config"]["parallelism"]).value_or(1);
  const Json step = at_once > 0 ? Json(at_once) : Json("100%");
  spec["strategy"]["rollingUpdate"] = {{surges ? "maxSurge" : "maxUnavailable", step},
                                       {surges ? "maxUnavailable" : "maxSurge", 0}};
  spec["replicas"] = replicas;
  return manifest_of("apps/v1", "Deployment", name, own, std::move(spec));
}

std::vector<Json> translate_service(const Field& service, const Variables& variables) {
  const std::string name = object_name(service.key());
  if (name.empty()) {
    service.fail("its name needs a letter or a digit");
    return {};
  }
  if (name != service.key()) {
    service.warn(fmt::format("is named {}, as Kubernetes needs; other services must call it that", name));
  }
  const Json own{{"app", name}};
  Json pod{{"metadata", {{"labels", own}}}};
  write_container(service, name, variables, pod["spec"]);
  write_placement(service, own, pod);
  const Ports ports = pod["spec"].contains("hostNetwork") ? Ports() : ports_of(service);
  put(pod["spec"]["containers"][0], "ports", ports.of_container);

  std::vector<Json> made{workload_of(service, name, own, std::move(pod))};
  const std::string address = name.front() >= 'a' ? name : object_name("service-" + name);
  Json inside{{"clusterIP", "None"}, {"selector", own}};
  put(inside, "ports", ports.inside);
  made.push_back(manifest_of("v1", "Service", address, own, std::move(inside)));
  if (!ports.published.empty()) {
    made.push_back(manifest_of("v1", "Service", object_name(address + "-published"), own,
                               {{"type", "LoadBalancer"}, {"selector", own}, {"ports", ports.published}}));
  }
  return made;
}

constexpr const char* not_followed = "berth does not follow this; give it the output of docker compose config";

/// Each service has a Reading of its own, whose complaints are passed on to that of the whole file.
std::vector<Json> read_service(api::Reading own, std::vector<bool>& visited, const Variables& variables,
                               api::Reading& whole) {
  const Field service = own.object();
  std::vector<Json> made;
  if (service["extends"]) {
    service["extends"].fail(not_followed);
  }
  check_keys(service);
  own.visited = &visited;
  if (is_active(own.object(), variables)) {
    made = translate_service(service, variables);
  } else {
    service.warn("left out: COMPOSE_PROFILES names none of its profiles");
    visited[service.index()] = false;
  }
  const auto in_full = [&](api::Complaint complaint) {
    complaint.field =
        fmt::format("services.{:.253}{}{}", service.key(), complaint.field.empty() ? "" : ".", complaint.field);
    return complaint;
  };
  std::ranges::transform(own.warnings, std::back_inserter(whole.warnings), in_full);
  if (own.error && !whole.error) {
    whole.error = in_full(*own.error);
  }
  return made;
}

}  // namespace

bool is_project(const Field& root) {
  return !root["kind"] && !root["apiVersion"] && (root["services"] || root["include"]);
}

Translation translate_project(api::Reading& reading, const Variables& variables) {
  if (reading.object()["include"]) {
    reading.object()["include"].fail(not_followed);
  } else if (reading.object()["services"].members().empty()) {
    reading.object()["services"].fail("there are none");
  }
  const api::Document plain = variables.interpolate(reading);
  if (reading.error) {
    return {};
  }
  std::vector<bool> visited(plain.size());
  api::Reading expanded{.document = plain, .visited = &visited};
  static_cast<void>(expanded.object()["version"]);  // Compose itself has no use for it.
  Translation translation;
  std::set<std::pair<std::string, std::string>> names;
  for (const Field service : expanded.object()["services"].members()) {
    for (Json& manifest : read_service({.document = plain, .root = service.index()}, visited, variables, reading)) {
      if (const std::string name = manifest["metadata"]["name"]; !names.emplace(manifest["kind"], name).second) {
        service.fail(fmt::format("another service also needs the name {} in Kubernetes", name));
      }
      translation.manifests.push_back({.manifest = std::move(manifest), .line = service.line()});
    }
  }
  reading.error = reading.error ? reading.error : expanded.error;
  expanded.visited = nullptr;
  list_unread(expanded.object(), "", visited, translation.dropped);
  return translation;
}

}  // namespace berth::compose
