#include "report/snapshot.h"

#include <iostream>

#include "cli/omissions.h"
#include "cli/workspace.h"
#include "report/not_judged_report.h"

namespace berth::cli {

Result<Outcome> snapshot(OfflineOptions options) {
  options.live = options.live || options.sources.empty();
  report::Snapshot saved;
  const auto intake = Intake::read(options, [&](const api::Sighting& sighting) { saved.observe(sighting); });
  BERTH_TRY(intake);
  api::Input& input = (*intake)->input;
  BERTH_TRY(check_all_lists(input));
  BERTH_TRY((*intake)->flush_warnings());
  saved.write(std::cout, input.not_judged);
  report::write_not_judged({.out = std::cerr, .not_judged = input.not_judged});
  return input.not_judged.empty() ? Outcome::fine : Outcome::pending;
}

}  // namespace berth::cli
