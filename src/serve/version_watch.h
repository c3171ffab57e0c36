#pragma once

#include <functional>
#include <optional>
#include <thread>

#include "api/kube_version.h"
#include "io/kube/api_client.h"

namespace berth {

/// Follows the version of a control plane, which may be upgraded at any time.
class VersionWatch {
 public:
  /// `changed` is told the first version that is found, at once if the server answers, and then each new one, on a
  /// thread of the watch's own.
  VersionWatch(const ClusterAccess& access, std::function<void(const api::VersionChoice&)> changed);

 private:
  void ask();

  ApiClient client_;
  std::function<void(const api::VersionChoice&)> changed_;
  std::optional<api::VersionChoice> told_;
  std::optional<api::VersionChoice> last_seen_;
  unsigned failures_ = 0;
  std::jthread thread_;
};

}  // namespace berth
