// The parser's fuzz target. `make fuzz` gives it to libFuzzer, and the tests give it seeded mutations.

#include "fuzz/expression.h"

#include <cmath>
#include <string_view>

#include "base/error.h"
#include "expr/syntax.h"

namespace {

using berth::invariant;
using berth::expr::Node;

void check(const Node& node, std::size_t begin, std::size_t end, std::size_t depth) {
  invariant(depth <= berth::expr::deepest, "a tree is no deeper than the limit");
  invariant(begin <= node.begin && node.begin < node.end && node.end <= end, "a node lies within its parent");
  invariant(std::isfinite(node.number), "a number is finite");
  std::size_t from = node.begin;
  for (const Node& operand : node.operands) {
    check(operand, from, node.end, depth + 1);
    from = operand.end;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view source(reinterpret_cast<const char*>(data), size);
  if (const auto tree = berth::expr::parse(source)) {
    check(*tree, 0, size, 1);
  } else {
    invariant(tree.error().offset <= size && tree.error().locate(source).contains("column "), "a flaw has its place");
  }
  return 0;
}
