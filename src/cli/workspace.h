#pragma once

#include <functional>
#include <memory>

#include "advice/plan/plan.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "config/configuration.h"
#include "operators/custom_kinds.h"
#include "report/explain/fix_report.h"

namespace berth::cli {

/// What some questions need of their input.
struct Needs {
  std::function<void(const api::ObservedObject&)> observer;
  bool needs_nodes = true;
  bool needs_real_nodes = false;  ///< No autoscaler may add any.
  bool needs_vertical_autoscalers = false;
  bool accepts_removed_apis = false;
  bool needs_budgets_after_plan = false;  ///< With statuses that count the pods which the plan has placed.
};

/// The objects that the options name, as they were read.
struct CommandInput {
  static Result<std::shared_ptr<CommandInput>> read(const OfflineOptions& options, const Needs& needs = {});

  OfflineOptions options;
  Timings timings;
  std::string namespace_name;
  operators::CustomKinds custom_kinds;
  api::Pool pool;
  api::Input input;
  std::vector<api::InstanceType> prices;  ///< From the price lists that flags name. The input has them too.

  /// Prints those that are new. Under --strict, there must be none.
  Result<> flush_warnings();
  /// Standard output.
  [[nodiscard]] report::Page page() const;
  /// Ends a report with what was not judged, unless its format has held that already.
  [[nodiscard]] Outcome conclude(bool is_fine) const;
};

/// That of --config or else, on a live cluster, the default profile and those of the berth that is installed there.
Result<Configuration> choose_configuration(CommandInput& command_input);
/// The default where there is no path.
Result<Configuration> load_configuration(const std::string& path, bool is_quiet = false);

/// What every question starts from: the cluster in an input, and a scheduler on it.
class Workspace {
 public:
  /// Reads and assembles all that the options name, and prints the warnings.
  static Result<std::unique_ptr<Workspace>> open(const OfflineOptions& options, const Needs& needs = {});
  /// The same for one that lasts as long as the process. Taking a large cluster apart would only delay the exit.
  static Result<Workspace*> open_until_exit(const OfflineOptions& options, const Needs& needs = {});

  /// It decides as the input's version of Kubernetes, unless it is given another.
  Workspace(std::shared_ptr<CommandInput> command_input, const Configuration& configuration,
            std::optional<api::Features> features = std::nullopt);
  /// Uses up the manifests of `input`, which is the intake's or a copy of it.
  Result<> assemble(api::Input& input, const Needs& needs = {});
  /// With a progress bar, and with the options' what-if.
  Plan plan();

  /// If the pod is another scheduler's, lists its workload as not judged, and returns true.
  bool leave_to_its_scheduler(PodId pod);
  /// Lists the workloads whose admission cannot be told as not judged.
  void leave_to_queues();

  CommandInput& command_input() { return *command_input_; }
  SimulatedCluster& cluster() { return cluster_; }
  Scheduler& scheduler() { return cluster_.scheduler(); }
  [[nodiscard]] report::ReportContext scene() const;

 private:
  void leave_unjudged_workload(const WorkloadName& workload, std::string reason);

  std::shared_ptr<CommandInput> command_input_;
  SimulatedCluster cluster_;
  Scenario scenario_;
};

}  // namespace berth::cli
