#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <span>
#include <string>

#include "io/http/http_server.h"
#include "io/kube/api_client.h"

namespace berth {

/// Asks the API server who a caller is and whether they may use a path, and remembers the answers briefly.
/// Safe to call from any thread; calls are made one at a time.
class Authorizer {
 public:
  Authorizer(const ClusterAccess& authentication, const ClusterAccess& authorization)
      : authentication_(authentication), authorization_(authorization) {}

  /// `own`, with the authority that signs the cluster's client certificates, as the API server publishes it. That is
  /// asked for again each minute. The result is for one thread at a time, and must not outlive this object.
  CertificateSource with_client_authority(CertificateSource own);

  /// The reply that refuses the request, or nothing if it may go on. `open_paths` are open to anyone; one that
  /// ends in * is a prefix.
  std::optional<Reply> refusal(const IncomingRequest& request, std::span<const std::string> open_paths = {});

 private:
  Result<std::string> client_authority();
  std::optional<Reply> review(const IncomingRequest& request);

  std::atomic<int> waiting_ = 0;
  std::mutex mutex_;
  ApiClient authentication_;
  ApiClient authorization_;
  std::map<IncomingRequest, std::optional<Reply>> remembered_;
  ApiClient::Clock::time_point forget_at_;
};

}  // namespace berth
