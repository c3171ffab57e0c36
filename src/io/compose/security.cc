// A service's security contexts. Where Kubernetes has no way to confine it as Docker does, it is refused.

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "base/text.h"
#include "io/compose/service.h"

namespace berth::compose {
namespace {

/// Any other name has its number only in the image's /etc/passwd or /etc/group.
std::int64_t id_of(const std::string& name, const Field& field) {
  constexpr std::int64_t nobody = 65'534;
  if (name == "root") {
    return 0;
  }
  if (name == "nobody" || name == "nogroup") {
    return nobody;
  }
  const std::int64_t id = parse_integer(name).value_or(-1);
  if (id < 0 || id > INT32_MAX) {
    field.fail(
        fmt::format("Kubernetes takes a user or a group only by its number; write the number that \"{:.64}\" "
                    "has in the image",
                    name));
  }
  return id;
}

void write_user(const Field& service, Json& of_container, Json& of_pod) {
  const Field user = service["user"];
  if (const std::vector<std::string> names = split(user.text(), ":"); !user.text().empty()) {
    const std::int64_t id = id_of(names.front(), user);
    of_container["runAsUser"] = id;
    put(of_container, "runAsNonRoot", id != 0);
    if (names.size() > 1) {
      of_container["runAsGroup"] = id_of(names.back(), user);
    }
  }
  for (const Field group : service["group_add"].items()) {
    of_pod["supplementalGroups"].push_back(id_of(group.string(), group));
  }
}

void write_selinux_label(const std::string& label, const Field& option, Json& context) {
  const std::size_t colon = label.find(':');
  const std::string part = label.substr(0, colon);
  if (label == "disable") {
    context["seLinuxOptions"]["type"] = "spc_t";  // The type that SELinux does not confine.
  } else if (colon != std::string::npos && (part == "user" || part == "role" || part == "type" || part == "level")) {
    context["seLinuxOptions"][part] = label.substr(colon + 1);
  } else {
    option.fail("expected label=disable, or a user, role, type or level");
  }
}

void write_security_option(const Field& option, Json& context) {
  const std::string text = option.required().string();
  const std::size_t separator = text.find_first_of("=:");
  const std::string key = text.substr(0, separator);
  const std::string value = separator == std::string::npos ? "true" : text.substr(separator + 1);
  const Json unconfined{{"type", "Unconfined"}};
  if (key == "no-new-privileges" && (value == "true" || value == "false")) {
    context["allowPrivilegeEscalation"] = value == "false";
  } else if (key == "seccomp" && value == "unconfined") {
    context["seccompProfile"] = unconfined;
  } else if (key == "apparmor" && (value == "unconfined" || value == "docker-default")) {
    context["appArmorProfile"] = value == "unconfined" ? unconfined : Json{{"type", "RuntimeDefault"}};
  } else if (key == "apparmor") {
    context["appArmorProfile"] = {{"type", "Localhost"}, {"localhostProfile", value}};
  } else if (key == "label") {
    write_selinux_label(value, option, context);
  } else if (key != "seccomp" || value != "builtin") {
    option.fail(key == "seccomp" ? "Kubernetes reads a seccomp profile only from the node; take this out, and set "
                                   "seccompProfile.localhostProfile in the output"
                                 : "Kubernetes has no such security option");
  }
}

}  // namespace

void write_security(Draft& draft) {
  const Field& service = draft.service;
  Json context = Json::object();
  Json of_pod = Json::object();
  write_user(service, context, of_pod);
  put(context, "readOnlyRootFilesystem", read_flag(service["read_only"]));
  for (const auto& [key, change] : {std::pair("cap_add", "add"), std::pair("cap_drop", "drop")}) {
    for (const std::string& written : service[key].strings()) {
      const std::string name = absl::AsciiStrToUpper(written);
      context["capabilities"][change].push_back(name.substr(name.starts_with("CAP_") ? 4 : 0));
    }
  }
  // Docker filters system calls unless it is told not to, and Kubernetes only if it is told to.
  const bool is_privileged = read_flag(service["privileged"]);
  put(context, "privileged", is_privileged);
  put(context, "seccompProfile", is_privileged ? Json() : Json{{"type", "RuntimeDefault"}});
  for (const Field option : service["security_opt"].items()) {
    write_security_option(option, context);
  }
  if (is_privileged && !context.value("allowPrivilegeEscalation", true)) {
    service["privileged"].fail("Kubernetes does not allow this together with no-new-privileges");
  }
  if (const std::string_view runtime = service["runtime"].text();
      !runtime.empty() && runtime != "runc" && runtime != "nvidia") {
    service["runtime"].fail("this may be a sandbox; take it out, and set runtimeClassName in the output");
  }
  // Docker gives a new volume the owner that the image's folder has. The kubelet gives every file to root.
  if ((draft.keeps_data || draft.has_private_files) && context.contains("runAsNonRoot")) {
    of_pod["fsGroup"] = context.value("runAsGroup", context["runAsUser"]);
    of_pod["fsGroupChangePolicy"] = "OnRootMismatch";
  }
  put(draft.container(), "securityContext", context);
  put(draft.spec(), "securityContext", of_pod);
  draft.spec()["automountServiceAccountToken"] = false;
}

}  // namespace berth::compose
