#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "api/objects.h"
#include "base/string_map.h"
#include "cluster/tenants.h"

namespace berth {

/// Each PodGroup, and the pods that name it, by "namespace/name". Either may come first.
class PodGroups {
 public:
  struct Entry {
    std::optional<api::PodGroup> group;
    std::set<PodId> waiting;
    std::set<PodId> placed;  ///< And not terminating.

    /// How many more pods are placed than the group needs; below zero while it is short. Requires a group.
    [[nodiscard]] std::int64_t spare() const { return std::ssize(placed) - group.value().min_members; }
  };

  [[nodiscard]] const Entry* find(const std::string& key) const { return find_in(entries_, key); }

  /// Enters a pod or, with a `sign` of -1, takes it out.
  void book(const std::string& key, PodId pod, Standing standing, int sign) {
    const auto position = entries_.try_emplace(key).first;
    Entry& entry = position->second;
    if (sign < 0) {
      (standing == Standing::placed ? entry.placed : entry.waiting).erase(pod);
    } else if (standing == Standing::placed) {
      entry.placed.insert(pod);
    } else if (standing == Standing::waiting || standing == Standing::nominated) {
      entry.waiting.insert(pod);
    }
    drop_if_empty(position);
  }

  /// Stores or, given nothing, removes a group, and returns what was there.
  std::optional<api::PodGroup> exchange(const std::string& key, std::optional<api::PodGroup> group) {
    const auto position = entries_.try_emplace(key).first;
    auto before = std::exchange(position->second.group, std::move(group));
    drop_if_empty(position);
    return before;
  }

 private:
  void drop_if_empty(StringMap<Entry>::iterator position) {
    if (const Entry& entry = position->second; !entry.group && entry.waiting.empty() && entry.placed.empty()) {
      entries_.erase(position);
    }
  }

  StringMap<Entry> entries_;
};

}  // namespace berth
