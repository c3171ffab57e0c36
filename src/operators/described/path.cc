#include "operators/described/path.h"

#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "operators/blueprint.h"

namespace berth::operators {
namespace {

/// An operator's other fields are not known, so only a very near one is taken for a slip.
void check_for_near_sibling(const api::Field& parent, std::string_view wanted) {
  constexpr std::size_t shortest = 7;
  if (!parent.is_applied() || parent.type() != api::Document::Type::object || wanted.size() < shortest ||
      wanted.contains('/')) {
    return;
  }
  for (const api::Field member : parent.members()) {
    const bool is_as_long = member.key().size() + 1 >= wanted.size() && member.key().size() <= wanted.size() + 1;
    if (is_as_long && member.key().front() == wanted.front() && nearest(member.key(), std::array{wanted})) {
      member.fail(fmt::format("unknown field; did you mean \"{}\"?", wanted));
    }
  }
}

bool holds_below(const api::Field& field, std::span<const std::string> steps, const std::optional<std::string>& value) {
  if (steps.empty()) {
    const std::string_view text = field ? field.document().text(field.index()) : "";
    return field && (value ? text == *value : text != "false");
  }
  if (steps.front() != "*") {
    return holds_below(field[steps.front()], steps.subspan(1), value);
  }
  bool holds = false;
  for (const api::Field item : field.items()) {
    holds = holds_below(item, steps.subspan(1), value) || holds;
  }
  return holds;
}

}  // namespace

Path::Path(std::string_view text) : is_absolute_(text.starts_with('/')) {
  for (const std::string& step :
       text.empty() ? std::vector<std::string>() : split(text.substr(is_absolute_ ? 1 : 0), "/")) {
    steps_.push_back(absl::StrReplaceAll(step, {{"~1", "/"}, {"~0", "~"}}));
  }
}

Path Path::decode(const api::Field& field) { return checked(field.text(), field); }

Path Path::checked(std::string_view text, const api::Field& field) {
  Path path(text);
  if (path && path.steps_.front().contains('.')) {
    field.fail("expected a JSON pointer, with slashes and not dots, as in /spec/replicas");
  }
  return path;
}

api::Field Path::in(const PathScope& scope) const {
  if (steps_.empty()) {
    return scope.object["no such field"];
  }
  api::Field field = is_absolute_ ? scope.object : scope.item;
  for (const std::string& step : steps_) {
    const api::Field parent = std::exchange(field, field[step]);
    if (!field && !step.empty()) {
      check_for_near_sibling(parent, step);
    }
  }
  return field;
}

api::FieldPlace Path::place(const PathScope& scope, std::string in_template) const {
  api::Field field = is_absolute_ ? scope.object : scope.item;
  nlohmann::json::json_pointer pointer(pointer_to(scope.object, field));
  api::FieldPlace place{.in_template = std::move(in_template)};
  for (const std::string& step : steps_) {
    if (!field) {
      place.missing_parents.push_back(pointer.to_string());
    }
    field = field[step];
    pointer /= step;
  }
  place.in_object = pointer.to_string();
  return place;
}

bool Path::holds(const PathScope& scope, const std::optional<std::string>& value) const {
  return holds_below(is_absolute_ ? scope.object : scope.item, steps_, value);
}

std::string Path::to_string() const { return fmt::to_string(fmt::join(steps_, ".")); }

std::vector<Condition> Condition::decode_all(const api::Field& list) {
  return list.list([](const api::Field& item) {
    const std::string_view text = item.required().text();
    const std::size_t sign = text.find('=');
    return Condition{
        .path = Path::checked(text.substr(0, sign), item),
        .value = sign != std::string_view::npos ? std::optional(std::string(text.substr(sign + 1))) : std::nullopt};
  });
}

const Condition* first_that_holds(const std::vector<Condition>& conditions, const PathScope& scope) {
  const auto found =
      std::ranges::find_if(conditions, [&](const Condition& one) { return one.path.holds(scope, one.value); });
  return found != conditions.end() ? &*found : nullptr;
}

std::string fill_paths(std::string_view text, const PathScope& scope) {
  std::string filled;
  for (std::size_t open = text.find('{'); text.find('}', open) != std::string_view::npos; open = text.find('{')) {
    const std::size_t close = text.find('}', open);
    const std::string_view inside = text.substr(open + 1, close - open - 1);
    if (inside == "replica" || inside == "index" || inside == "pod") {
      filled += text.substr(0, close + 1);
    } else {
      const Path path(inside);
      filled += text.substr(0, open);
      filled += path.in(scope).required().scalar();
    }
    text.remove_prefix(close + 1);
  }
  return filled += text;
}

api::Labels fill_paths(const api::Labels& labels, const PathScope& scope) {
  api::Labels filled;
  for (const auto& [key, value] : labels) {
    filled[key] = fill_paths(value, scope);
  }
  return filled;
}

}  // namespace berth::operators
