#pragma once

#include <map>
#include <set>
#include <vector>

#include "api/manifest.h"
#include "sim/workload_name.h"
#include "state/cluster_state.h"

namespace berth {

/// What the input of a simulated cluster says beyond the state: its workloads, and where its pods were written.
class Manifests {
 public:
  /// A pod's spec as its manifest, or its workload's, has it.
  struct Written {
    api::Origin origin;
    Shared<api::PodSpec> spec;
    bool is_template = false;
  };

  /// The last word of the input on each workload.
  [[nodiscard]] const std::map<WorkloadName, api::Manifest>& workloads() const { return workloads_; }
  /// Null if the input lacks it.
  [[nodiscard]] const api::Workload* find_workload(const WorkloadName& name) const;
  /// The workload as it was before it was applied; null if the input lacks that. A ReplicaSet is always its own.
  [[nodiscard]] const api::Workload* earlier(const WorkloadName& name) const { return find_in(earlier_, name); }
  /// Whether a StatefulSet may want a pod of this "namespace/name".
  [[nodiscard]] bool is_stateful_name(const std::string& key) const;
  /// Nothing for a pod whose workload is not in the input.
  [[nodiscard]] std::optional<Written> written(const PodRecord& pod) const;

  /// Requires a workload.
  void add_workload(const api::Manifest& manifest);
  /// For a pod that came unbound, and either bare or to be applied. An empty one forgets it.
  void set_written(PodId pod, Written written);

 private:
  std::map<WorkloadName, api::Manifest> workloads_;
  std::map<WorkloadName, api::Workload> earlier_;
  std::set<std::string> stateful_sets_;
  std::vector<Written> written_;  ///< By pod.
};

/// Whether going from one template to the other leaves a workload's pods as they are.
bool is_same_template(const api::PodTemplate& before, const api::PodTemplate& after);

/// Whether a StatefulSet's pod is of the template that the set's status speaks of. Nothing where the two do not say.
std::optional<bool> has_update_revision(const api::Meta& pod, const api::Workload& set);

}  // namespace berth
