#include "io/compose/project.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/string_map.h"
#include "base/text.h"

namespace berth::compose {

Project::Project(api::DecodeContext& whole, const Interpolation& expanded, const Environment& environment)
    : whole_(whole), expanded_(expanded), environment_(environment) {
  api::DecodeContext glance{.document = expanded.document};  // What is wrong is said when each service is read in full.
  for (const Field service : glance.object()["services"].members()) {
    if (is_active(service)) {
      survey(service);
    }
  }
}

void Project::survey(const Field& service) {
  const std::string name = object_name(service.key());
  const Field awaits = service["depends_on"];
  for (const std::string& other : read_names(awaits)) {
    awaited_.emplace(other, is_mapping(awaits) ? awaits[other]["condition"].text() : "service_started");
  }
  if (service["ports"] || service["expose"] || service["healthcheck"]["test"] || service["deploy"]["update_config"] ||
      service["network_mode"].text() == "host") {
    servers_.insert(service.index());
  }
  for (const Field volume : service["volumes"].items()) {
    volume_users_[is_mapping(volume) ? volume["source"].string() : split(volume.text(), ":").front()].insert(name);
  }
  if (const std::string_view mode = service["network_mode"].text(); mode != "none" && mode != "host") {
    const std::vector<std::string> joined = read_names(service["networks"]);
    networks_[name] = joined.empty() ? std::set<std::string>{"default"} : std::set(joined.begin(), joined.end());
  }
}

bool Project::is_active(const Field& service) const {
  const std::vector<std::string> profiles = service["profiles"].strings();
  const auto is_wanted = [&](const std::string& name) {
    return trimmed(name) == "*" || std::ranges::count(profiles, trimmed(name)) > 0;
  };
  return profiles.empty() ||
         std::ranges::any_of(split(environment_.variables.find("COMPOSE_PROFILES").value_or(""), ","), is_wanted);
}

const std::string* Project::uninterpolated(const Field& field) const {
  return find_in(expanded_.written, field.index());
}

std::optional<Field> Project::declaration(std::string_view section, std::string_view key, const Field& user) const {
  for (const Field entry : root()[section].members()) {
    if (entry.key() == key) {
      return entry;
    }
  }
  user.fail(fmt::format("\"{:.64}\" is not declared under the top-level key {}", key, section));
  return std::nullopt;
}

bool Project::is_awaited(std::string_view service, std::string_view condition) const {
  return awaited_.contains({std::string(service), std::string(condition)});
}

std::size_t Project::users_of(const std::string& volume) const {
  const std::set<std::string>* users = find_in(volume_users_, volume);
  return users != nullptr ? users->size() : 0;
}

void Project::add(Json manifest, const std::string& origin, const Field& user) {
  const std::string kind = manifest["kind"];
  const std::string name = manifest["metadata"]["name"];
  const auto [known, is_new] = origins_.try_emplace({kind, name}, origin);
  if (name.empty()) {
    user.fail(fmt::format("the name of the {:.100} needs a letter or a digit", origin));
  } else if (is_new) {
    objects_.push_back({.manifest = std::move(manifest), .line = user.line()});
  } else if (known->second != origin) {
    user.fail(fmt::format("the {:.100} and the {:.100} would both be the {} {}; rename one", known->second, origin,
                          kind, name));
  }
}

}  // namespace berth::compose
