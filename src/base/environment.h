#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace berth {

/// Nothing if it is not set. Only the layers that do I/O may ask.
inline std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): berth never changes its environment.
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

}  // namespace berth
