#include "plugins/node_resources_fit/node_resources_fit.h"

#include <algorithm>

#include "api/decode/values.h"
#include "plugins/node_resources_fit/fit_filter.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

class NodeResourcesFit final : public FitFilter, public AllocationScorer {
 public:
  NodeResourcesFit(Ignored ignored, const Strategy& strategy, std::vector<WeightedResource> resources)
      : FitFilter(std::move(ignored)), AllocationScorer(std::move(resources), Basis::padded), strategy_(strategy) {}

  [[nodiscard]] ScoringStrategy scoring_strategy() const override {
    const bool packs =
        strategy_.type == Strategy::Type::most_allocated || strategy_.curve.back() > strategy_.curve.front();
    return packs ? ScoringStrategy::packs : ScoringStrategy::none;
  }

 private:
  void refresh(std::span<const Allocation> allocations, const ResourceTable& table, kernels::Blocks blocks,
               std::span<std::uint8_t> scores) override {
    kernels::score_allocations(strategy_, allocations, blocks, scores);
    for (const NodeId node : table.oversized()) {
      scores[index(node)] = strategy_.score(allocations, node);
    }
  }

  Strategy strategy_;
};

std::unique_ptr<Plugin> make(const api::Field& args, const Handle& handle, const Strategy& strategy,
                             const api::Field& resources) {
  args.allow({"apiVersion", "kind", "ignoredResources", "ignoredResourceGroups", "scoringStrategy"});
  FitFilter::Ignored ignored{.resources = args["ignoredResources"].list(api::decode_label_key),
                             .groups = args["ignoredResourceGroups"].list(api::decode_label_key)};
  if (std::ranges::any_of(ignored.groups, [](const std::string& group) { return group.contains('/'); })) {
    args["ignoredResourceGroups"].fail("a group is the part before the slash, as in nvidia.com");
  }
  // As in kube-scheduler, the resources that extenders account for replace those in the arguments.
  if (!handle.extender_resources.empty()) {
    ignored.resources.assign(handle.extender_resources.begin(), handle.extender_resources.end());
  }
  return std::make_unique<NodeResourcesFit>(std::move(ignored), strategy, decode_weighted_resources(resources));
}

std::unique_ptr<Plugin> make_node_resources_fit(const api::Field& args, const Handle& handle) {
  using enum Strategy::Type;
  const api::Field scoring = args["scoringStrategy"];
  scoring.allow({"type", "resources", "requestedToCapacityRatio"});
  scoring["requestedToCapacityRatio"].allow({"shape"});
  const api::Field type = scoring ? scoring["type"].required() : scoring["type"];
  Strategy strategy{.type = type.choice<Strategy::Type>({{"LeastAllocated", least_allocated},
                                                         {"MostAllocated", most_allocated},
                                                         {"RequestedToCapacityRatio", requested_to_capacity_ratio}})
                                .value_or(least_allocated)};
  if (strategy.type == requested_to_capacity_ratio) {
    strategy.curve = decode_curve(scoring["requestedToCapacityRatio"]["shape"]);
  } else if (scoring["requestedToCapacityRatio"] && handle.features.has(api::Feature::strict_scoring_strategy)) {
    scoring["requestedToCapacityRatio"].object_to("goes only with the type RequestedToCapacityRatio; remove it");
  }
  return make(args, handle, strategy, scoring["resources"]);
}

}  // namespace

std::unique_ptr<Plugin> make_node_resources_fit_with(const api::Field& args, const Handle& handle, Strategy::Type type,
                                                     const api::Field& resources) {
  return make(args, handle, {.type = type}, resources);
}

/// Refuses nodes that lack room for the pod's requests, and scores the others by how full they would be.
Registration node_resources_fit_plugin() {
  using enum Point;
  return {.name = "NodeResourcesFit",
          .points = {pre_filter, filter, pre_score, score},
          .make = make_node_resources_fit,
          .code = ReasonCode::insufficient_resource};
}

}  // namespace berth::plugins
