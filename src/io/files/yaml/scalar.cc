#include "io/files/yaml/scalar.h"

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
  if (!std::string_view("+-.0123456789").contains(text[0])) {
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

std::optional<TypedScalar> resolve_plain_scalar(std::string_view text) {
  constexpr std::size_t longest_word = 5;
  if (text.empty() || (text.size() <= longest_word && std::string_view("~nNyYtToOfF").contains(text[0]))) {
    if (std::ranges::count(nulls, text) > 0) {
      return TypedScalar{.type = Type::null};
    }
    if (const bool is_true = std::ranges::count(truths, text) > 0;
        is_true || std::ranges::count(falsehoods, text) > 0) {
      return TypedScalar{.type = Type::boolean, .text = is_true ? "true" : "false"};
    }
    return std::nullopt;
  }
  std::optional<std::string> spelling = number(text);
  return spelling ? std::optional(TypedScalar{.type = Type::number, .text = std::move(*spelling)}) : std::nullopt;
}

}  // namespace berth
