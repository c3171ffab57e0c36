#pragma once

#include <functional>
#include <memory>

#include "advice/plan.h"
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

  /// Prints those that are new.
  void flush_warnings() { print_warnings(std::exchange(input.warnings, {}), options.all); }
  /// Standard output.
  [[nodiscard]] report::Page page() const;
};

/// The default where there is no path.
Result<Configuration> load_configuration(const std::string& path);

/// What every question starts from: the cluster in an input, and a scheduler on it.
class Workspace {
 public:
  /// Reads and assembles all that the options name, and prints the warnings.
  static Result<std::unique_ptr<Workspace>> open(const OfflineOptions& options);

  Workspace(std::shared_ptr<Intake> intake, Configuration configuration);
  /// Uses up the manifests of `input`, which is the intake's or a copy of it.
  Result<> assemble(api::Input& input);
  /// With a progress bar, and with the options' what-if.
  Plan plan();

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
