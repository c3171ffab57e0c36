#pragma once

#include <string_view>

namespace berth::test {

/// A profile with the policies for tenants, gangs and load together.
inline constexpr std::string_view all_on = R"(
profiles:
- plugins:
    multiPoint:
      enabled: [{name: DynamicWeight}, {name: Coscheduling}, {name: RealTimeLoadAware}, {name: TargetLoadPacking}]
  pluginConfig: [{name: RealTimeLoadAware, args: {thresholds: {cpu.utilization: 95}}}]
)";

}  // namespace berth::test
