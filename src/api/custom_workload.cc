#include "api/custom_workload.h"

#include <algorithm>

#include "base/text.h"

namespace berth::api {

const FieldPlace* Part::place_of(std::string_view path) const {
  const FieldPlace* nearest = nullptr;
  for (const FieldPlace& place : places) {
    const bool holds_it = path == place.in_template || path.starts_with(place.in_template + "/");
    if (holds_it && (nearest == nullptr || place.in_template.size() > nearest->in_template.size())) {
      nearest = &place;
    }
  }
  return nearest != nullptr && !nearest->in_object.empty() ? nearest : nullptr;
}

bool is_of_part(const Labels& labels, const Workload& part) {
  constexpr std::size_t random_length = 5;
  if (part.selector.empty() || !part.selector.matches(labels)) {
    return false;
  }
  if (part.part->generated_label.empty()) {
    return true;
  }
  const std::string value = labels.value_or(part.part->generated_label, "");
  const std::string stem = value.substr(0, value.size() - std::min(value.size(), random_length));
  return stem == part.meta.name + "-" || stem == part.meta.name + "-raycluster-";
}

bool names_part(std::string_view text, const std::string& default_namespace, const Workload& part) {
  const std::vector<std::string> words = split(text, "/");
  const Owner& own = *part.meta.part_of;
  return (words.size() == 2 || words.size() == 3) &&
         (words.size() == 3 ? words.front() : default_namespace) == part.meta.namespace_name &&
         std::ranges::count(part.part->aliases, lower_case(words[words.size() - 2])) > 0 &&
         (words.back() == own.name || words.back() == own.name + ":" + own.part);
}

}  // namespace berth::api
