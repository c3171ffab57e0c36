#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>
#include <vector>

namespace berth {
namespace {

bool same_letter(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

}  // namespace

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (same_letter(letter, b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> known) {
  std::optional<std::string_view> best;
  std::size_t limit = std::max<std::size_t>(2, word.size() / 3) + 1;
  for (const std::string_view candidate : known) {
    if (word.size() >= candidate.size() + limit) {
      continue;
    }
    if (const std::size_t distance = edit_distance(word, candidate); distance < std::min(limit, candidate.size())) {
      best = candidate;
      limit = distance;
    }
  }
  if (best || word.size() < 4) {
    return best;
  }
  const auto completed = std::ranges::find_if(known, [&](std::string_view name) { return name.contains(word); });
  return completed == known.end() ? best : *completed;
}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> known) {
  const auto name = nearest(word, known);
  return name ? fmt::format("; did you mean \"{}\"?", *name) : "";
}

bool equal_but_for_case(std::string_view a, std::string_view b) { return std::ranges::equal(a, b, same_letter); }

std::string lower_case(std::string_view text) { return absl::AsciiStrToLower({text.data(), text.size()}); }

bool is_lower_hex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool matches_pattern(const std::string& pattern, const std::string& text) {
  return !pattern.contains('\0') && !text.contains('\0') && fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool matches_any(std::span<const std::string> patterns, const std::string& text) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches_pattern(pattern, text); });
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string> split(std::string_view text, std::string_view separator) {
  // Abseil gives no parts at all for a view of null.
  return absl::StrSplit(absl::string_view(text.empty() ? "" : text.data(), text.size()), std::string(separator));
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

std::optional<double> parse_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string printable(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(safe, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, '?');
  return safe;
}

}  // namespace berth
