#pragma once

#include <functional>
#include <memory>

#include "api/manifest.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "operators/custom_kinds.h"
#include "report/draft.h"

namespace berth::cli {

/// What some questions need of their input.
struct Needs {
  std::function<void(const api::ObservedObject&)> observer;
  std::function<Result<>(api::Pool&, api::Input&)> read_cluster;  ///< In place of listing it.
  bool needs_nodes = true;
  bool needs_real_nodes = false;  ///< No autoscaler may add any.
  bool needs_vertical_autoscalers = false;
  bool accepts_removed_apis = false;
  bool needs_budgets_after_plan = false;  ///< With statuses that count the pods which the plan has placed.
};

/// The objects that the options name, as they were read, and the way to the answer.
struct CommandInput {
  static Result<std::shared_ptr<CommandInput>> read(const OfflineOptions& options, const Needs& needs = {});

  OfflineOptions options;
  Timings timings;
  std::string namespace_name;
  operators::CustomKinds custom_kinds;
  api::Pool pool;
  api::Input input;
  std::vector<api::InstanceType> prices;  ///< From the price lists that flags name. The input has them too.
  std::string cluster_name;               ///< Empty unless it is live.
  std::vector<std::string> warned;        ///< Of these, a page warns again.
  report::Draft draft;
  report::Json* served = nullptr;  ///< If set, it gets what a web page would draw, and nothing is printed.

  /// The same objects, for another question. Requires that they have not been assembled.
  [[nodiscard]] std::shared_ptr<CommandInput> copy(const OfflineOptions& other_options) const;

  void warn(const std::vector<std::string>& warnings);
  /// Prints the input's that are new. Under --strict, there must be none.
  Result<> flush_warnings();

  [[nodiscard]] bool wants_json() const { return options.output == "json"; }
  /// Standard output, in the format that was asked for.
  report::Page page();
  /// How many Pending cases get a cause and fixes.
  std::size_t most_explained();
  /// Ends a report with what was not judged, unless its format has held that already.
  Outcome conclude(bool is_fine);
};

}  // namespace berth::cli
