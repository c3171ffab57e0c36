#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "api/pod.h"
#include "state/demand.h"
#include "state/selector_counts.h"

namespace berth {

/// Of some pods, as a disruption budget counts them.
struct Health {
  std::int64_t expected = 0;  ///< Those that are not terminating.
  std::int64_t healthy = 0;
};

/// All that scheduling can tell about a pod but its name and age. Replicas share one.
/// The ClusterState owns it for as long as it has a pod.
struct PodShape {
  /// One of the shape's own terms, as `selector_counts->held[position]`.
  struct Term {
    std::shared_ptr<SelectorCounts> selector_counts;
    std::size_t position;

    [[nodiscard]] HeldTerm& held() const { return selector_counts->held[position]; }
  };

  std::uint64_t serial = 0;  ///< Never reused, so it can key a cache.
  std::string namespace_name;
  Shared<api::Labels> labels;
  Shared<api::Owner> owner;
  Shared<api::PodSpec> spec;
  std::int32_t priority = 0;
  Demands demands;
  std::vector<api::Port> host_ports;
  std::string group;  ///< The PodGroup that it names, as "namespace/name". Empty for most.

  // The rest is kept by the indexes.
  std::size_t pods = 0;
  Health health;
  NodeCounts placed;
  std::vector<Term> terms;
  std::vector<SelectorCounts*> selected_by;  ///< In no particular order.

  [[nodiscard]] bool is_selected_by(const SelectorCounts& selector_counts) const {
    return std::ranges::find(selected_by, &selector_counts) != selected_by.end();
  }
};

/// Thousandths of a CPU, and bytes of memory.
using Use = std::array<double, 2>;

/// A pod's requests, with a nominal amount for each container that states none.
inline Use nominal_use(const PodShape& pod) {
  return {static_cast<double>(demand_for(pod.demands, resource::padded_cpu).held),
          static_cast<double>(demand_for(pod.demands, resource::padded_memory).held)};
}

}  // namespace berth
