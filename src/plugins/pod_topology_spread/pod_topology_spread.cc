#include "plugins/pod_topology_spread/pod_topology_spread.h"

#include "api/decode_placement.h"
#include "plugins/pod_topology_spread/spread_filter.h"
#include "plugins/pod_topology_spread/spread_scorer.h"

namespace berth::plugins {
namespace {

/// The rule book is a base so that it is made before the two halves that share it.
class PodTopologySpread final : private SpreadRuleBook, public SpreadFilter, public SpreadScorer {
 public:
  explicit PodTopologySpread(SpreadRuleBook book)
      : SpreadRuleBook(std::move(book)),
        SpreadFilter(static_cast<SpreadRuleBook&>(*this)),
        SpreadScorer(static_cast<SpreadRuleBook&>(*this)) {}
};

api::SpreadConstraints built_in_defaults() {
  return {{.hard = false, .max_skew = 3, .topology_key = std::string(api::hostname_label)},
          {.hard = false, .max_skew = 5, .topology_key = std::string(api::zone_label)}};
}

}  // namespace

std::unique_ptr<Plugin> make_pod_topology_spread(const api::Field& args) {
  args.allow({"apiVersion", "kind", "defaultingType", "defaultConstraints"});
  const bool built_in = args["defaultingType"].choice<bool>({{"System", true}, {"List", false}}).value_or(true);
  for (const api::Field item : args["defaultConstraints"].items()) {
    if (built_in) {
      args["defaultingType"].fail("must be List when there are defaultConstraints");
    } else if (item["labelSelector"]) {
      item["labelSelector"].fail("must be left out: it comes from each pod's Services and owner");
    }
  }
  return std::make_unique<PodTopologySpread>(SpreadRuleBook(
      built_in ? built_in_defaults() : api::decode_spread_constraints(args["defaultConstraints"]), built_in));
}

}  // namespace berth::plugins
