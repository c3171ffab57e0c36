#pragma once

#include <string>
#include <vector>

#include "advice/explain/explain.h"
#include "report/json.h"
#include "report/table.h"

namespace berth::report {

/// The cluster that an answer is about.
struct ReportContext {
  const SimulatedCluster& simulated;
  std::vector<std::string> kubectl_flags;  ///< Those that lead kubectl to the same cluster.
  std::vector<std::string> berth_flags;    ///< Those that give another of berth's commands the same input.
  std::string only_namespace;              ///< Empty if the question is about all.

  [[nodiscard]] const ClusterState& cluster() const { return simulated.state(); }
  /// A command line for a shell.
  [[nodiscard]] std::string kubectl(const std::vector<std::string>& arguments) const;
  /// An argument "-A" is left out where no flag names a namespace.
  [[nodiscard]] std::string berth(const std::vector<std::string>& arguments) const;
};

/// A sentence on the first fix, or on there being none.
std::string best_fix(const PodExplanation& answer, const ReportContext& scene);
void write_fixes(const Page& page, const PodExplanation& answer, const ReportContext& scene);

}  // namespace berth::report
