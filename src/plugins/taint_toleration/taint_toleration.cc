#include <fmt/format.h>
#include <fmt/ranges.h>

#include "framework/filter_results.h"
#include "framework/share_cache.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

/// The node's hard taints that the pod does not tolerate, each as "{key: value}".
std::vector<std::string> untolerated_taints(const CycleState& cycle, NodeId node) {
  std::vector<std::string> taints;
  for (const api::Taint& taint : cycle.cluster.nodes()[node].taints) {
    if (taint.forbids_scheduling() && !api::tolerates(*cycle.shape.spec->tolerations, taint)) {
      taints.push_back(fmt::format("{{{}: {}}}", taint.key, taint.value));
    }
  }
  return taints;
}

class TaintToleration : public FilterPlugin, public EnqueueExtensions, public ScorePlugin {
 public:
  void filter(const CycleState& cycle, FilterResults& results) override {
    if (!cycle.cluster.nodes().taints().empty()) {
      results.add({}) &= cycle.cluster.matcher().match(cycle.shape.spec->tolerations).allowed;
    }
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t /*tag*/) const override {
    return "node(s) had untolerated taint(s)";
  }

  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t /*tag*/, NodeId node) const override {
    return fmt::format("untolerated taint {}", fmt::join(untolerated_taints(cycle, node), ", "));
  }

  [[nodiscard]] bool queueing_hint(const ClusterState& cluster, const PodShape& refused,
                                   const NodeChange& change) const override {
    return change.pod == nullptr && cluster.matcher().match(refused.spec->tolerations).allowed.contains(change.node);
  }

  Scores score(const CycleState& cycle, const NodeSet& feasible) override {
    const std::vector<NodeSet>& discouraged = cycle.cluster.matcher().match(cycle.shape.spec->tolerations).discouraged;
    if (discouraged.empty() || !discouraged.front().intersects(feasible)) {
      return {.uniform = top_score};
    }
    return shares_.score(cycle.shape.spec->tolerations, cycle.cluster.nodes(), feasible,
                         [&](std::span<double> taint_counts) {
                           for (const NodeSet& nodes : discouraged) {
                             kernels::add_where(nodes, 1, taint_counts);
                           }
                         });
  }

 private:
  ShareCache<Shared<api::Tolerations>> shares_{/*reversed=*/true};
};

/// Its message names each node's first such taint.
class TaintNamingToleration final : public TaintToleration, public NodeReasons {
 public:
  [[nodiscard]] std::string reason_on(const CycleState& cycle, NodeId node) const override {
    return "node(s) had untolerated taint " + untolerated_taints(cycle, node).front();
  }
};

std::unique_ptr<Plugin> make_taint_toleration(const api::Field& /*args*/, const Handle& handle) {
  return handle.features.has(api::Feature::taints_unnamed) ? std::make_unique<TaintToleration>()
                                                           : std::make_unique<TaintNamingToleration>();
}

}  // namespace

/// Refuses nodes with a hard taint that the pod does not tolerate, and avoids those with a soft one.
Registration taint_toleration_plugin() {
  using enum Point;
  return {.name = "TaintToleration",
          .points = {filter, pre_score, score},
          .make = make_taint_toleration,
          .default_weight = 3,
          .code = ReasonCode::untolerated_taint};
}

}  // namespace berth::plugins
