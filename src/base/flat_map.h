#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth {

/// A small map from names to values in one sorted allocation: labels, and lists of resources.
template <typename Value>
class FlatMap {
 public:
  using Entry = std::pair<std::string, Value>;

  FlatMap() = default;
  FlatMap(std::initializer_list<Entry> entries) : FlatMap(std::vector<Entry>(entries)) {}

  /// Of several entries with one key, the last stands.
  explicit FlatMap(std::vector<Entry> entries) : entries_(std::move(entries)) {
    if (!std::ranges::is_sorted(entries_, {}, &Entry::first)) {
      std::ranges::stable_sort(entries_, {}, &Entry::first);
    }
    const auto same_key = [](const Entry& a, const Entry& b) { return a.first == b.first; };
    entries_.erase(entries_.begin(), std::unique(entries_.rbegin(), entries_.rend(), same_key).base());
  }

  [[nodiscard]] const Value* find(std::string_view key) const {
    const auto found = position(key);
    return found != entries_.end() && found->first == key ? &found->second : nullptr;
  }

  [[nodiscard]] Value value_or(std::string_view key, const Value& otherwise) const {
    const Value* found = find(key);
    return found != nullptr ? *found : otherwise;
  }

  [[nodiscard]] bool contains(std::string_view key) const { return find(key) != nullptr; }

  Value& operator[](std::string_view key) {
    auto found = entries_.begin() + (position(key) - entries_.cbegin());
    if (found == entries_.end() || found->first != key) {
      found = entries_.emplace(found, key, Value{});
    }
    return found->second;
  }

  void erase(std::string_view key) {
    std::erase_if(entries_, [&](const Entry& entry) { return entry.first == key; });
  }

  /// Takes the entries of `defaults` whose keys are missing here.
  void fill_from(const FlatMap& defaults) {
    for (const auto& [key, value] : defaults) {
      if (!contains(key)) {
        (*this)[key] = value;
      }
    }
  }

  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  bool operator==(const FlatMap&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const FlatMap& map) {
    return H::combine(std::move(state), map.entries_);
  }

 private:
  [[nodiscard]] auto position(std::string_view key) const {
    return std::lower_bound(entries_.begin(), entries_.end(), key,
                            [](const Entry& entry, std::string_view wanted) { return entry.first < wanted; });
  }

  std::vector<Entry> entries_;
};

}  // namespace berth
