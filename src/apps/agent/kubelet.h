#pragma once

#include <filesystem>

#include "api/quantity.h"
#include "apps/agent/machine.h"

namespace berth::agent {

/// Of one resource in one NUMA zone, in the scheduler's whole numbers.
struct ZoneResource {
  std::int64_t capacity = 0;
  std::int64_t allocatable = 0;
  std::int64_t available = 0;
};

/// What a kubelet's configuration and checkpoint files say.
struct Kubelet {
  /// Part of what one pod was given.
  struct Grant {
    std::string pod_uid;
    std::string resource;
    Cpus cpus;
    std::int64_t node = -1;  ///< Of memory or of a device. Negative for none, or for several.
    std::int64_t bytes = 0;
    std::string device;
  };

  std::string policy;
  std::string scope;
  bool prefers_closest = false;
  bool pins_cpus = false;
  Cpus reserved_cpus;
  std::int64_t reserved_count = 0;                                 ///< Where it does not say which.
  std::map<unsigned, std::map<std::string, ZoneResource>> memory;  ///< By NUMA node. Empty unless it pins memory.
  std::map<std::string, std::vector<std::string>> devices;         ///< The healthy ones, by resource.
  std::vector<Grant> grants;  ///< It keeps those of pods that have ended, until it next admits one.
};

/// A checkpoint that is not there is of a manager that is off. One that cannot be read is an error.
Result<Kubelet> read_kubelet(const std::filesystem::path& root, const std::filesystem::path& configuration);

}  // namespace berth::agent
