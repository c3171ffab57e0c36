#pragma once

#include <chrono>
#include <string>

#include "io/http/certificate_watch.h"
#include "io/kube/kubeconfig.h"

namespace berth {

/// The bearer token and the certificates of the moment: fixed ones, ones from files that may be replaced, or ones from
/// an exec plugin.
class Credentials {
 public:
  /// `server` is for the log.
  Credentials(ClusterAccess access, const std::string& server)
      : access_(std::move(access)),
        token_(access_.token),
        files_(server, access_.endpoint.tls, access_.certificate_source) {}

  /// Reads the files or runs the plugin if that is due, and gives `http` any certificates that come of it.
  /// After an error the earlier token stands.
  Result<> refresh(HttpClient& http);
  /// Call when the server has answered 401.
  void distrust();

  /// Empty if there is none.
  [[nodiscard]] const std::string& token() const { return token_; }

 private:
  using Clock = std::chrono::system_clock;

  Result<> ask_plugin(const ExecPlugin& plugin, HttpClient& http);
  [[nodiscard]] Certificates certificates() const;

  ClusterAccess access_;
  std::string token_;
  CertificateWatch files_;
  ExecCredential from_plugin_;  ///< Its certificate and key, if it gave any, take the place of the files'.
  Clock::time_point last_refresh_;
  Clock::time_point next_refresh_;
};

}  // namespace berth
