#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "plugins/dtcl/program.h"
#include "state/cluster_state.h"
#include "state/derived_topology.h"

namespace berth::dtcl {

/// The places and resources of the nodes, in the forms that all programs share. Results hold until a node changes.
class NodeInputs {
 public:
  /// The standard labels for region, zone and rack. A node's own label of the bare name comes before each.
  explicit NodeInputs(const std::array<std::string, 3>& keys);

  /// Each node's value of it.
  const Topology& values(const NodeTable& nodes, const Place& place);
  /// The same, but two zones or racks of one name are apart if they lie in different regions or zones.
  const Topology& domains(const NodeTable& nodes, const Place& place);
  /// For a `free` or an `allocatable` step. This one holds only until any pod moves.
  std::span<const double> amounts(const ClusterState& cluster, const Step& step);

 private:
  struct Amounts {
    std::uint64_t seen = 0;
    std::vector<double> column;
  };

  std::vector<DerivedTopology> values_;  ///< By Place::Kind, from region on, as is the next.
  std::vector<DerivedTopology> domains_;
  std::map<std::pair<Step::Kind, ResourceId>, Amounts> amounts_;
  std::vector<double> zeros_;
};

/// Expressions count CPU in cores, and the scheduler in thousandths.
inline double in_units(ResourceId resource, double amount) {
  return resource == resource::cpu ? amount / 1000 : amount;
}

}  // namespace berth::dtcl
