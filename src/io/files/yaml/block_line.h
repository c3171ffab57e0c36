#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

/// The lexing of one line of YAML in block style. Whatever is in doubt is left to libyaml.
namespace berth::yaml {

/// Printable ASCII on one line, without escapes.
struct SimpleScalar {
  std::string_view text;
  bool is_plain = true;
};

struct BlockLine {
  enum class Value : std::uint8_t { none, scalar, empty_mapping, empty_sequence, other };

  std::string_view lead;  ///< The indentation, with any dashes that open items.
  std::optional<SimpleScalar> key;
  Value value = Value::other;
  SimpleScalar scalar;

  [[nodiscard]] std::size_t indentation() const { return std::min(lead.find('-'), lead.size()); }
};

/// `line` comes without its line break.
BlockLine lex_line(std::string_view line);

[[nodiscard]] inline bool is_printable(char byte) { return byte >= ' ' && byte <= '~'; }

}  // namespace berth::yaml
