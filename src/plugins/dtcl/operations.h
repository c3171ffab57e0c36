#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "base/text.h"
#include "plugins/dtcl/program.h"

/// What each step does to single values.
namespace berth::dtcl {

inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();

template <typename T>
bool relates(const T& a, kernels::Relation relation, const T& b) {
  switch (relation) {
    case kernels::Relation::less:
      return a < b;
    case kernels::Relation::at_most:
      return a <= b;
    case kernels::Relation::equal:
      return a == b;
    case kernels::Relation::at_least:
      return a >= b;
    default:
      return a > b;
  }
}

/// For a test of a label that the node has.
inline bool accepts(const Step& step, const std::string& value) {
  switch (step.kind) {
    case Step::Kind::one_of:
      return std::ranges::count(step.texts, value) > 0;
    case Step::Kind::starts_with:
      return value.starts_with(step.texts.front());
    case Step::Kind::ends_with:
      return value.ends_with(step.texts.front());
    case Step::Kind::contains:
      return value.contains(step.texts.front());
    case Step::Kind::text_order:
      return relates(value, step.relation, step.texts.front());
    default:
      return true;
  }
}

/// A division by zero, or an overflow, gives a missing number.
inline double calculate(Step::Kind kind, double a, double b) {
  const double sum = kind == Step::Kind::add ? a + b : a - b;
  const double product = kind == Step::Kind::multiply ? a * b : a / b;
  const double result = kind <= Step::Kind::subtract ? sum : product;
  return std::isfinite(result) ? result : missing;
}

inline double number_in(const std::string& label) { return parse_number(label).value_or(missing); }

}  // namespace berth::dtcl
