#include "report/snapshot.h"

#include <iostream>

#include "cli/workspace.h"

namespace berth::cli {

Result<Outcome> snapshot(OfflineOptions options) {
  options.live = options.live || options.sources.empty();
  report::Snapshot saved;
  const auto intake = Intake::read(options, [&](const api::Sighting& sighting) { saved.observe(sighting); });
  BERTH_TRY(intake);
  BERTH_TRY((*intake)->flush_warnings());
  saved.write(std::cout);
  return Outcome::fine;
}

}  // namespace berth::cli
