#pragma once

#include "advice/gpus/inventory.h"
#include "report/json.h"
#include "report/table.h"

namespace berth::report {

/// `for_whom` ends the sentence "Stranded is what is free, and of no use to". It writes nothing if there are no GPUs.
void write_gpus(const Page& page, const std::vector<GpuStock>& stocks, std::string_view for_whom);
/// Adds `gpus`, if there are any.
void add_gpus(const std::vector<GpuStock>& stocks, Json& report);
/// The indexes of the node's GPUs that a placed pod has or shares. Empty where they are not accounted one by one.
std::vector<std::size_t> gpus_of(const ClusterState& cluster, PodId pod);

}  // namespace berth::report
