#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace berth {

struct StringHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};

/// A hash map that can be searched with a string_view. Its order must reach no decision or report.
template <typename Value>
using StringMap = std::unordered_map<std::string, Value, StringHash, std::equal_to<>>;

/// The same for large tables. It is quicker, and moves its values as it grows.
template <typename Value>
using FlatStringMap = absl::flat_hash_map<std::string, Value, StringHash, std::equal_to<>>;

/// The value under `key` in any standard map, or null.
template <typename Map, typename Key>
auto* find_in(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

/// Stores a value in any standard map or, given nothing, removes one. Returns what was there.
template <typename Map>
auto exchange_entry(Map& map, const typename Map::key_type& key, std::optional<typename Map::mapped_type> value) {
  auto* entry = find_in(map, key);
  decltype(value) before = entry != nullptr ? std::optional(std::move(*entry)) : std::nullopt;
  if (value) {
    map.insert_or_assign(key, std::move(*value));
  } else {
    map.erase(key);
  }
  return before;
}

}  // namespace berth
