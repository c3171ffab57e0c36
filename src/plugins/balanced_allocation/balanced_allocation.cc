#include <algorithm>

#include "plugins/balanced_allocation/balance_kernel.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

class BalancedAllocation final : public AllocationScorer {
 public:
  BalancedAllocation(std::vector<WeightedResource> resources, const api::Features& features)
      : AllocationScorer(std::move(resources), Basis::actual), features_(features) {}

 private:
  [[nodiscard]] bool skips_best_effort() const override {
    return features_.has(api::Feature::balance_skips_best_effort);
  }

  void refresh(std::span<const Allocation> allocations, const ResourceTable& /*table*/, kernels::Blocks blocks,
               std::span<std::uint8_t> scores) override {
    kernels::score_balance(allocations, blocks, scores);
    if (!features_.has(api::Feature::balance_scores_change)) {
      return;
    }
    without_pod_.assign(allocations.begin(), allocations.end());
    std::ranges::for_each(without_pod_, [](Allocation& one) { one.added = 0; });
    before_.resize(scores.size());
    kernels::score_balance(without_pod_, blocks, before_);
    constexpr int middle = 50;
    for (const std::size_t block : blocks) {
      for (std::size_t node = block * kernels::block_size; node < (block + 1) * kernels::block_size; ++node) {
        scores[node] = static_cast<std::uint8_t>(middle + ((middle + scores[node] - before_[node]) / 2));
      }
    }
  }

  api::Features features_;
  std::vector<Allocation> without_pod_;
  std::vector<std::uint8_t> before_;
};

std::unique_ptr<Plugin> make_balanced_allocation(const api::Field& args, const Handle& handle) {
  args.allow({"apiVersion", "kind", "resources"});
  std::vector<WeightedResource> resources = decode_weighted_resources(args["resources"]);
  for (const api::Field item : args["resources"].items()) {
    if (item["weight"].int32().value_or(1) > 1) {
      item["weight"].fail("must be 1: balance has no weights");
    }
    if (std::ranges::count(resources, item["name"].text(), &WeightedResource::name) > 1) {
      item["name"].fail("is listed twice");
    }
  }
  return std::make_unique<BalancedAllocation>(std::move(resources), handle.features);
}

}  // namespace

/// NodeResourcesBalancedAllocation: prefers nodes whose resources would be used in equal shares.
Registration balanced_allocation_plugin() {
  using enum Point;
  return {.name = "NodeResourcesBalancedAllocation", .points = {pre_score, score}, .make = make_balanced_allocation};
}

}  // namespace berth::plugins
