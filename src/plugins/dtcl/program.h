#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/selector.h"
#include "base/error.h"
#include "base/kernels.h"
#include "plugins/load/node_load.h"

/// DTCL, the placement language. docs/expressions.md is its manual.
namespace berth::dtcl {

// Together with the limits of the syntax, these bound what a pod can cost.
inline constexpr std::size_t most_steps = 200;
inline constexpr std::size_t most_pod_counts = 8;

/// Something that a node has one value of, or none.
struct Place {
  enum class Kind : std::uint8_t { label, region, zone, rack, node, cluster };

  Kind kind = Kind::label;
  std::string name;  ///< The label's key, or the word for any other kind.
};

/// One operation over all nodes. Its operands are earlier steps. It gives a truth or a number; a number may be missing.
struct Step {
  enum class Kind : std::uint8_t {
    // Truths.
    truth,    ///< `number` is 0 or 1, for every node.
    present,  ///< Of a place, as are the next five.
    one_of,
    starts_with,
    ends_with,
    contains,
    text_order,
    compare,
    negation,
    all,
    any,
    // Numbers.
    constant,
    label_number,
    load,
    free,
    allocatable,
    pods,
    add,
    subtract,
    multiply,
    divide,
    choice,  ///< A truth and two numbers.
  };

  Kind kind = Kind::truth;
  std::vector<std::size_t> operands;
  std::string written;   ///< For a step that reads the node.
  bool is_fixed = true;  ///< It depends on the nodes' labels alone.
  bool reads_pods = false;
  bool reads_load = false;

  double number = 0;
  kernels::Relation relation{};
  Place place;
  std::vector<std::string> texts;  ///< What a place is compared with; a resource; or the namespaces of pods.
  api::Signal signal{};
  api::Selector selector;

  [[nodiscard]] bool is_truth() const { return kind < Kind::constant; }
};

/// A part of the expression that is judged and reported by itself. Its steps are consecutive, and the last is its
/// value.
struct Clause {
  std::string written;
  std::size_t first = 0;
  std::size_t last = 0;
};

struct Program {
  std::vector<Step> steps;
  std::vector<Clause> clauses;  ///< The operands of a requirement's outermost `&&`. A preference is one.
};

enum class Purpose : std::uint8_t { require, prefer };

/// The error begins with the annotation and the column.
Result<Program> compile(std::string_view source, Purpose purpose);

}  // namespace berth::dtcl
