#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <vector>

#include "base/interface.h"
#include "config/extenders.h"
#include "io/kube/api_client.h"
#include "serve/messages.h"

namespace berth {

/// Calls extenders, and blocks until they answer. It belongs to one thread.
/// Extenders are sent whole objects, which the state does not keep, so those are read from the API server.
class ExtenderClient : public Interface {
 public:
  static Result<std::unique_ptr<ExtenderClient>> make(const ClusterAccess& cluster,
                                                      const std::vector<ExtenderSettings>& settings);

  virtual event::ExtendersAnswered consult(const command::CallExtenders& question) = 0;
  /// False if an ignorable extender failed, which leaves the binding to the API server.
  virtual Result<bool> bind(const command::Bind& bind, std::size_t extender) = 0;
};

}  // namespace berth
