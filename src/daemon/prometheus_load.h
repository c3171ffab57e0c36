#pragma once

#include <functional>
#include <stop_token>
#include <thread>
#include <vector>

#include "engine/load_reader.h"
#include "kube/lister.h"

namespace berth {

/// Asks each query once. A series is for the node that its label names, less any port.
Result<std::vector<api::NodeLoad>> query_load(const PrometheusSource& source, const std::stop_token& stop = {});

/// Asks again and again on the thread that it returns, and reports as gone the nodes that drop out.
/// `asked` is called after each attempt. A failure is logged, and leaves the samples to grow stale.
std::jthread follow_load(PrometheusSource source, std::function<void(StoredObject)> changed,
                         std::function<void()> asked);

}  // namespace berth
