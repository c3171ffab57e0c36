#pragma once

#include <functional>
#include <stop_token>
#include <thread>
#include <vector>

#include "io/kube/lister.h"
#include "plugins/load/load_store.h"

namespace berth {

struct PrometheusLoad {
  std::vector<api::NodeLoad> nodes;
  std::vector<std::string> warnings;  ///< One for each query that gave no sample. The caller must show them.
};

/// Asks each query once, with the token and the certificates that the files hold now. A series is for the node that its
/// label names, less any port.
Result<PrometheusLoad> query_load(const PrometheusSource& source, const std::stop_token& stop = {});

/// Asks again and again on the thread that it returns, and reports as gone the nodes that drop out.
/// `asked` is called after each attempt. Failures and empty answers are logged. A failure leaves the samples to grow
/// stale.
std::jthread follow_load(PrometheusSource source, std::function<void(StoredObject)> changed,
                         std::function<void()> asked);

}  // namespace berth
