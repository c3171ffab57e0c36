#include "api/decode/annotations.h"

#include <algorithm>
#include <array>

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

}  // namespace berth::api
