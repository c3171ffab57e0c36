#include "api/selector.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace berth::api {
namespace {

bool is_alphanumeric(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

bool is_name(std::string_view name, std::size_t longest, std::string_view punctuation) {
  return !name.empty() && name.size() <= longest && is_alphanumeric(name.front()) && is_alphanumeric(name.back()) &&
         std::ranges::all_of(name,
                             [&](char letter) { return is_alphanumeric(letter) || punctuation.contains(letter); });
}

}  // namespace

bool Requirement::accepts(const std::string* value) const {
  switch (op) {
    case Operator::in:
      return value != nullptr && std::ranges::binary_search(values, *value);
    case Operator::not_in:
      return value == nullptr || !std::ranges::binary_search(values, *value);
    case Operator::exists:
      return value != nullptr;
    case Operator::does_not_exist:
      return value == nullptr;
    case Operator::greater_than:
    case Operator::less_than:
      break;
  }
  const auto number = value != nullptr ? parse_integer(*value) : std::nullopt;
  const auto bound = values.size() == 1 ? parse_integer(values[0]) : std::nullopt;
  return number && bound && (op == Operator::greater_than ? *number > *bound : *number < *bound);
}

std::string Requirement::to_string() const {
  const std::string list = values.size() == 1 && values[0].empty() ? "\"\"" : fmt::to_string(fmt::join(values, ","));
  switch (op) {
    case Operator::in:
      return values.size() == 1 ? key + "=" + list : key + " in (" + list + ")";
    case Operator::not_in:
      return values.size() == 1 ? key + "!=" + list : key + " notin (" + list + ")";
    case Operator::exists:
      return key;
    case Operator::does_not_exist:
      return "!" + key;
    case Operator::greater_than:
      return key + ">" + list;
    case Operator::less_than:
      break;
  }
  return key + "<" + list;
}

Selector::Selector(std::vector<Requirement> requirements) : requirements_(std::move(requirements)) { canonicalise(); }

Selector::Selector(const Labels& labels) {
  requirements_.reserve(labels.size());
  for (const auto& [key, value] : labels) {
    requirements_.push_back({.key = key, .op = Operator::in, .values = {value}});
  }
}

void Selector::add(Requirement requirement) {
  requirements_.push_back(std::move(requirement));
  canonicalise();
}

void Selector::add(const Selector& other) {
  requirements_.insert(requirements_.end(), other.requirements_.begin(), other.requirements_.end());
  canonicalise();
}

void Selector::canonicalise() {
  std::ranges::sort(requirements_);
  requirements_.erase(std::unique(requirements_.begin(), requirements_.end()), requirements_.end());
}

bool Selector::matches(const Labels& labels) const {
  return std::ranges::all_of(requirements_,
                             [&](const Requirement& requirement) { return requirement.matches(labels); });
}

std::string Selector::to_string() const {
  std::string text;
  for (const Requirement& requirement : requirements_) {
    text += (text.empty() ? "" : ",") + requirement.to_string();
  }
  return text.empty() ? "any labels" : text;
}

bool is_label_key(std::string_view key) {
  const std::size_t slash = key.find('/');
  if (slash == std::string_view::npos) {
    return is_name(key, 63, "-_.");
  }
  return is_name(key.substr(0, slash), 253, "-.") && is_name(key.substr(slash + 1), 63, "-_.");
}

bool is_label_value(std::string_view value) { return value.empty() || is_name(value, 63, "-_."); }

}  // namespace berth::api
