#pragma once

#include <memory>
#include <optional>

#include "cli/command.h"
#include "cli/terminal.h"
#include "config/configuration.h"
#include "engine/scheduler.h"
#include "report/table.h"
#include "workloads/offline_cluster.h"

namespace berth::cli {

/// What every offline command starts from: the cluster in its input, and a scheduler on it.
class Workspace {
 public:
  /// Reads all that the options name, and prints the warnings.
  static Result<std::unique_ptr<Workspace>> open(const OfflineOptions& options);

  Workspace(const OfflineOptions& options, Timings timings, Configuration configuration);

  OfflineCluster& cluster() { return cluster_; }
  Scheduler& scheduler() { return scheduler_; }
  Timings& timings() { return timings_; }
  [[nodiscard]] const std::string& namespace_name() const { return namespace_name_; }
  /// Standard output.
  [[nodiscard]] Page page() const;

 private:
  Result<> read(const OfflineOptions& options, api::Input& input);

  bool shows_all_;
  std::string namespace_name_;
  Timings timings_;
  api::Pool pool_;
  OfflineCluster cluster_{pool_};
  Scheduler scheduler_;
};

}  // namespace berth::cli
