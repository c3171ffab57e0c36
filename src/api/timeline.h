#pragma once

#include <array>
#include <string_view>
#include <vector>

namespace berth::api {

/// On a Scheduled event: the seconds that the pod spent in each stage, as a JSON object.
inline constexpr std::string_view timings_annotation = "berth.dev/timings";

/// One part of a pod's way from its creation until it is Ready.
struct TimelineStage {
  std::string_view stage;
  std::string_view meaning;
  double seconds = 0;
  bool is_precise = true;  ///< Otherwise it is from the pod's own timestamps, which are whole seconds.
};

/// Those that the scheduler times, in their order. One name serves in that annotation, in a metric and for a span.
inline constexpr auto scheduling_legs =
    std::to_array<TimelineStage>({{"retries", "from its first attempt until the last"},
                                  {"queue", "waiting for its turn"},
                                  {"filter", "finding the nodes that fit"},
                                  {"score", "choosing among them"},
                                  {"bind", "any volumes, and the API server's answer"}});

using Timeline = std::vector<TimelineStage>;

}  // namespace berth::api
