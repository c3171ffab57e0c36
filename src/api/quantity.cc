#include "api/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "base/text.h"

namespace berth::api {
namespace {

constexpr Wide most_millis = Wide{std::numeric_limits<std::int64_t>::max()} * 1000;
constexpr std::string_view decimal_digits = "0123456789";
constexpr std::array<std::string_view, 7> binary_suffixes{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
constexpr std::array<std::string_view, 10> decimal_suffixes{"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
constexpr std::size_t unit_position = 3;

/// 2^twos * 10^tens.
struct Multiplier {
  std::int64_t twos = 0;
  std::int64_t tens = 0;
};

std::optional<Multiplier> multiplier_of(std::string_view suffix) {
  if (const auto* found = std::ranges::find(decimal_suffixes, suffix); found != decimal_suffixes.end()) {
    return Multiplier{.tens = 3 * (found - &decimal_suffixes[unit_position])};
  }
  if (const auto* found = std::ranges::find(binary_suffixes, suffix); found != binary_suffixes.end()) {
    return Multiplier{.twos = 10 * (found - binary_suffixes.begin())};
  }
  const auto exponent =
      suffix.starts_with('e') || suffix.starts_with('E') ? parse_integer(suffix.substr(1)) : std::nullopt;
  if (!exponent) {
    return std::nullopt;
  }
  constexpr std::int64_t beyond_any_amount = std::numeric_limits<std::int32_t>::max();
  return Multiplier{.tens = std::clamp(*exponent, -beyond_any_amount, beyond_any_amount)};
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of(decimal_digits));
  text.remove_prefix(digits.size());
  return digits;
}

/// `digits` times the multiplier, rounded up. Long multiplication keeps it exact for any number of digits.
Wide scale_up(std::string digits, Multiplier by) {
  Wide carry = 0;
  for (std::size_t i = digits.size(); by.twos > 0 && i-- > 0;) {
    carry += Wide{digits[i] - '0'} << by.twos;
    digits[i] = static_cast<char>('0' + (carry % 10));
    carry /= 10;
  }
  const auto length = static_cast<std::int64_t>(digits.size());
  if (length + by.tens < 0) {  // The carry has fractional digits too.
    digits.insert(0, fmt::to_string(carry));
    carry = 0;
  }
  const std::int64_t whole_digits = std::max<std::int64_t>(0, static_cast<std::int64_t>(digits.size()) + by.tens);
  Wide value = carry;
  for (std::size_t i = 0; std::cmp_less(i, whole_digits) && value < most_millis; ++i) {
    if (i >= digits.size() && value == 0) {
      break;
    }
    value = (value * 10) + (i < digits.size() ? digits[i] - '0' : 0);
  }
  const bool has_fraction = digits.find_first_not_of('0', static_cast<std::size_t>(whole_digits)) != std::string::npos;
  return std::min(value + (has_fraction ? 1 : 0), most_millis);
}

}  // namespace

Result<Quantity> Quantity::parse(std::string_view text) {
  std::string_view rest = text;
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) {
    rest.remove_prefix(1);
  }
  std::string digits(take_digits(rest));
  std::string_view fraction;
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    fraction = take_digits(rest);
    digits += fraction;
  }
  auto multiplier = multiplier_of(rest);
  if (digits.empty() || !multiplier) {
    return fail("\"{:.64}\" is not a quantity: write a number with an optional suffix, as in 2, 0.5, 500m, 128Mi or 1G",
                text);
  }
  multiplier->tens += 3 - static_cast<std::int64_t>(fraction.size());
  const Wide millis = scale_up(std::move(digits), *multiplier);
  if (negative && millis != 0) {
    return fail("\"{:.64}\" is negative", text);
  }
  return Quantity(millis);
}

std::string Quantity::to_string(bool binary) const {
  if (millis_ % 1000 != 0) {
    return fmt::format("{}m", millis_);
  }
  const auto shorten = [&](int base, std::span<const std::string_view> suffixes) {
    Wide value = millis_ / 1000;
    std::size_t step = 0;
    for (; value != 0 && value % base == 0 && step + 1 < suffixes.size(); ++step) {
      value /= base;
    }
    return fmt::format("{}{}", value, suffixes[step]);
  };
  if (!binary) {
    return fmt::to_string(millis_ / 1000);
  }
  const std::string in_twos = shorten(1024, binary_suffixes);
  const std::string in_tens = shorten(1000, std::span(decimal_suffixes).subspan(unit_position));
  return in_twos.size() <= in_tens.size() + 1 ? in_twos : in_tens;
}

}  // namespace berth::api
