#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "apps/agent/containers.h"
#include "apps/agent/kernel_files.h"
#include "plugins/load/node_load.h"

namespace berth::agent {

using Seconds = std::chrono::duration<double>;

/// Turns the kernel's counters into shares of the time between two looks at them.
class Probe {
 public:
  explicit Probe(Roots roots) : roots_(std::move(roots)) {}

  /// `now` is on any steady clock. The first look gives memory alone.
  api::Signals measure(Seconds now, const std::vector<ContainerGroup>& containers);

 private:
  /// A share is the growth of the part over the growth of the whole.
  struct Counter {
    double part = 0;
    double whole = 0;
  };
  using Counters = std::map<std::string, Counter>;
  /// The most of the time for which a cgroup's own limit can have stalled it.
  using AtLimit = double (Probe::*)(const std::filesystem::path& group);

  /// Nothing for a counter that is new, or has been reset.
  std::optional<Counter> growth(const std::string& name, std::optional<double> part, std::optional<double> whole);
  std::optional<double> cpu_utilization();
  [[nodiscard]] std::optional<double> memory_utilization() const;
  std::optional<double> stalled(const std::filesystem::path& file, Seconds now);
  double at_cpu_limit(const std::filesystem::path& group);
  double at_memory_limit(const std::filesystem::path& group);
  std::optional<double> pressure(const std::string& resource, AtLimit at_limit,
                                 const std::vector<ContainerGroup>& containers, Seconds now);
  std::optional<double> throttling(const std::vector<ContainerGroup>& containers);
  std::optional<double> saturation(Seconds now);

  Roots roots_;
  Counters before_;
  Counters latest_;
};

}  // namespace berth::agent
