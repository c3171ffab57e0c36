#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "compose/service.h"

namespace berth::compose {
namespace {

/// The kubelet has a syntax of its own for variables.
std::string literal(const std::string& text) { return absl::StrReplaceAll(text, {{"$$", "$$$$"}, {"$(", "$$("}}); }

Json words_of(const Field& field) {
  Json words = Json::array();
  if (field && read_words(field).empty()) {
    field.warn("dropped: Kubernetes cannot clear the image's own");
  }
  for (const std::string& word : read_words(field)) {
    words.push_back(literal(word));
  }
  return words;
}

Json environment_of(const Field& field, const Variables& variables) {
  Json all = Json::array();
  for (const auto& [name, written] : read_pairs(field)) {
    if (const std::optional<std::string> value = written ? written : variables.find(name)) {
      if (value->contains("{{.")) {
        field.warn(fmt::format("{:.64} has a template of Swarm's, which Kubernetes does not fill in", name));
      }
      all.push_back({{"name", name}, {"value", literal(*value)}});
    }
  }
  return all;
}

Json security_of(const Field& service) {
  Json context;
  put(context, "privileged", read_flag(service["privileged"]));
  put(context, "readOnlyRootFilesystem", read_flag(service["read_only"]));
  for (const auto& [key, change] : {std::pair("cap_add", "add"), std::pair("cap_drop", "drop")}) {
    for (const std::string& name : service[key].strings()) {
      context["capabilities"][change].push_back(name.substr(name.starts_with("CAP_") ? 4 : 0));
    }
  }
  const std::vector<std::string> ids = split(service["user"].text(), ":");
  for (std::size_t position = 0; service["user"] && position < ids.size(); ++position) {
    if (const std::optional<std::int64_t> id = parse_integer(ids[position]); id && *id >= 0 && *id <= INT32_MAX) {
      context[position == 0 ? "runAsUser" : "runAsGroup"] = *id;
    } else {
      service["user"].warn("dropped: Kubernetes takes a user or a group only by its number");
    }
  }
  return context;
}

std::string image_of(const Field& service, const std::string& name) {
  if (!service["image"].text().empty()) {
    return service["image"].string();
  }
  if (!service["build"]) {
    service.fail(
        "has neither image nor build; for files that override one another, give the output of docker compose config");
  } else {
    service.warn(fmt::format("has no image, and berth builds none; it is taken to be {}", name));
  }
  return name;
}

}  // namespace

void write_container(const Field& service, const std::string& name, const Variables& variables, Json& spec) {
  Json container{{"name", name}, {"image", image_of(service, name)}};
  put(container, "command", words_of(service["entrypoint"]));
  put(container, "args", words_of(service["command"]));
  put(container, "env", environment_of(service["environment"], variables));
  put(container, "workingDir", service["working_dir"].text());
  put(container, "tty", read_flag(service["tty"]));
  put(container, "stdin", read_flag(service["stdin_open"]));
  put(container, "securityContext", security_of(service));
  put(container, "resources", resources_of(service));
  spec["containers"].push_back(std::move(container));

  if (const std::string_view hostname = service["hostname"].text(); object_name(hostname) == lower_case(hostname)) {
    put(spec, "hostname", lower_case(hostname));
  } else {
    service["hostname"].warn("dropped: Kubernetes takes only letters, digits and dashes");
  }
  for (const auto& [key, field] :
       {std::pair("network_mode", "hostNetwork"), std::pair("pid", "hostPID"), std::pair("ipc", "hostIPC")}) {
    const std::string_view mode = service[key].text();
    put(spec, field, mode == "host");
    if (!mode.empty() && mode != "host") {
      service[key].warn("dropped: only host has a counterpart");
    }
  }
  put(spec, "dnsPolicy", spec.contains("hostNetwork") ? "ClusterFirstWithHostNet" : "");
}

}  // namespace berth::compose
