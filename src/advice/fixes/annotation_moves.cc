// The moves against what a pod asks for in berth's own annotations.

#include "advice/fixes/move.h"

namespace berth {

std::vector<Move> moves_against_expression(const RefusedPod& refused) {
  std::vector<Move> moves;
  add_wanted_labels(refused, moves);
  const api::PodAnnotations& directives = *refused.pod.shape->spec->directives;
  if (*refused.written.directives != directives) {
    return moves;
  }
  const bool can_prefer = directives.prefer.empty();
  moves.push_back({.kind = "expression",
                   .cost = can_prefer ? 5 : 6,
                   .words = can_prefer ? "make berth.dev/require a berth.dev/prefer" : "drop berth.dev/require",
                   .action = editing(&api::PodSpec::directives, [can_prefer](api::PodAnnotations& edited) {
                     edited.prefer = can_prefer ? edited.require : edited.prefer;
                     edited.require.clear();
                   })});
  return moves;
}

std::vector<Move> moves_against_pin(const RefusedPod& refused) {
  const std::string& pin = refused.pod.shape->spec->directives->topology;
  if (pin.empty() || refused.written.directives->topology.empty()) {
    return {};
  }
  const std::size_t last_level = pin.find_last_of("./");
  const std::string wider = last_level == std::string::npos ? "" : pin.substr(0, last_level);
  std::vector<Move> moves{
      {.kind = "pin",
       .cost = 6,
       .words = "drop berth.dev/topology",
       .action = editing(&api::PodSpec::directives, [](api::PodAnnotations& edited) { edited.topology.clear(); })}};
  if (!wider.empty()) {
    moves.push_back({.kind = "pin",
                     .cost = 4,
                     .words = "widen berth.dev/topology to " + wider,
                     .action = editing(&api::PodSpec::directives,
                                       [wider](api::PodAnnotations& edited) { edited.topology = wider; })});
  }
  return moves;
}

}  // namespace berth
