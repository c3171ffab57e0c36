#pragma once

#include <absl/hash/hash.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace berth {

/// A cache of bounded size: four-way set associative, least recently used out.
/// An evicted value is handed to the next key as it is, so that its buffers are reused and a run of misses
/// allocates nothing. The caller must therefore rebuild the value whenever `hit` is false.
template <typename Key, typename Value>
class SlotCache {
 public:
  struct Found {
    Value& value;  ///< Valid until the next lookup.
    bool hit;
  };

  explicit SlotCache(std::size_t capacity) : sets_(std::max<std::size_t>(1, capacity / ways)) {}

  /// An entry hits only if it was stored under the same `version`.
  Found lookup(const Key& key, std::uint64_t version = 0) {
    slots_.resize(sets_ * ways);
    const std::size_t hash = absl::Hash<Key>{}(key);
    const std::span set = std::span(slots_).subspan((hash % sets_) * ways, ways);
    auto slot =
        std::ranges::find_if(set, [&](const Slot& s) { return s.hash == hash && s.entry && s.entry->key == key; });
    const bool hit = slot != set.end() && slot->entry->version == version;
    if (slot == set.end()) {
      slot = std::ranges::min_element(set, {}, &Slot::last_used);
      if (!slot->entry) {
        slot->entry = std::make_unique<Entry>();
      }
      slot->hash = hash;
      slot->entry->key = key;
    }
    slot->last_used = ++clock_;
    slot->entry->version = version;
    return {slot->entry->value, hit};
  }

 private:
  struct Entry {
    Key key{};
    std::uint64_t version = 0;
    Value value{};
  };

  struct Slot {
    std::size_t hash = 0;
    std::uint64_t last_used = 0;
    std::unique_ptr<Entry> entry;
  };

  static constexpr std::size_t ways = 4;
  std::size_t sets_;
  std::vector<Slot> slots_;
  std::uint64_t clock_ = 0;
};

}  // namespace berth
