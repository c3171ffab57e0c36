#pragma once

#include <optional>
#include <set>
#include <string>

#include "api/manifest.h"
#include "sim/workload_name.h"

namespace berth::check {

/// Tells the cluster from the change, among the objects of one input.
///
/// What has a uid is the cluster, and the rest is the change. But a cluster may be written by hand, so that no node has
/// a uid. Then a node that states its size, a pod that names its node and the classes that it may need are the cluster
/// too, the first time that they are seen. So is all of the first file with such a node, if the change is elsewhere.
class Baseline {
 public:
  /// The objects of `pools_file`, like prices, are part of the question.
  Baseline(const api::Input& input, const std::string& pools_file, bool is_change_in_flags);

  [[nodiscard]] bool has_change() const { return !changed_.empty(); }
  /// Where the first object of the change is. Requires one.
  [[nodiscard]] const api::Origin& first_change() const { return changed_.front(); }
  /// How many files, or clusters, have an object with a uid.
  [[nodiscard]] std::size_t stored_sources() const { return stored_sources_.size(); }
  /// Whether all that this file has is the cluster.
  [[nodiscard]] bool is_cluster_file(const std::string& source) const { return cluster_file_ == source; }
  /// The input that it was made from, less the change. The workloads of `applied` are applied again as they are stored,
  /// so that their controllers make the pods that they lack on both sides.
  [[nodiscard]] api::Input without_change(api::Input input, const std::set<WorkloadName>& applied) const;

 private:
  std::vector<bool> is_kept_;  ///< By manifest.
  std::vector<api::Origin> changed_;
  std::set<std::string> stored_sources_;
  std::optional<std::string> cluster_file_;
};

}  // namespace berth::check
