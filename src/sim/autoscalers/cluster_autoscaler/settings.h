#pragma once

#include "api/manifest.h"
#include "sim/autoscalers/fleet/node_pool.h"

namespace berth::cluster_autoscaler {

/// How one of several pools is chosen.
enum class Expander : std::uint8_t { least_waste, price };

/// With the defaults of the cluster autoscaler's flags.
struct Settings {
  Expander expander = Expander::least_waste;
  double little_used = 0.5;  ///< A node may go while less than this share of it is requested.
  std::size_t most_nodes = scaling::NodePool::unlimited;
  api::ResourceList limits;          ///< On the capacity of all nodes, whether or not it manages them.
  double least_priority = -10;       ///< A pod below it gets no node.
  double tolerated_unready = 3;      ///< It halts when more nodes than this,
  double most_unready_percent = 45;  ///< and more than this share of all, are not ready.
  /// Its pools are from a NodePools file, and may stand for any autoscaler's. So every annotation keeps a node, and no
  /// priority is too low to get one.
  bool is_from_file = false;
};

/// From the flags in the cluster autoscaler's Deployment. One that cannot be read is noted as not judged.
Settings settings_in(api::Input& input);

}  // namespace berth::cluster_autoscaler
