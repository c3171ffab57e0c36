#include "report/snapshot.h"

#include <iostream>

#include "cli/omissions.h"
#include "cli/workspace.h"
#include "report/footer.h"

namespace berth::cli {

Result<Outcome> snapshot(OfflineOptions options) {
  options.live = options.live || options.sources.empty();
  report::Snapshot saved;
  const auto command_input =
      CommandInput::read(options, {.observer = [&](const api::ObservedObject& observed) { saved.observe(observed); },
                                   .needs_vertical_autoscalers = true});
  BERTH_TRY(command_input);
  api::Input& input = (*command_input)->input;
  BERTH_TRY(check_all_lists(input));
  BERTH_TRY((*command_input)->flush_warnings());
  std::ranges::for_each((*command_input)->prices, [&](const api::InstanceType& type) { saved.add(type); });
  saved.write(std::cout, input);
  report::write_not_judged({.out = std::cerr, .not_judged = input.not_judged});
  return input.not_judged.empty() ? Outcome::fine : Outcome::pending;
}

}  // namespace berth::cli
