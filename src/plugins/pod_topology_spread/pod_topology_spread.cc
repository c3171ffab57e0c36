#include "api/decode/placement.h"
#include "plugins/pod_topology_spread/spread_filter.h"
#include "plugins/pod_topology_spread/spread_scorer.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

/// The cache of rules is a base so that it is made before the two halves that share it.
class PodTopologySpread final : private SpreadRuleCache, public SpreadFilter, public SpreadScorer {
 public:
  explicit PodTopologySpread(SpreadRuleCache cache)
      : SpreadRuleCache(std::move(cache)),
        SpreadFilter(static_cast<SpreadRuleCache&>(*this)),
        SpreadScorer(static_cast<SpreadRuleCache&>(*this)) {}
};

api::SpreadConstraints built_in_defaults() {
  return {{.hard = false, .max_skew = 3, .topology_key = std::string(api::hostname_label)},
          {.hard = false, .max_skew = 5, .topology_key = std::string(api::zone_label)}};
}

std::unique_ptr<Plugin> make_pod_topology_spread(const api::Field& args, const Handle& /*handle*/) {
  args.allow({"apiVersion", "kind", "defaultingType", "defaultConstraints"});
  const bool built_in = args["defaultingType"].choice<bool>({{"System", true}, {"List", false}}).value_or(true);
  for (const api::Field item : args["defaultConstraints"].items()) {
    if (built_in) {
      args["defaultingType"].fail("must be List when there are defaultConstraints");
    } else if (item["labelSelector"]) {
      item["labelSelector"].fail("must be left out: it comes from each pod's Services and owner");
    }
  }
  return std::make_unique<PodTopologySpread>(SpreadRuleCache(
      built_in ? built_in_defaults() : api::decode_spread_constraints(args["defaultConstraints"]), built_in));
}

}  // namespace

/// Topology spread constraints: the pod's own or, for a pod without any, the profile's defaults.
Registration pod_topology_spread_plugin() {
  using enum Point;
  return {.name = "PodTopologySpread",
          .points = {pre_filter, filter, pre_score, score},
          .make = make_pod_topology_spread,
          .default_weight = 2,
          .code = ReasonCode::topology_spread};
}

}  // namespace berth::plugins
