#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

/// How many letters must be added, removed or changed, whatever their case.
std::size_t edit_distance(std::string_view a, std::string_view b);
/// The one of `known` that `word` is most likely a misspelling of, if any is close.
std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> known);

/// `; did you mean "x"?`, or nothing if no name is close.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> known);

bool equal_but_for_case(std::string_view a, std::string_view b);

std::string lower_case(std::string_view text);

bool is_lower_hex(std::string_view text);

/// Whether `text` matches a shell's pattern, in which * stands for anything, slashes included.
bool matches_pattern(const std::string& pattern, const std::string& text);
bool matches_any(std::span<const std::string> patterns, const std::string& text);

/// Without the white space at its ends.
std::string_view trimmed(std::string_view text);

/// Always at least one part.
std::vector<std::string> split(std::string_view text, std::string_view separator);

/// A whole decimal number with an optional sign, as Go's ParseInt reads it.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// A finite decimal number, such as "0.75" or "1e-3".
std::optional<double> parse_number(std::string_view text);

/// "1 pod", "2 pods".
std::string counted(std::size_t count, std::string_view noun);

/// `text` with control characters replaced, so that users' text cannot drive a terminal or forge a log line.
std::string printable(std::string_view text);

}  // namespace berth
