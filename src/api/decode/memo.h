#pragma once

#include <string>
#include <vector>

#include "api/decode/field.h"
#include "base/string_map.h"

namespace berth::api {

/// Names all that a decoder's result can depend on: the outline of a value, and the texts in it that the decoder has
/// ever looked at in a value of that outline. So replicas have one key, whatever else differs between them.
class MemoKeys {
 public:
  /// Whether the value may have a key: it is not too large, nothing is wrong so far, and no one else is watching.
  [[nodiscard]] static bool suits(const Field& root);
  [[nodiscard]] static bool is_flawless(const Field& root);

  /// Valid until the next call.
  std::string_view key_of(const Field& root);
  /// Notes what is looked at from now on. Call key_of() first.
  void watch(const Field& root);
  /// Ends that, and gives the key by what has been learnt.
  std::string_view learn(const Field& root);

  /// Of the keys and outlines that have been learnt.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  struct Outline {
    std::uint64_t serial = 0;              ///< Changes with the next.
    std::vector<Document::Index> watched;  ///< Scalars, by their distance from the root.
  };

  std::string_view spell_key(const Field& root);

  FlatStringMap<Outline> outlines_;
  Outline* outline_ = nullptr;
  std::uint64_t serials_ = 0;
  std::size_t bytes_ = 0;
  std::string buffer_;
  std::vector<bool> visited_;
};

/// Remembers what one decoder has made of values, so that the replicas of a pod are decoded once. Its size is bounded.
template <typename T>
class Memo {
 public:
  /// `decode` must be the same function in every call. It may read only `root`, and only through Fields.
  template <typename Decode>
  T operator()(const Field& root, const Decode& decode) {
    constexpr std::size_t most_results = 8192;
    constexpr std::size_t most_bytes = std::size_t{8} << 20U;
    if (!MemoKeys::suits(root)) {
      return decode(root);
    }
    if (results_.size() >= most_results || keys_.bytes() >= most_bytes) {
      *this = {};
    }
    if (const T* known = find_in(results_, keys_.key_of(root))) {
      return *known;
    }
    keys_.watch(root);
    T made = decode(root);
    if (const std::string_view key = keys_.learn(root); MemoKeys::is_flawless(root)) {
      results_.emplace(key, made);
    }
    return made;
  }

 private:
  MemoKeys keys_;
  FlatStringMap<T> results_;
};

}  // namespace berth::api
