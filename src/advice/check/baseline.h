#pragma once

#include <set>
#include <string>

#include "api/manifest.h"

namespace berth::check {

/// Tells the cluster from the change, among the objects of one input.
///
/// What has a uid is the cluster, and the rest is the change. But a cluster may be written by hand, with no uids. So a
/// node that states its size, a pod that names its node and the classes that it may need are the cluster too, the first
/// time that they are seen. So is all of a file that has such a node, if the change is in another.
class Baseline {
 public:
  /// The objects of `pools_file`, like prices, are part of the question.
  Baseline(const api::Input& input, const std::string& pools_file);

  [[nodiscard]] bool has_change() const { return !changed_.empty(); }
  /// Where the first object of the change is. Requires one.
  [[nodiscard]] const api::Origin& first_change() const { return changed_.front(); }
  /// Whether all that this file has is the cluster.
  [[nodiscard]] bool is_cluster_file(const std::string& source) const { return cluster_files_.contains(source); }
  /// The input that it was made from, less the change.
  [[nodiscard]] api::Input without_change(api::Input input) const;

 private:
  std::vector<bool> is_kept_;  ///< By manifest.
  std::vector<api::Origin> changed_;
  std::set<std::string> cluster_files_;
};

}  // namespace berth::check
