#pragma once

#include <memory>

#include "advice/plan/plan.h"
#include "advice/subject.h"
#include "cli/command_input.h"
#include "config/configuration.h"
#include "report/explain/fix_report.h"

namespace berth::cli {

/// That of --config or else, on a live cluster, the default profile and those of the berth that is installed there.
Result<Configuration> choose_configuration(CommandInput& command_input);
/// The default where there is no path.
Result<Configuration> load_configuration(const std::string& path, bool is_quiet = false);

/// What every question starts from: the cluster in an input, and a scheduler on it.
class Workspace {
 public:
  /// Reads and assembles all that the options name, and prints the warnings.
  static Result<std::unique_ptr<Workspace>> open(const OfflineOptions& options, const Needs& needs = {});
  static Result<std::unique_ptr<Workspace>> open(const std::shared_ptr<CommandInput>& command_input,
                                                 const Needs& needs = {});
  /// The same for one that lasts as long as the process. Taking a large cluster apart would only delay the exit.
  static Result<Workspace*> open_until_exit(const OfflineOptions& options, const Needs& needs = {});

  /// It decides as the input's version of Kubernetes, unless it is given another.
  Workspace(std::shared_ptr<CommandInput> command_input, const Configuration& configuration,
            std::optional<api::Features> features = std::nullopt);
  /// Uses up the manifests of `input`, which is the intake's or a copy of it.
  Result<> assemble(api::Input& input, const Needs& needs = {});
  /// With a progress bar, and with the options' what-if.
  Plan plan();

  /// For trials whose progress the bar is to show.
  [[nodiscard]] Sharing sharing(ProgressBar& bar) const;
  /// Gives the first few cases their causes and fixes, with a progress bar.
  Result<> examine(const Plan& plan, std::vector<PendingCase>& cases);

  /// Whether -n and -A leave this namespace in the answer.
  [[nodiscard]] bool is_asked_about(const std::string& namespace_name) const;
  void narrow(Plan& plan) const;
  /// Without -n, the name may be in any one namespace.
  [[nodiscard]] Result<Subject> find(const std::string& name) const;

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
