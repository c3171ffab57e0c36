#pragma once

#include <string>
#include <vector>

#include "advice/survive/survive.h"

namespace berth {

/// What all the outages together do to one workload.
struct Weakness {
  WorkloadName workload;
  std::size_t replicas = 0;
  std::vector<std::string> fatal;      ///< The outages in which it loses every replica.
  std::vector<std::string> stranding;  ///< Those in which some of its pods are not rescheduled.
  std::size_t most_stranded = 0;
  std::string cause;  ///< A sentence, as is the next.
  std::string fix;    ///< Empty where none is known.

  [[nodiscard]] bool stays_down() const { return most_stranded >= replicas; }
  /// Whether all that is wrong is a short gap, while its one pod is replaced.
  [[nodiscard]] bool is_only_single() const { return replicas == 1 && stranding.empty(); }
};

/// The worst first. Where pods find no node, the cause is kube-scheduler's message.
std::vector<Weakness> find_weaknesses(const Survival& survival);

/// Plays the outages of the first `most` again, for a plain cause and a fix that has been tried.
Result<> diagnose_weaknesses(SimulatedCluster& simulated, const Survival& survival, std::vector<Weakness>& weaknesses,
                             std::size_t most, const Sharing& sharing);

}  // namespace berth
