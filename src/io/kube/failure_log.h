#pragma once

#include <spdlog/spdlog.h>

#include "base/error.h"

namespace berth {

/// Logs a failure once, however long it lasts.
class FailureLog {
 public:
  template <typename T>
  bool is_fine(const Result<T>& outcome) {
    const std::string now = outcome ? "" : outcome.error().message;
    if (std::exchange(last_, now) != now && !outcome) {
      spdlog::warn("{}", now);
    }
    return outcome.has_value();
  }

 private:
  std::string last_;
};

}  // namespace berth
