#pragma once

#include <functional>
#include <string>
#include <vector>

#include "advice/shared_work.h"
#include "sim/simulated_cluster.h"

namespace berth {

/// A workload that one outage hurts.
struct AffectedWorkload {
  WorkloadName workload;
  std::size_t replicas = 0;  ///< Its pods that had a node before.
  bool loses_every_replica = false;
  std::size_t not_rescheduled = 0;
  std::string message;  ///< Why the first of those was not.
};

struct Outage {
  std::string name;  ///< The node's, or the label's value.
  std::vector<NodeId> nodes;
  std::size_t displaced = 0;
  std::size_t preempted = 0;         ///< Pods on other nodes that had to make room.
  std::size_t new_nodes = 0;         ///< That autoscalers add.
  std::vector<std::string> waiting;  ///< The pods of StatefulSets, which are replaced only once the nodes are deleted.
  std::vector<AffectedWorkload> affected_workloads;
};

struct Survival {
  std::string key;  ///< Empty where nodes are lost one by one.
  std::vector<Outage> outages;
  std::size_t unlabelled = 0;  ///< Nodes that lack the key, and are never lost.

  [[nodiscard]] std::size_t survived() const;
};

/// Loses each node in turn or, given a label's key, each of its domains, and reschedules what ran there.
/// A lost node stays in the cluster, tainted as unreachable, as a failed one does: hard spread still counts its
/// domain. No new node can have the value that is lost. The cluster is left as it was. Unless the work is
/// shared, its progress is told while the cluster is as each outage has left it.
Result<Survival> try_outages(SimulatedCluster& simulated, const std::string& key, const Sharing& sharing = {});

/// Plays one of its outages again. `played` sees the cluster as that leaves it. Lost nodes that hold up a
/// StatefulSet's pod are deleted only with `deletes_nodes`.
void replay_outage(SimulatedCluster& simulated, const std::string& key, const Outage& outage, bool deletes_nodes,
                   const std::function<void()>& played);

/// The label that "zone", "region" or a key stands for. Empty for "node".
std::string outage_key(const ClusterState& cluster, const std::string& by);

}  // namespace berth
