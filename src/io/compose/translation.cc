#include "io/compose/translation.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/compose/keys.h"
#include "io/compose/service.h"

namespace berth::compose {
namespace {

Json service_of(const std::string& name, const std::string& workload, Json spec) {
  Json manifest = manifest_of("v1", "Service", name);
  manifest["metadata"]["labels"] = spec["selector"] = labels_for(workload);
  manifest["spec"] = std::move(spec);
  return manifest;
}

std::vector<Json> translate_service(const Field& service, Project& project) {
  const std::string name = object_name(service.key());
  if (name.empty()) {
    service.fail("its name needs a letter or a digit");
    return {};
  }
  if (name != service.key()) {
    service.warn(fmt::format("is named {}, as Kubernetes needs; other services must call it that", name));
  }
  Draft draft = start_draft(service, name, project);
  write_container(draft);
  write_placement(draft, project);
  Ports ports = draft.spec().contains("hostNetwork") ? Ports() : ports_of(service);
  if (project.environment().purpose == Purpose::deploy) {
    write_environment(draft, project);
    write_volumes(draft, project);
    write_files(draft, project);
    write_security(draft);
    write_network_policy(draft, ports, project);
    if (!ports.published.empty() && !is_reachable(draft, project)) {
      service["ports"].warn("not published: the service is on no network that leads outside");
      ports.published.clear();
    }
  }
  put(draft.container(), "ports", ports.of_container);

  std::vector<Json> made;
  made.push_back(workload_of(std::move(draft)));
  const std::string address = name.front() >= 'a' ? name : object_name("service-" + name);
  Json inside{{"clusterIP", "None"}};
  put(inside, "ports", ports.inside);
  made.push_back(service_of(address, name, std::move(inside)));
  if (!ports.published.empty()) {
    made.push_back(
        service_of(object_name(address + "-published"), name, {{"type", "LoadBalancer"}, {"ports", ports.published}}));
  }
  return made;
}

constexpr const char* not_followed =
    "berth does not follow this; give it the output of docker compose config --no-interpolate";

/// Each service has a DecodeContext of its own, whose field errors are passed on to that of the whole file.
std::vector<Json> read_service(api::DecodeContext own, std::vector<bool>& visited, Project& project,
                               api::DecodeContext& whole) {
  const Field service = own.object();
  std::vector<Json> made;
  if (service["extends"]) {
    service["extends"].fail(not_followed);
  }
  check_keys(service, project.environment().purpose == Purpose::deploy);
  own.visited = &visited;
  if (project.is_active(own.object())) {
    made = translate_service(service, project);
  } else {
    service.warn("left out: COMPOSE_PROFILES names none of its profiles");
    visited[service.index()] = false;
  }
  const auto in_full = [&](api::FieldError field_error) {
    field_error.field =
        fmt::format("services.{:.253}{}{}", service.key(), field_error.field.empty() ? "" : ".", field_error.field);
    return field_error;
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

Translation translate_project(api::DecodeContext& reading, const Environment& environment) {
  if (reading.object()["include"]) {
    reading.object()["include"].fail(not_followed);
  } else if (reading.object()["services"].members().empty()) {
    reading.object()["services"].fail("there are none");
  }
  const Interpolation interpolation = environment.variables.interpolate(reading);
  const api::Document& plain = interpolation.document;
  if (reading.error) {
    return {};
  }
  std::vector<bool> visited(plain.size());
  api::DecodeContext expanded{.document = plain, .visited = &visited};
  static_cast<void>(expanded.object()["version"]);  // Compose itself has no use for it.
  Project project(expanded, interpolation, environment);
  Translation translation;
  std::set<std::pair<std::string, std::string>> names;
  for (const Field service : expanded.object()["services"].members()) {
    for (Json& manifest : read_service({.document = plain, .root = service.index()}, visited, project, reading)) {
      if (const std::string name = manifest["metadata"]["name"]; !names.emplace(manifest["kind"], name).second) {
        service.fail(fmt::format("another service also needs the name {} in Kubernetes", name));
      }
      translation.manifests.push_back({.manifest = std::move(manifest), .line = service.line()});
    }
  }
  // First, so that kubectl has made a NetworkPolicy before any pod that it confines.
  translation.manifests.insert(translation.manifests.begin(), project.objects().begin(), project.objects().end());
  std::ranges::move(expanded.warnings, std::back_inserter(reading.warnings));
  reading.error = reading.error ? reading.error : expanded.error;
  expanded.visited = nullptr;
  list_unread(expanded.object(), "", visited, translation.dropped);
  return translation;
}

}  // namespace berth::compose
