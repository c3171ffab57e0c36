#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "api/decode/field.h"
#include "base/slot_cache.h"
#include "framework/plugin.h"

namespace berth {

/// One resource as a score sees it: what each node has, what is taken, and what the pod would add.
struct Allocation {
  const ResourceColumns* columns;
  std::int64_t added;
  std::int64_t weight;
};

/// The same, laid out for a kernel that estimates percentages of use.
struct Estimate {
  const float* percent_used;
  const float* percent_per_unit;
  float added;
  float weight;

  explicit Estimate(const Allocation& allocation)
      : percent_used(allocation.columns->percent_used.data()),
        percent_per_unit(allocation.columns->percent_per_unit.data()),
        added(static_cast<float>(allocation.added)),
        weight(static_cast<float>(allocation.weight)) {}
};

struct WeightedResource {
  std::string name;
  std::int64_t weight = 1;
};

/// A plugin's `resources` argument. It defaults to CPU and memory, in equal parts.
std::vector<WeightedResource> decode_weighted_resources(const api::Field& field);

/// The score at each whole percentage of use.
using UtilizationCurve = std::array<double, 101>;

/// A plugin's `shape` argument: straight lines between its points, whose scores run from 0 to 10, and level beyond
/// them.
UtilizationCurve decode_curve(const api::Field& shape);

/// A scorer that depends only on each node's allocations. Its column is kept for each vector of requests, and
/// refreshed only for the nodes that changed since that vector was last seen.
class AllocationScorer : public ScorePlugin {
 public:
  enum class Basis : std::uint8_t {
    padded,  ///< Containers that ask for no CPU or memory count for a nominal amount.
    actual,  ///< They do not.
  };

  AllocationScorer(std::vector<WeightedResource> resources, Basis basis)
      : resources_(std::move(resources)), basis_(basis) {}

  Scores score(const CycleState& cycle, const NodeSet& feasible) final;

 protected:
  /// Whether a pod that asks for none of the resources goes unscored.
  [[nodiscard]] virtual bool skips_best_effort() const { return false; }
  /// Sets the scores of the nodes in `blocks`.
  virtual void refresh(std::span<const Allocation> allocations, const ResourceTable& table, kernels::Blocks blocks,
                       std::span<std::uint8_t> scores) = 0;

 private:
  struct Column {
    std::uint64_t seen = 0;
    Edition edition{};
    std::vector<std::uint8_t> scores;
  };

  std::vector<WeightedResource> resources_;
  Basis basis_;
  std::vector<std::int64_t> amounts_;
  std::vector<Allocation> allocations_;
  std::vector<std::uint8_t> scratch_;
  SlotCache<std::vector<std::int64_t>, Column> cache_{1024};
};

}  // namespace berth
