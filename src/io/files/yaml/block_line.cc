#include "io/files/yaml/block_line.h"

#include <algorithm>
#include <array>

namespace berth::yaml {
namespace {

using ByteSet = std::array<bool, 256>;

constexpr ByteSet printable_but(std::string_view left_out) {
  ByteSet set{};
  for (char byte = ' '; byte <= '~'; ++byte) {
    set.at(static_cast<unsigned char>(byte)) = !left_out.contains(byte);
  }
  return set;
}

constexpr ByteSet opens_plain = printable_but("?:,[]{}#&*!|>'\"%@`");
constexpr ByteSet continues_plain = printable_but(":#");
constexpr ByteSet continues_quoted = printable_but("\\'\"");

std::size_t end_of_run(std::string_view text, std::size_t from, const ByteSet& set) {
  while (from < text.size() && set[static_cast<unsigned char>(text[from])]) {
    ++from;
  }
  return from;
}

void skip_spaces(std::string_view& text) {
  while (text.starts_with(' ')) {
    text.remove_prefix(1);
  }
}

/// A dash or a colon means something only before a space or the end of the line.
bool starts_with_indicator(std::string_view text, char indicator) {
  return text.starts_with(indicator) && (text.size() == 1 || text[1] == ' ');
}

std::optional<SimpleScalar> take_quoted(std::string_view& text) {
  const std::size_t end = end_of_run(text, 1, continues_quoted);
  if (end == text.size() || text[end] != text[0]) {
    return std::nullopt;
  }
  const SimpleScalar scalar{.text = text.substr(1, end - 1), .is_plain = false};
  text.remove_prefix(end + 1);
  return scalar;
}

std::optional<SimpleScalar> take_plain(std::string_view& text) {
  if (!opens_plain[static_cast<unsigned char>(text[0])] || starts_with_indicator(text, '-')) {
    return std::nullopt;
  }
  const auto is_part_of_it = [&](std::size_t at) {
    return text[at] == '#' ? text[at - 1] != ' ' : text[at] == ':' && !starts_with_indicator(text.substr(at), ':');
  };
  std::size_t end = end_of_run(text, 0, continues_plain);
  while (end < text.size() && is_part_of_it(end)) {
    end = end_of_run(text, end + 1, continues_plain);
  }
  const SimpleScalar scalar{.text = text.substr(0, text.find_last_not_of(' ', end - 1) + 1)};
  text.remove_prefix(end);
  return scalar;
}

/// Removes the scalar from the start of `text`, which is not empty, with the spaces after it.
std::optional<SimpleScalar> take_scalar(std::string_view& text) {
  const std::optional<SimpleScalar> scalar = text[0] == '"' || text[0] == '\'' ? take_quoted(text) : take_plain(text);
  skip_spaces(text);
  return scalar;
}

}  // namespace

BlockLine lex_line(std::string_view line) {
  constexpr std::size_t longest_key = 1000;  // YAML allows a little more.
  std::string_view rest = line;
  for (skip_spaces(rest); starts_with_indicator(rest, '-'); skip_spaces(rest)) {
    rest.remove_prefix(1);
  }
  BlockLine lexed{.lead = line.substr(0, line.size() - rest.size())};
  if (rest.empty() || line.starts_with("---") || line.starts_with("...")) {
    return lexed;
  }
  std::string_view after = rest;
  std::optional<SimpleScalar> scalar = take_scalar(after);
  if (scalar && starts_with_indicator(after, ':') && rest.size() - after.size() <= longest_key) {
    lexed.key = scalar;
    rest = after.substr(1);
    skip_spaces(rest);
    after = rest;
    scalar = rest.empty() ? std::nullopt : take_scalar(after);
  }
  if (scalar && after.empty()) {
    lexed.value = BlockLine::Value::scalar;
    lexed.scalar = *scalar;
  } else if (rest.empty()) {
    lexed.value = BlockLine::Value::none;
  } else if (rest == "{}" || rest == "[]") {
    lexed.value = rest == "{}" ? BlockLine::Value::empty_mapping : BlockLine::Value::empty_sequence;
  }
  return lexed;
}

}  // namespace berth::yaml
