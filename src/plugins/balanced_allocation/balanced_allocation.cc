#include <algorithm>

#include "plugins/balanced_allocation/balance_kernel.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

class BalancedAllocation final : public AllocationScorer {
 public:
  explicit BalancedAllocation(std::vector<WeightedResource> resources)
      : AllocationScorer(std::move(resources), Basis::actual) {}

 private:
  void refresh(std::span<const Allocation> allocations, const ResourceTable& /*table*/, kernels::Blocks blocks,
               std::span<std::uint8_t> scores) override {
    kernels::score_balance(allocations, blocks, scores);
  }
};

std::unique_ptr<Plugin> make_balanced_allocation(const api::Field& args, const Handle& /*handle*/) {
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
  return std::make_unique<BalancedAllocation>(std::move(resources));
}

}  // namespace

/// NodeResourcesBalancedAllocation: prefers nodes whose resources would be used in equal shares.
Registration balanced_allocation_plugin() {
  using enum Point;
  return {.name = "NodeResourcesBalancedAllocation", .points = {pre_score, score}, .make = make_balanced_allocation};
}

}  // namespace berth::plugins
