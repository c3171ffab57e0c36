#include "agent/probe.h"

#include <fmt/core.h>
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
  EXPECT_THAT(measure(105), ElementsAre(share(0.3), share(0.4), share(0.2), absent, absent, share(0.1), share(0.7)));
  run_for(1);  // The counters have been reset.
  EXPECT_THAT(measure(110), ElementsAre(absent, share(0.4), absent, absent, absent, absent, absent));
}

}  // namespace
}  // namespace berth::agent
