#include "plugins/taint_toleration/taint_toleration.h"

#include <fmt/format.h>

#include "engine/share_cache.h"
#include "engine/sieve.h"

namespace berth::plugins {
namespace {

class TaintToleration final : public Filter, public Scorer {
 public:
  void filter(const Cycle& cycle, Sieve& sieve) override {
    if (!cycle.cluster.nodes().taints().empty()) {
      sieve.add({}) &= cycle.cluster.matcher().match(cycle.shape.spec->tolerations).allowed;
    }
  }

  [[nodiscard]] std::string reason(const Cycle& /*cycle*/, std::size_t /*tag*/) const override {
    return "node(s) had untolerated taint(s)";
  }

  [[nodiscard]] std::string detail(const Cycle& cycle, std::size_t /*tag*/, NodeId node) const override {
    std::vector<std::string> taints;
    for (const api::Taint& taint : cycle.cluster.nodes()[node].taints) {
      if (taint.forbids_scheduling() && !api::tolerates(*cycle.shape.spec->tolerations, taint)) {
        taints.push_back(fmt::format("{{{}: {}}}", taint.key, taint.value));
      }
    }
    return fmt::format("untolerated taint {}", fmt::join(taints, ", "));
  }

  [[nodiscard]] bool queueing_hint(const ClusterState& cluster, const PodShape& refused,
                                   const ClusterEvent& event) const override {
    return event.pod == nullptr && cluster.matcher().match(refused.spec->tolerations).allowed.contains(event.node);
  }

  Scores score(const Cycle& cycle, const NodeSet& feasible) override {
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

}  // namespace

std::unique_ptr<Plugin> make_taint_toleration(const api::Field& /*args*/) {
  return std::make_unique<TaintToleration>();
}

}  // namespace berth::plugins
