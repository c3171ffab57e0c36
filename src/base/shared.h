#pragma once

#include <absl/hash/hash.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <unordered_set>
#include <utility>

namespace berth {

/// An immutable value that is cheap to copy, hash and compare, which makes it a good cache key.
/// It compares by content; two copies that went through one Interner do so by address. Safe to pass between threads.
template <typename T>
class Shared {
 public:
  Shared() = default;
  explicit Shared(T value) {
    if (value != empty) {
      const std::size_t hash = absl::Hash<T>{}(value);
      box_ = std::make_shared<const Box>(Box{hash, std::move(value)});
    }
  }

  const T& operator*() const { return box_ ? box_->value : empty; }
  const T* operator->() const { return &**this; }

  /// Whether the value differs from a default-constructed one.
  explicit operator bool() const { return box_ != nullptr; }

  [[nodiscard]] std::size_t hash() const { return box_ ? box_->hash : 0; }
  [[nodiscard]] bool is_last_copy() const { return box_.use_count() == 1; }

  friend bool operator==(const Shared& a, const Shared& b) {
    return a.box_ == b.box_ || (a.hash() == b.hash() && *a == *b);
  }

  template <typename H>
  friend H AbslHashValue(H state, const Shared& shared) {
    return H::combine(std::move(state), shared.hash());
  }

 private:
  struct Box {
    std::size_t hash;
    T value;
  };

  static inline const T empty{};
  std::shared_ptr<const Box> box_;
};

/// Replaces `shared` with a copy that `edit` has changed.
template <typename T, typename Edit>
void revise(Shared<T>& shared, const Edit& edit) {
  T copy = *shared;
  edit(copy);
  shared = Shared<T>(std::move(copy));
}

/// Keeps one copy of each distinct value in use. Values that nobody else holds are released as the table grows,
/// so that its size stays within a constant factor of those alive. Belongs to one thread.
template <typename T>
class Interner {
 public:
  Shared<T> operator()(T value) {
    Shared<T> shared(std::move(value));
    if (!shared) {
      return shared;
    }
    if (values_.size() >= sweep_at_) {
      std::erase_if(values_, [](const Shared<T>& kept) { return kept.is_last_copy(); });
      sweep_at_ = std::max(first_sweep, 2 * values_.size());
    }
    return *values_.insert(std::move(shared)).first;
  }

  [[nodiscard]] std::size_t size() const { return values_.size(); }

 private:
  struct Hash {
    std::size_t operator()(const Shared<T>& shared) const noexcept { return shared.hash(); }
  };

  static constexpr std::size_t first_sweep = 256;
  std::unordered_set<Shared<T>, Hash> values_;
  std::size_t sweep_at_ = first_sweep;
};

}  // namespace berth
