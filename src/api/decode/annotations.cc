#include "api/decode/annotations.h"

#include <algorithm>
#include <array>

#include <utility>
#include "api/directive_fields.h"
#include "base/text.h"

namespace berth::api {

PodAnnotations decode_directives(const Field& annotations) {
  constexpr std::string_view prefix = "berth.dev/";
  if (annotations.is_applied()) {
    std::array<std::string_view, directive_fields.size()> names;
    std::ranges::transform(directive_fields, names.begin(),
                           [&](const auto& field) { return field.first.substr(prefix.size()); });
    for (const Field member : annotations.members()) {
      if (!member.key().starts_with(prefix) || std::ranges::count(names, member.key().substr(prefix.size())) > 0) {
        continue;
      }
      if (const auto meant = nearest(member.key().substr(prefix.size()), names)) {
        member.warn(fmt::format("unknown annotation; did you mean \"{}{}\"?", prefix, *meant));
      }
    }
  }
  PodAnnotations directives;
  for (const auto& [key, text] : directive_fields) {
    directives.*text = annotations[key].string();
  }
  std::ranges::transform(hint_annotations, directives.hints.begin(),
                         [&](std::string_view key) { return annotations[key].string(); });
  return directives;
}

std::int32_t decode_deletion_cost(const Field& annotations) {
  const std::int64_t cost =
      parse_integer(annotations["controller.kubernetes.io/pod-deletion-cost"].scalar()).value_or(0);
  return std::in_range<std::int32_t>(cost) ? static_cast<std::int32_t>(cost) : 0;
}

std::string_view decode_declined_mesh(const Field& metadata) {
  constexpr std::string_view istio = "sidecar.istio.io/inject";
  const Field label = metadata["labels"][istio];
  if ((label ? label : metadata["annotations"][istio]).scalar() == "false") {
    return "istio-";
  }
  return metadata["annotations"]["linkerd.io/inject"].scalar() == "disabled" ? "linkerd-" : "";
}

Hook decode_hook(const Field& annotations) {
  // Argo CD goes by Helm's annotation only where its own is missing.
  const Field own = annotations["argocd.argoproj.io/hook"];
  const std::string events = lower_case((own ? own : annotations["helm.sh/hook"]).text());
  if (events.empty()) {
    return Hook::none;
  }
  const auto runs_on = [&](Names wanted) {
    return std::ranges::any_of(
        split(events, ","), [&](const std::string& event) { return std::ranges::count(wanted, trimmed(event)) > 0; });
  };
  if (runs_on({"pre-upgrade", "presync"})) {
    return runs_on({"post-install"}) && !runs_on({"pre-install"}) ? Hook::after_install_or_before : Hook::before;
  }
  if (runs_on({"post-upgrade", "sync", "postsync"})) {
    return Hook::after;
  }
  if (runs_on({"pre-install"})) {
    return Hook::before_install;
  }
  return runs_on({"post-install"}) ? Hook::after_install : Hook::never;
}

}  // namespace berth::api
