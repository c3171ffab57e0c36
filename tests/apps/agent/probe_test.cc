#include "apps/agent/probe.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

namespace berth::agent {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Optional;

class Host : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }

  void run_for(int seconds) const {
    write("proc/stat", fmt::format("cpu  {0} 0 {0} {1} {1} 0 0 {0} {0} 0\n", 10 * seconds, 35 * seconds));
    write("proc/meminfo", "MemTotal: 1000 kB\nMemFree: 100 kB\nMemAvailable: 600 kB\n");
    write("proc/pressure/cpu", fmt::format("some avg10=0.00 total={}\nfull avg10=0.00 total=0\n", 200'000 * seconds));
    write("proc/pressure/io", "nonsense\n");
    write("sys/block/vda/stat", fmt::format("0 0 0 0 0 0 0 0 0 {} 0\n", 700 * seconds));
    write("sys/block/loop0/stat", fmt::format("0 0 0 0 0 0 0 0 0 {} 0\n", 1000 * seconds));
    write("cgroup/cgroup.controllers", "cpu\n");
    write(fmt::format("cgroup/docker/{}/cpu.stat", std::string(64, 'a')),
          fmt::format("nr_periods {}\nnr_throttled {}\n", 10 * seconds, seconds));
  }

  api::Signals measure(int seconds) { return probe.measure(Seconds(seconds), find_containers(root / "cgroup")); }

  std::filesystem::path root = std::filesystem::temp_directory_path() / fmt::format("berth-host-{}", getpid());
  Probe probe{{.proc = root / "proc", .sys = root / "sys", .cgroup = root / "cgroup"}};
};

auto share(double value) { return Optional(DoubleNear(value, 1e-9)); }

TEST_F(Host, CountersBecomeSharesAndWhatIsMissingStaysAbsent) {
  constexpr std::nullopt_t absent = std::nullopt;
  run_for(100);
  EXPECT_THAT(measure(100), ElementsAre(absent, share(0.4), absent, absent, absent, absent, absent));
  run_for(105);
  EXPECT_THAT(measure(105), ElementsAre(share(0.3), share(0.4), share(0.1), absent, absent, share(0.1), share(0.7)));
  run_for(1);  // The counters have been reset.
  EXPECT_THAT(measure(110), ElementsAre(absent, share(0.4), absent, absent, absent, absent, absent));
}

/// A node with two pods, whose counters grow at steady rates.
class TwoPods : public Host {
 protected:
  struct Rates {
    double node = 0;       ///< The share of the time that the kernel says is stalled.
    double limited = 0;    ///< The same for the pod that is always at its limit.
    double neighbour = 0;  ///< And for the other.
    bool is_pod_limit = false;
  };

  std::optional<double> pressure(api::Signal signal, const Rates& rates) {
    const std::string resource = signal == api::Signal::cpu_pressure ? "cpu" : "memory";
    const auto pod = [](char digit) { return "cgroup/kubepods/pod" + std::string(32, digit); };
    const auto container = [&](char digit) { return fmt::format("{}/{}", pod(digit), std::string(64, digit)); };
    const std::string limit = rates.is_pod_limit ? pod('a') : container('a');
    api::Signals signals;
    for (const int seconds : {100, 110}) {
      const auto stalled = [&](double rate) { return fmt::format("some total={:.0f}\n", rate * seconds * 1e6); };
      write("cgroup/cgroup.controllers", "cpu memory\n");
      write("proc/pressure/" + resource, stalled(rates.node));
      write(fmt::format("{}/{}.pressure", container('a'), resource), stalled(rates.limited));
      write(fmt::format("{}/{}.pressure", container('b'), resource), stalled(rates.neighbour));
      write(limit + "/cpu.stat", fmt::format("nr_periods {0}\nnr_throttled {0}\n", 10 * seconds));
      write(limit + "/memory.events", fmt::format("high 0\nmax {}\n", seconds));
      signals = measure(seconds);
    }
    return signals[static_cast<std::size_t>(signal)];
  }
};

TEST_F(TwoPods, WaitingForOnesOwnLimitIsNoPressure) {
  EXPECT_THAT(pressure(api::Signal::cpu_pressure, {.node = 0.3, .limited = 0.9}), share(0));
  EXPECT_THAT(pressure(api::Signal::memory_pressure, {.node = 0.3, .limited = 0.9}), share(0));
}

TEST_F(TwoPods, TheLimitMayBeThePods) {
  EXPECT_THAT(pressure(api::Signal::cpu_pressure, {.node = 0.3, .limited = 0.9, .is_pod_limit = true}), share(0));
}

TEST_F(TwoPods, WhatTheLimitDoesNotExplainStillCounts) {
  EXPECT_THAT(pressure(api::Signal::cpu_pressure, {.node = 0.8, .limited = 0.9, .neighbour = 0.4}), share(0.4));
  EXPECT_THAT(pressure(api::Signal::memory_pressure, {.node = 0.8, .limited = 0.1}), share(0.7));
}

TEST_F(Host, WithoutCgroupsCpuPressureIsAtMostTheUtilization) {
  api::Signals signals;
  for (const int seconds : {100, 110}) {
    write("proc/stat", fmt::format("cpu {} 0 0 {} 0 0 0 0\n", seconds, 9 * seconds));
    write("proc/pressure/cpu", fmt::format("some total={}\n", 900'000 * seconds));
    signals = measure(seconds);
  }
  EXPECT_THAT(signals[static_cast<std::size_t>(api::Signal::cpu_pressure)], share(0.1));
}

}  // namespace
}  // namespace berth::agent
