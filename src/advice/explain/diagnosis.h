#pragma once

#include <map>
#include <string>
#include <vector>

#include "advice/explain/conflict.h"
#include "advice/spread_counts.h"
#include "scheduler/explanation.h"
#include "scheduler/scheduler.h"

namespace berth {

/// One resource that keeps a pod off nodes that have nothing else against it.
struct ResourceShortage {
  enum class Kind : std::uint8_t {
    too_large,      ///< None of those nodes would do even if it were empty.
    shortage,       ///< They have not enough free even in sum.
    fragmentation,  ///< They have enough in sum, but not on one node.
    mismatch,       ///< Some have enough of this, and lack another resource.
  };

  Kind kind = Kind::shortage;
  std::string resource;
  std::size_t nodes = 0;
  std::size_t providers = 0;  ///< Those of the nodes that would have any if they were empty.
  std::int64_t needed = 0;
  Wide free_in_sum = 0;
  std::int64_t most_free = 0;
  std::int64_t most_allocatable = 0;
  std::string roomiest_node;
  std::map<std::string, Wide> substitutes;  ///< What those nodes have free of the same GPUs, under other names.
};

/// A label that the pod asks for and no node has, and the nearest one that some do.
struct NearLabel {
  api::Labels::Entry wanted;
  api::Labels::Entry found;
  std::size_t nodes = 0;
  bool is_typo = false;  ///< Otherwise it may as well name a zone, a type or a pool that the cluster lacks.
};

/// What the verdicts on single nodes do not say about a pod that fits on none.
struct Diagnosis {
  std::vector<PodConstraint> conflict;
  std::vector<ResourceShortage> scarcities;
  std::vector<NearLabel> near_labels;
  std::vector<SpreadCounts> spread;  ///< For each hard constraint.
  std::vector<std::string> missing;  ///< Sentences on what it refers to and the cluster lacks.
};

/// `explanation` is of this pod, which is unplaced and was tried.
Diagnosis diagnose(ClusterState& cluster, Scheduler& scheduler, PodId pod, const Explanation& explanation);

/// Nothing if some node has the label, or none has one like it.
std::optional<NearLabel> find_near_label(const ClusterState& cluster, const api::Labels::Entry& wanted);

/// Whether the two are whole GPUs or slices of one maker, as nvidia.com/gpu and nvidia.com/mig-1g.5gb are.
bool are_substitutes(std::string_view resource, std::string_view other);

/// The volume of a bound claim, if that is on a node which the cluster no longer has.
const api::PersistentVolume* volume_of_gone_node(const ClusterState& cluster, const api::PersistentVolumeClaim& claim);

}  // namespace berth
