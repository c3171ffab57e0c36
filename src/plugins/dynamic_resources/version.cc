#include "plugins/dynamic_resources/version.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace berth::plugins::devices {
namespace {

bool is_numeric(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool has_leading_zero(const std::string& text) { return is_numeric(text) && text.size() > 1 && text.front() == '0'; }

bool is_identifier(const std::string& text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '-'; });
}

/// Cuts off what follows the first `mark`, and gives it as identifiers.
std::vector<std::string> cut_suffix(std::string_view& text, char mark) {
  const std::size_t at = text.find(mark);
  const std::vector<std::string> parts =
      at == std::string_view::npos ? std::vector<std::string>() : split(text.substr(at + 1), ".");
  text = text.substr(0, at);
  return parts;
}

std::strong_ordering compare_identifiers(const std::string& one, const std::string& other) {
  const auto rank = [](const std::string& text) {
    return std::tuple(!is_numeric(text), is_numeric(text) ? text.size() : 0, std::string_view(text));
  };
  return rank(one) <=> rank(other);
}

}  // namespace

std::optional<Version> Version::parse(std::string_view text, bool is_lenient) {
  text.remove_prefix(is_lenient && text.starts_with('v') ? 1 : 0);
  const std::vector<std::string> build = cut_suffix(text, '+');
  Version version{.prerelease = cut_suffix(text, '-')};
  std::vector<std::string> numbers = split(text, ".");
  if (is_lenient && numbers.size() < 3 && build.empty() && version.prerelease.empty()) {
    numbers.resize(3, "0");
  }
  if (numbers.size() != 3 || !std::ranges::all_of(build, is_identifier) ||
      !std::ranges::all_of(version.prerelease, is_identifier) ||
      std::ranges::any_of(version.prerelease, has_leading_zero) ||
      (!is_lenient && std::ranges::any_of(numbers, has_leading_zero))) {
    return std::nullopt;
  }
  std::ranges::transform(numbers, version.numbers.begin(),
                         [](const std::string& one) { return is_numeric(one) ? parse_integer(one).value_or(-1) : -1; });
  return std::ranges::min(version.numbers) < 0 ? std::nullopt : std::optional(version);
}

std::strong_ordering Version::operator<=>(const Version& other) const {
  const auto order = std::pair(numbers, prerelease.empty()) <=> std::pair(other.numbers, other.prerelease.empty());
  return std::is_neq(order)
             ? order
             : std::lexicographical_compare_three_way(prerelease.begin(), prerelease.end(), other.prerelease.begin(),
                                                      other.prerelease.end(), compare_identifiers);
}

}  // namespace berth::plugins::devices
