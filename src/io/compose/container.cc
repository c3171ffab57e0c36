#include <fmt/format.h>

#include "base/text.h"
#include "io/compose/service.h"

namespace berth::compose {
namespace {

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

void write_container(Draft& draft) {
  const Field& service = draft.service;
  Json& spec = draft.spec();
  Json& container = draft.container();
  container["image"] = image_of(service, draft.name);
  put(container, "workingDir", service["working_dir"].text());
  put(container, "tty", read_flag(service["tty"]));
  put(container, "stdin", read_flag(service["stdin_open"]));
  put(container, "resources", resources_of(service));

  if (const std::string_view hostname = service["hostname"].text(); object_name(hostname) == lower_case(hostname)) {
    put(spec, "hostname", lower_case(hostname));
  } else {
    service["hostname"].warn("dropped: Kubernetes takes only letters, digits and dashes");
  }
  put(spec, "hostNetwork", service["network_mode"].text() == "host");
  for (const auto& [key, field] : {std::pair("pid", "hostPID"), std::pair("ipc", "hostIPC")}) {
    const std::string_view mode = service[key].text();
    put(spec, field, mode == "host");
    if (!mode.empty() && mode != "host") {
      service[key].warn("dropped: only host has a counterpart");
    }
  }
  put(spec, "dnsPolicy", spec.contains("hostNetwork") ? "ClusterFirstWithHostNet" : "");
}

}  // namespace berth::compose
