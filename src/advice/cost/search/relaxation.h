#pragma once

#include "advice/cost/search/problem.h"

namespace berth::cost {

/// What a linear program says of a Problem, once nodes may be bought in fractions and pods be cut.
struct Relaxation {
  double bound = 0;                ///< No fleet that holds the pods costs less.
  std::vector<double> pod_values;  ///< By class: what one more pod would cost.
  /// By node class: how much of its cost it earns when it is full, up to 1. The program buys only those that earn all.
  std::vector<double> efficiency;
};

/// With `is_for_search`, it goes by what the search is held to. Otherwise only by what is certain.
Relaxation relax(const Problem& problem, bool is_for_search);

}  // namespace berth::cost
