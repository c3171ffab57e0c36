#include "plugins/default_preemption/default_preemption.h"

#include <algorithm>

#include "plugins/default_preemption/preemptor.h"

namespace berth::plugins {
namespace {

class DefaultPreemption final : public Preemptor {
 public:
  using Preemptor::Preemptor;

 protected:
  void add_candidates(const Cycle& cycle, NodeId node, Residents& candidates) const override {
    const std::span<const Resident> all = cycle.cluster.residents(node);
    const auto is_safe = [&](const Resident& resident) { return resident.priority >= cycle.shape.priority; };
    for (const Resident& lesser : std::span(std::ranges::partition_point(all, is_safe), all.end())) {
      candidates.push_back(&lesser);
    }
  }

  [[nodiscard]] NodeSet without_candidates(const Cycle& cycle) const override {
    NodeSet nodes(cycle.cluster.nodes().capacity());
    kernels::select_at_least(cycle.cluster.lowest_priorities(), cycle.shape.priority,
                             cycle.cluster.resources().all_blocks(), nodes);
    return nodes;
  }
};

}  // namespace

std::unique_ptr<Plugin> make_default_preemption(const api::Field& args) {
  args.allow({"apiVersion", "kind", "minCandidateNodesPercentage", "minCandidateNodesAbsolute"});
  const SearchWidth width{
      .percentage = static_cast<std::size_t>(args["minCandidateNodesPercentage"].int32(0, 100).value_or(10)),
      .absolute = static_cast<std::size_t>(args["minCandidateNodesAbsolute"].int32(0).value_or(100))};
  if (width.percentage == 0 && width.absolute == 0) {
    args["minCandidateNodesAbsolute"].fail("cannot be zero when minCandidateNodesPercentage is too");
  }
  return std::make_unique<DefaultPreemption>(width);
}

}  // namespace berth::plugins
