#pragma once

#include <map>
#include <span>

#include "sim/autoscalers/node_autoscaling.h"

namespace berth::cost {

inline constexpr double hours_in_a_month = 730;

/// Some nodes, or a part of them.
struct Amount {
  double price = 0;  ///< For an hour. It leaves out the nodes that have none.
  double cpus = 0;
  double gibibytes = 0;
  double size = 0;  ///< The last two and the GPUs in one figure, as scaling::size_of() gives it.

  Amount& operator+=(const Amount& other);
  Amount& operator-=(const Amount& other);
  friend Amount operator-(Amount a, const Amount& b) { return a -= b; }
};

/// What a node has for pods, and its price.
Amount amount_of(const SimulatedCluster& cluster, NodeId node);
/// The part of that which its pods ask for.
Amount requested_on(const SimulatedCluster& cluster, NodeId node);
/// Of all nodes.
Amount total_of(const SimulatedCluster& cluster);

/// What the nodes of the input cost. A pod has the share of its node's price that it has of the node's size.
struct Bill {
  struct Pool {
    std::size_t nodes = 0;
    std::size_t unpriced = 0;
    Amount all;
    Amount idle;
  };

  Pool total;
  std::map<std::string, Pool> pools;  ///< Nodes that are in none have an empty name.
  std::map<std::string, Amount> namespaces;
  std::vector<scaling::NodeSummary> unpriced;
  std::size_t unbound_pods = 0;  ///< They are in no share yet.
};

/// Call before any pod is placed.
Bill make_bill(const SimulatedCluster& cluster);

}  // namespace berth::cost
