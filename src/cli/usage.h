#pragma once

#include "advice/sizing/recommend.h"
#include "cli/workspace.h"

namespace berth::cli {

/// Turns the usage that the options name into advice on requests.
class UsageReader {
 public:
  explicit UsageReader(const RecommendOptions& choices) : choices_(choices) {}

  [[nodiscard]] bool is_asked() const {
    return !choices_.prometheus.empty() || !choices_.cpu_files.empty() || !choices_.memory_files.empty();
  }
  /// Adds what it must see of the input. The reader must outlive the reading.
  [[nodiscard]] Needs watching(Needs needs);
  /// Requires a cluster that has been planned. With `may_lack`, it gives nothing where there is no sample at all.
  Result<std::optional<sizing::Recommendation>> recommend(Workspace& workspace, bool may_lack) const;

 private:
  const RecommendOptions& choices_;
  std::vector<sizing::OomKill> kills_;
};

/// The patches as a Kustomize component. They find their workloads by kind and name, whatever sets the namespace.
void write_kustomization(const sizing::Recommendation& advice, const ClusterState& cluster);

}  // namespace berth::cli
