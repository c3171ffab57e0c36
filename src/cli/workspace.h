#pragma once

#include <functional>
#include <memory>

#include "advice/plan.h"
#include "advice/sizing/node_pools.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "config/configuration.h"
#include "report/fix_report.h"

namespace berth::cli {

/// The objects that the options name, as they were read.
struct Intake {
  /// `observer` becomes the input's.
  static Result<std::shared_ptr<Intake>> read(const OfflineOptions& options,
                                              std::function<void(const api::Sighting&)> observer = {});

  OfflineOptions options;
  Timings timings;
  std::string namespace_name;
  api::Pool pool;
  api::Input input;

  /// Prints those that are new. Under --strict, there must be none.
  Result<> flush_warnings();
  /// Standard output.
  [[nodiscard]] report::Page page() const;
  /// Ends a report with what was not judged, unless its format has held that already.
  [[nodiscard]] Outcome conclude(bool is_fine) const;
};

/// The default where there is no path.
Result<Configuration> load_configuration(const std::string& path, bool is_quiet = false);
/// None where there is no path.
Result<sizing::NodePools> load_node_pools(const std::string& path);

/// What some questions need of their input.
struct Needs {
  std::function<void(const api::Sighting&)> observer;
  bool needs_nodes = true;
};

/// What every question starts from: the cluster in an input, and a scheduler on it.
class Workspace {
 public:
  /// Reads and assembles all that the options name, and prints the warnings.
  static Result<std::unique_ptr<Workspace>> open(const OfflineOptions& options, const Needs& needs = {});

  Workspace(std::shared_ptr<Intake> intake, Configuration configuration);
  /// Uses up the manifests of `input`, which is the intake's or a copy of it.
  Result<> assemble(api::Input& input);
  /// With a progress bar, and with the options' what-if.
  Plan plan(const Provisioner& provisioner = {});

  Intake& intake() { return *intake_; }
  OfflineCluster& cluster() { return cluster_; }
  Scheduler& scheduler() { return scheduler_; }
  [[nodiscard]] report::Scene scene() const;

 private:
  std::shared_ptr<Intake> intake_;
  OfflineCluster cluster_;
  Scheduler scheduler_;
  Upheaval upheaval_;
};

}  // namespace berth::cli
