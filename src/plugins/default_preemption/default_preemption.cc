#include <algorithm>

#include "plugins/default_preemption/preemptor.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

class DefaultPreemption final : public Preemptor {
 public:
  using Preemptor::Preemptor;

  [[nodiscard]] bool may_find_victims(const ClusterState& cluster, const PodRecord& pod, NodeId node) const override {
    return cluster.lowest_priorities()[index(node)] < pod.shape->priority;
  }

 protected:
  void add_candidates(const CycleState& cycle, NodeId node, PodInfos& candidates) const override {
    const std::span<const PodInfo> all = cycle.cluster.pod_infos(node);
    const auto is_safe = [&](const PodInfo& pod_info) { return pod_info.priority >= cycle.shape.priority; };
    for (const PodInfo& lesser : std::span(std::ranges::partition_point(all, is_safe), all.end())) {
      candidates.push_back(&lesser);
    }
  }

  [[nodiscard]] NodeSet without_candidates(const CycleState& cycle) const override {
    NodeSet nodes(cycle.cluster.nodes().capacity());
    kernels::select_at_least(cycle.cluster.lowest_priorities(), cycle.shape.priority,
                             cycle.cluster.resources().all_blocks(), nodes);
    return nodes;
  }
};

std::unique_ptr<Plugin> make_default_preemption(const api::Field& args, const Handle& /*handle*/) {
  args.allow({"apiVersion", "kind", "minCandidateNodesPercentage", "minCandidateNodesAbsolute"});
  const SearchWidth width{
      .percentage = static_cast<std::size_t>(args["minCandidateNodesPercentage"].int32(0, 100).value_or(10)),
      .absolute = static_cast<std::size_t>(args["minCandidateNodesAbsolute"].int32(0).value_or(100))};
  if (width.percentage == 0 && width.absolute == 0) {
    args["minCandidateNodesAbsolute"].fail("cannot be zero when minCandidateNodesPercentage is too");
  }
  return std::make_unique<DefaultPreemption>(width);
}

}  // namespace

/// Finds the node where evicting less important pods does the least harm.
Registration default_preemption_plugin() {
  using enum Point;
  return {.name = "DefaultPreemption", .points = {pre_enqueue, post_filter}, .make = make_default_preemption};
}

}  // namespace berth::plugins
