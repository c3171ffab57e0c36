#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>
#include <vector>

/// The syntax of a subset of CEL. What the names and functions mean is up to whoever compiles the tree.
namespace berth::expr {

inline constexpr std::size_t longest_source = 4096;
inline constexpr std::size_t deepest = 32;

enum class Op : std::uint8_t {
  boolean,
  number,
  text,
  name,
  list,
  select,        ///< An object and a name.
  maybe_select,  ///< The same with .? between them.
  index,
  call,  ///< A name or a select, then the arguments.
  negate,
  logical_not,
  multiply,
  divide,
  remainder,
  add,
  subtract,
  less,
  at_most,
  equal,
  at_least,
  greater,
  unequal,
  in,
  logical_and,  ///< Two or more operands, as has the next.
  logical_or,
  conditional,
};

struct Node {
  Op op = Op::name;
  std::size_t begin = 0;  ///< In bytes of the source.
  std::size_t end = 0;
  std::size_t depth = 1;
  std::string text;   ///< Of a name, a boolean or a number, or a text without its quotes and escapes.
  double number = 0;  ///< Finite.
  std::vector<Node> operands;
};

/// Something wrong at one place in the source.
struct Flaw {
  std::size_t offset = 0;
  std::string cause;

  /// "column 7: cause", after the line if the source has several.
  [[nodiscard]] std::string locate(std::string_view source) const;
};

/// The tree is no deeper than `deepest`, so it is safe to walk by recursion.
std::expected<Node, Flaw> parse(std::string_view source, std::size_t longest = longest_source);

}  // namespace berth::expr
