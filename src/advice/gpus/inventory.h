#pragma once

#include <span>

#include "state/cluster_state.h"

namespace berth {

/// The GPUs of one model that are given out in one way.
struct GpuStock {
  std::string model;
  std::string_view unit;  ///< "GPU", "time slice" or "MIG instance".
  std::size_t nodes = 0;
  double total = 0;
  double free = 0;
  double stranded = 0;  ///< The part of `free` that none of the pods asked about could use.
};

/// Over whole and shared GPUs, time slices, MIG instances, and the devices of GPU drivers for DRA. A free part is
/// stranded if it is too small for each of `pods` that asks for such a thing, or if its node lacks the CPU, the
/// memory or the other devices that the pod needs. Nothing is stranded if none of them asks.
std::vector<GpuStock> take_gpu_stock(const ClusterState& cluster, std::span<const PodId> pods);

bool asks_for_gpus(const ClusterState& cluster, const PodShape& pod);

}  // namespace berth
