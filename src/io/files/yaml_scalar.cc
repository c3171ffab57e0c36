#include "io/files/yaml_scalar.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>

namespace berth {
namespace {

using Type = api::Document::Type;

constexpr auto nulls = std::to_array<std::string_view>({"", "~", "null", "Null", "NULL"});
constexpr auto truths =
    std::to_array<std::string_view>({"y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"});
constexpr auto falsehoods =
    std::to_array<std::string_view>({"n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"});

std::optional<std::uint64_t> unsigned_integer(std::string_view digits) {
  int base = digits.starts_with('0') ? 8 : 10;
  if (digits.size() > 2 && digits[0] == '0') {
    constexpr std::string_view prefixes = "xXoObB";
    if (const std::size_t prefix = prefixes.find(digits[1]); prefix != std::string_view::npos) {
      base = std::array{16, 8, 2}.at(prefix / 2);
      digits.remove_prefix(2);
    }
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  return error == std::errc{} && end == digits.end() ? std::optional(value) : std::nullopt;
}

bool is_unsigned_float(std::string_view digits) {
  double value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  return error == std::errc{} && end == digits.end() && digits.find_first_of(".0123456789") == 0;
}

std::optional<std::string> number(std::string_view text) {
  if (text.find_first_of("+-.0123456789") != 0) {
    return std::nullopt;
  }
  std::string digits(text.substr(text[0] == '+' || text[0] == '-' ? 1 : 0));
  std::erase(digits, '_');
  const std::string sign = text[0] == '-' ? "-" : "";
  if (const auto value = unsigned_integer(digits)) {
    return sign + std::to_string(*value);
  }
  return is_unsigned_float(digits) ? std::optional(sign + digits) : std::nullopt;
}

}  // namespace

PlainScalar resolve_plain_scalar(std::string_view text) {
  const auto among = [&](const auto& words) {
    return text.size() <= 5 && std::ranges::find(words, text) != words.end();
  };
  if (among(nulls)) {
    return {.type = Type::null};
  }
  if (among(truths) || among(falsehoods)) {
    return {.type = Type::boolean, .text = among(truths) ? "true" : "false"};
  }
  if (auto spelling = number(text)) {
    return {.type = Type::number, .text = std::move(*spelling)};
  }
  return {.type = Type::string, .text = std::string(text)};
}

}  // namespace berth
