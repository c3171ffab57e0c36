#pragma once

#include <array>
#include <memory>
#include <vector>

namespace berth {

/// Grows without moving its values, as std::deque does. That has a block for each large value, and is slow to go
/// through.
template <typename T>
class StableVector {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  const T& operator[](std::size_t position) const { return (*blocks_[position / block])[position % block]; }
  T& operator[](std::size_t position) { return (*blocks_[position / block])[position % block]; }

  /// Appends a value that is default-constructed.
  void grow() {
    if (size_++ % block == 0) {
      blocks_.push_back(std::make_unique<std::array<T, block>>());
    }
  }

 private:
  static constexpr std::size_t block = 128;
  std::vector<std::unique_ptr<std::array<T, block>>> blocks_;
  std::size_t size_ = 0;
};

}  // namespace berth
