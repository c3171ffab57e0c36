#pragma once

#include <set>

#include "advice/survive/survive.h"

namespace berth {

/// What one process tells another of an outage that it has played.
struct OutageMessage {
  std::size_t position = 0;
  Outage outage;
  std::set<std::string> assumptions;  ///< Those that it has added.

  /// One line.
  [[nodiscard]] std::string to_string() const;
  static OutageMessage parse(std::string_view text);
};

}  // namespace berth
