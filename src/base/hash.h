#pragma once

#include <absl/hash/hash.h>

#include <optional>
#include <utility>

namespace berth {

/// Lets an AbslHashValue take a std::optional of our own types, which Debian's build of Abseil does not know.
template <typename T>
struct HashableOptional {
  const std::optional<T>& value;

  template <typename H>
  friend H AbslHashValue(H state, const HashableOptional& self) {
    return self.value ? H::combine(std::move(state), *self.value, true) : H::combine(std::move(state), false);
  }
};

template <typename T>
HashableOptional<T> hashable(const std::optional<T>& value) {
  return {value};
}

}  // namespace berth
