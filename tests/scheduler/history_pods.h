#pragma once

#include <cstddef>
#include <cstdint>

#include "support/random_objects_storage.h"
#include "support/reference.h"

namespace berth::test {

/// How much is running when a history starts.
enum class Occupancy : std::uint8_t { empty, one_pod_a_node, full };

struct HistoryOptions {
  std::uint64_t seed = 0;
  std::size_t nodes = 0;
  Occupancy occupancy = Occupancy::empty;
  bool has_volumes = false;
};

/// The pods of a history, made to suit the size of its cluster and how full that is. None names a node.
class HistoryPods {
 public:
  /// The last three must outlive it.
  HistoryPods(const HistoryOptions& options, RandomObjects& random, RandomStorage& storage, const Model& model)
      : options_(options), random_(random), storage_(storage), model_(model) {}

  /// For the scheduler to place.
  api::Pod incoming();
  /// For someone else to bind or nominate.
  api::Pod foreign();
  /// The same, with a request for one CPU or more, and at most `most_millis`.
  api::Pod filler(std::int64_t most_millis);

 private:
  api::Pod new_pod();
  api::PodVolumes contested_volumes();

  HistoryOptions options_;
  RandomObjects& random_;
  RandomStorage& storage_;
  const Model& model_;
  std::size_t made_ = 0;
};

}  // namespace berth::test
