#include "api/decode/field.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"

namespace berth::api {
namespace {

using Type = Document::Type;

std::string_view name_of(Type type) {
  static constexpr std::array<std::string_view, 6> names{"nothing",  "true or false", "a number",
                                                         "a string", "a list",        "a mapping"};
  return names.at(static_cast<std::size_t>(type));
}

/// Also takes a whole number that is spelt as 3.0 or 1e3, as kubectl does.
std::optional<std::int64_t> whole_number(std::string_view text) {
  if (const auto plain = parse_integer(text)) {
    return plain;
  }
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const bool whole =
      error == std::errc{} && end == text.end() && value == std::trunc(value) && std::abs(value) < 0x1p53;
  return whole ? std::optional(static_cast<std::int64_t>(value)) : std::nullopt;
}

}  // namespace

std::size_t Field::Children::size() const {
  std::size_t count = 0;
  for (Iterator child = first; child != last; ++child) {
    ++count;
  }
  return count;
}

void Field::fail_type(Type wanted) const {
  const Type found = type();
  const bool needs_quotes = wanted == Type::string && (found == Type::number || found == Type::boolean);
  fail(fmt::format("expected {}, found {}{}", name_of(wanted), found == Type::boolean ? "a boolean" : name_of(found),
                   needs_quotes ? "; put it in quotes" : ""));
}

Field::Children Field::children(Type wanted) const {
  const Iterator first(reading_, index_ + 1);
  return {.first = first, .last = expect(wanted) ? Iterator(reading_, document().end(index_)) : first};
}

Field Field::member(std::string_view name) const {
  Field found = *this;
  found.missing_ = name;
  if (expect(Type::object)) {
    const Document& all = document();
    for (Document::Index child = index_ + 1, end = all.end(index_); child < end; child = all.end(child)) {
      if (const std::string_view key = all.key(child);
          key.size() == name.size() && (key.empty() || key.front() == name.front()) && key == name) {
        found = Field(*reading_, child);
      }
    }
  }
  return found;
}

std::vector<std::string> Field::strings() const {
  return list([](const Field& item) { return item.string(); });
}

std::string_view Field::scalar() const { return type() == Type::number ? document().text(index_) : text(); }

bool Field::boolean(bool otherwise) const {
  return expect(Type::boolean) ? document().text(index_) == "true" : otherwise;
}

std::optional<std::int64_t> Field::integer(std::int64_t least, std::int64_t most) const {
  if (!expect(Type::number)) {
    return std::nullopt;
  }
  const auto value = whole_number(document().text(index_));
  if (!value || *value < least || *value > most) {
    fail(fmt::format("expected a whole number from {} to {}, found {:.64}", least, most, document().text(index_)));
    return std::nullopt;
  }
  return value;
}

std::optional<std::int32_t> Field::int32(std::int32_t least, std::int32_t most) const {
  const auto value = integer(least, most);
  return value ? std::optional(static_cast<std::int32_t>(*value)) : std::nullopt;
}

Field Field::required() const {
  if (!*this || (type() == Type::string && text().empty())) {
    fail("is required");
  }
  return *this;
}

void Field::allow(std::span<const std::string_view> known) const {
  if (!is_applied()) {
    return;
  }
  for (const Field one : members()) {
    if (std::ranges::find(known, one.key()) != known.end()) {
      continue;
    }
    const std::string hint = did_you_mean(one.key(), known);
    one.fail("unknown field" + (hint.empty() ? fmt::format("; the fields here are {}", fmt::join(known, ", ")) : hint));
  }
}

void Field::understand(Names known) const {
  if (is_applied() || type() != Type::object) {
    allow(known);
    return;
  }
  // Not by members(), which would have a snapshot keep them all.
  for (Document::Index child = index_ + 1; child < document().end(index_); child = document().end(child)) {
    if (std::ranges::find(known, document().key(child)) == known.end() && document().type(child) != Type::null) {
      Field(*reading_, child).fail_as_unknown("unknown field");
    }
  }
}

std::optional<FieldError> Field::take_unknown() const {
  return reading_->error && reading_->error->is_unknown ? std::exchange(reading_->error, std::nullopt) : std::nullopt;
}

void Field::fail_as_unknown(std::string cause) const {
  if (!reading_->error) {
    reading_->error = field_error(std::move(cause));
    reading_->error->is_unknown = !is_applied();
  }
}

void Field::fail_choice(std::span<const std::string_view> names) const {
  fail_as_unknown(
      fmt::format("\"{:.64}\" is not one of {}{}", text(), fmt::join(names, ", "), did_you_mean(text(), names)));
}

void Field::fail(std::string cause) const {
  if (!reading_->error || reading_->error->is_unknown) {
    reading_->error = field_error(std::move(cause));
  }
}

void Field::refuse(std::string cause) const {
  if (is_applied()) {
    fail(std::move(cause));
  }
}

void Field::warn(std::string cause) const {
  constexpr std::size_t most_per_object = 20;
  if (reading_->warnings.size() < most_per_object) {
    reading_->warnings.push_back(field_error(std::move(cause)));
  }
}

FieldError Field::field_error(std::string cause) const {
  std::string path;
  const auto append_key = [&](std::string_view name) {
    path += fmt::format("{}{:.253}", path.empty() ? "" : ".", name);
  };
  for (Document::Index parent = reading_->root; parent != index_;) {
    Document::Index child = parent + 1;
    std::size_t position = 0;
    for (; document().end(child) <= index_; ++position) {
      child = document().end(child);
    }
    if (document().type(parent) == Type::array) {
      path += fmt::format("[{}]", position);
    } else {
      append_key(document().key(child));
    }
    parent = child;
  }
  if (!missing_.empty()) {
    append_key(missing_);
  }
  return {.line = line(), .field = std::move(path), .cause = std::move(cause)};
}

}  // namespace berth::api
