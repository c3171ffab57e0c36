#pragma once

#include <cstddef>

namespace berth {

struct HealingSettings {
  bool acts = false;                ///< Otherwise it only says what it would do.
  double most_share = 0.25;         ///< Of the nodes, that may be down for it to act.
  std::size_t most_evictions = 20;  ///< In one round.
};

}  // namespace berth
