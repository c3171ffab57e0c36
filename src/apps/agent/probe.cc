#include "apps/agent/probe.h"

#include <algorithm>

#include "base/text.h"

namespace berth::agent {
namespace {

template <typename Counter>
std::optional<double> share_of(const std::optional<Counter>& grown) {
  return grown && grown->whole > 0 ? std::optional(std::min(1.0, grown->part / grown->whole)) : std::nullopt;
}

}  // namespace

std::optional<Probe::Counter> Probe::growth(const std::string& name, std::optional<double> part,
                                            std::optional<double> whole) {
  if (!part || !whole) {
    return std::nullopt;
  }
  latest_[name] = {.part = *part, .whole = *whole};
  const auto before = before_.find(name);
  if (before == before_.end() || *part < before->second.part || *whole < before->second.whole) {
    return std::nullopt;
  }
  return Counter{.part = *part - before->second.part, .whole = *whole - before->second.whole};
}

// The columns are user, nice, system, idle, iowait, irq, softirq and steal. Time that the hypervisor has stolen is no
// more free than time that was used. The guest columns after them are part of the first two.
std::optional<double> Probe::cpu_utilization() {
  const KernelFile stat(roots_.proc / "stat");
  double busy = 0;
  double all = 0;
  for (std::size_t column = 1; column <= 8; ++column) {
    const std::optional<double> ticks = stat.at(column);
    if (!ticks) {
      return std::nullopt;
    }
    all += *ticks;
    busy += column == 4 || column == 5 ? 0 : *ticks;
  }
  return share_of(growth("cpu", busy, all));
}

std::optional<double> Probe::memory_utilization() const {
  const KernelFile memory(roots_.proc / "meminfo");
  const std::optional<double> total = memory.after("MemTotal:");
  const std::optional<double> available = memory.after("MemAvailable:");
  return total && available && *total > 0 ? std::optional(std::clamp(1 - (*available / *total), 0.0, 1.0))
                                          : std::nullopt;
}

std::optional<double> Probe::stalled(const std::filesystem::path& file, Seconds now) {
  return share_of(growth(file.string(), KernelFile(file).stalled_seconds(), now.count()));
}

double Probe::at_cpu_limit(const std::filesystem::path& group) {
  const KernelFile stat(group / "cpu.stat");
  return share_of(growth(group.string(), stat.after("nr_throttled"), stat.after("nr_periods"))).value_or(0);
}

// The kernel counts how often a group has met its limit, but not for how long.
double Probe::at_memory_limit(const std::filesystem::path& group) {
  const std::filesystem::path path = group / "memory.events";
  const KernelFile events(path);
  const auto grown = growth(path.string(), events.after("max"), events.after("high"));
  return grown && grown->part + grown->whole > 0 ? 1 : 0;
}

// The kernel's figure for the node includes tasks that wait only for their own limit, which harms no neighbour. It is a
// weighted mean over the CPUs, so their part cannot simply be taken off. What is left is bounded from below twice: by
// the node's figure less all that limits can explain, and by the worst stall of a container that its limit does not.
std::optional<double> Probe::pressure(const std::string& resource, AtLimit at_limit,
                                      const std::vector<ContainerGroup>& containers, Seconds now) {
  const std::optional<double> node = stalled(roots_.proc / "pressure" / resource, now);
  double explained = 0;
  double worst_unexplained = 0;
  for (const ContainerGroup& container : containers) {
    // A pod's cgroup has a limit too, which its containers may meet first.
    const double limited = std::max((this->*at_limit)(container.folder),
                                    container.pod_uid.empty() ? 0 : (this->*at_limit)(container.folder.parent_path()));
    const double own = stalled(container.folder / (resource + ".pressure"), now).value_or(limited);
    explained += std::min(own, limited);
    worst_unexplained = std::max(worst_unexplained, own - limited);
  }
  return node ? std::optional(std::min(*node, std::max(*node - explained, worst_unexplained))) : std::nullopt;
}

// Of the periods in which containers with a CPU limit ran, those in which they were stopped.
std::optional<double> Probe::throttling(const std::vector<ContainerGroup>& containers) {
  std::optional<Counter> sum;
  for (const ContainerGroup& container : containers) {
    const KernelFile stat(container.folder / "cpu.stat");
    if (const auto grown = growth(container.folder.string(), stat.after("nr_throttled"), stat.after("nr_periods"))) {
      const Counter so_far = sum.value_or(Counter());
      sum = Counter{.part = so_far.part + grown->part, .whole = so_far.whole + grown->whole};
    }
  }
  return sum ? share_of(sum).value_or(0) : std::optional<double>();
}

// Of the busiest disk. The tenth number is the milliseconds in which it had a request in flight.
std::optional<double> Probe::saturation(Seconds now) {
  std::optional<double> highest;
  for (const std::filesystem::path& disk : folders_in(roots_.sys / "block")) {
    const std::string name = disk.filename().string();
    if (!name.starts_with("loop") && !name.starts_with("ram") && !name.starts_with("zram")) {
      highest = std::max(highest, share_of(growth(disk.string(), KernelFile(disk / "stat").at(9), 1000 * now.count())));
    }
  }
  return highest;
}

api::Signals Probe::measure(Seconds now, const std::vector<ContainerGroup>& containers) {
  before_ = std::exchange(latest_, {});
  const std::optional<double> busy = cpu_utilization();
  std::optional<double> cpu_pressure = pressure("cpu", &Probe::at_cpu_limit, containers, now);
  // With no cgroups in sight, as under v1, limits cannot be told apart. But tasks contend only for a CPU that is busy.
  if (containers.empty() && cpu_pressure && busy) {
    cpu_pressure = std::min(*cpu_pressure, *busy);
  }
  return {busy,
          memory_utilization(),
          cpu_pressure,
          pressure("memory", &Probe::at_memory_limit, containers, now),
          stalled(roots_.proc / "pressure" / "io", now),
          throttling(containers),
          saturation(now)};
}

}  // namespace berth::agent
