#pragma once

#include <chrono>
#include <string>

#include "kube/kubeconfig.h"

namespace berth {

/// The bearer token of the moment: a fixed one, one from a file that may be replaced, or one from an exec plugin.
class Credentials {
 public:
  explicit Credentials(ClusterAccess access) : access_(std::move(access)), token_(access_.token) {}

  /// Reads the file or runs the plugin if that is due, and gives `http` any certificate that comes of it.
  /// After an error the earlier token stands.
  Result<> refresh(HttpClient& http);
  /// Call when the server has answered 401.
  void distrust();

  /// Empty if there is none.
  [[nodiscard]] const std::string& token() const { return token_; }

 private:
  using Clock = std::chrono::system_clock;

  Result<> run_plugin(const ExecPlugin& plugin, HttpClient& http);

  ClusterAccess access_;
  std::string token_;
  Clock::time_point last_refresh_;
  Clock::time_point next_refresh_;
};

}  // namespace berth
