#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>

#include "api/objects.h"
#include "base/string_map.h"

namespace berth {

/// The latest sample of each node from each source, and the time by which their age is judged.
/// They are kept by name, since a sample can come before its node.
class LoadTable {
 public:
  struct Reading {
    double share;
    api::Time taken;
  };

  /// What the owner last said or, until it does, the time of the newest sample.
  [[nodiscard]] api::Time now() const { return clock_.value_or(newest_.value_or(api::last_time)); }
  [[nodiscard]] bool has_sample(const api::Node& node) const { return node.load || samples_.contains(node.meta.name); }
  /// From the best source that has this signal and is no further than `max_age` from now.
  [[nodiscard]] std::optional<Reading> read(const api::Node& node, api::Signal signal,
                                            std::chrono::seconds max_age) const;

  void set_time(api::Time now) { clock_ = now; }
  void note_sample(const api::LoadSample& sample);
  /// Stores or, given nothing, removes a sample, and returns what was there.
  std::optional<api::LoadSample> exchange(const std::string& node, api::LoadSource source,
                                          std::optional<api::LoadSample> sample);

 private:
  using BySource = std::array<std::optional<api::LoadSample>, 3>;

  StringMap<BySource> samples_;
  std::optional<api::Time> clock_;
  std::optional<api::Time> newest_;
};

/// How much CPU or memory a utilisation is a share of: the node's capacity, or else what is allocatable.
std::int64_t size_of(const api::Node& node, api::Signal utilization);

}  // namespace berth
