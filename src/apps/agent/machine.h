#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"

namespace berth::agent {

using Cpus = std::set<unsigned>;

/// As the kernel writes them: "0-3,8". Empty for anything else.
Cpus parse_cpus(const std::string& list);
std::string format_cpus(const Cpus& cpus);

/// The layout of the hardware. A `node` is the number of a NUMA node, and is missing where there is no single one.
struct Machine {
  struct NumaNode {
    Cpus cpus;
    std::uint64_t bytes = 0;
    std::map<unsigned, std::uint64_t> distances;
  };

  struct Cache {
    Cpus cpus;
    std::uint64_t bytes = 0;
    std::optional<unsigned> node;
  };

  struct Device {
    std::string address;  ///< As in 0000:3b:00.0.
    std::string root;     ///< As in pci0000:3a, which is how DRA drivers name it.
    bool is_gpu = false;
    bool is_nic = false;
    std::optional<unsigned> node;
  };

  std::map<unsigned, NumaNode> nodes;
  std::vector<Cache> caches;  ///< Of level 3.
  std::vector<Device> devices;
};

/// Through hwloc, whose variables HWLOC_XMLFILE and HWLOC_SYNTHETIC describe another machine than this one.
Result<Machine> discover_machine();

}  // namespace berth::agent
