#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "api/pod.h"
#include "cluster/demand.h"
#include "cluster/selection.h"

namespace berth {

/// All that scheduling can tell about a pod but its name and age. Replicas share one.
/// The ClusterState owns it for as long as it has a pod.
struct PodShape {
  /// One of the shape's own terms, as `tally->held[position]`.
  struct Term {
    std::shared_ptr<Tally> tally;
    std::size_t position;

    [[nodiscard]] HeldTerm& held() const { return tally->held[position]; }
  };

  std::uint64_t serial = 0;  ///< Never reused, so it can key a cache.
  std::string namespace_name;
  Shared<api::Labels> labels;
  Shared<api::Owner> owner;
  Shared<api::PodSpec> spec;
  std::int32_t priority = 0;
  Demands demands;
  std::vector<api::Port> host_ports;
  std::string group;  ///< The PodGroup that its label names, as "namespace/name". Empty for most.

  // The rest is kept by the indexes.
  std::size_t pods = 0;
  NodeCounts placed;
  std::vector<Term> terms;
  std::vector<Tally*> selected_by;  ///< In no particular order.

  [[nodiscard]] bool is_selected_by(const Tally& tally) const {
    return std::ranges::find(selected_by, &tally) != selected_by.end();
  }
};

}  // namespace berth
