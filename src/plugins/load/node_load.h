#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "api/decode/kinds.h"
#include "api/meta.h"
#include "api/quantity.h"
#include "base/error.h"

namespace berth::api {

/// What can be measured of a node. Each is a share, from 0 to 1.
enum class Signal : std::uint8_t {
  cpu_utilization,
  memory_utilization,
  cpu_pressure,
  memory_pressure,
  io_pressure,
  cpu_throttling,
  io_saturation
};

/// By Signal. One name serves as the path in a NodeLoad, in an expression, and in a configuration.
inline constexpr auto signal_names =
    std::to_array<std::string_view>({"cpu.utilization", "memory.utilization", "cpu.pressure", "memory.pressure",
                                     "io.pressure", "cpu.throttling", "io.saturation"});

inline std::optional<Signal> find_signal(std::string_view name) {
  const auto* found = std::ranges::find(signal_names, name);
  return found == signal_names.end() ? std::nullopt : std::optional(static_cast<Signal>(found - signal_names.begin()));
}

constexpr bool is_utilization(Signal signal) { return signal <= Signal::memory_utilization; }

/// By Signal. One that was not measured is missing, which is not zero.
using Signals = std::array<std::optional<double>, signal_names.size()>;

struct LoadSample {
  Time taken = not_yet;  ///< Where it states no time, it is of the present.
  Signals signals;
  ResourceList usage;  ///< From a source that gives amounts in place of shares.

  bool operator==(const LoadSample&) const = default;
};

/// In order of preference.
enum class LoadSource : std::uint8_t { agent, prometheus, metrics_api, annotation };

/// A NodeLoad or a NodeMetrics object, or what Prometheus says of one node. It has the name of its node.
struct NodeLoad {
  static constexpr std::string_view kind = "NodeLoad";

  Meta meta;
  LoadSource source = LoadSource::agent;
  LoadSample sample;
};

std::span<const Kind> load_kinds();

inline constexpr std::string_view load_annotation = "berth.dev/load";
/// Reads a node's annotation of that name.
Result<LoadSample> parse_load_annotation(std::string_view text);

}  // namespace berth::api
