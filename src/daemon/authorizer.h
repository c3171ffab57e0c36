#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "kube/api_client.h"
#include "net/http_server.h"

namespace berth {

/// Asks the API server who a caller is and whether they may use a path, and remembers the answers briefly.
/// Safe to call from any thread; calls are made one at a time.
class Authorizer {
 public:
  Authorizer(const ClusterAccess& authentication, const ClusterAccess& authorization)
      : authentication_(authentication), authorization_(authorization) {}

  /// The authority that signs the cluster's client certificates, as the API server publishes it.
  Result<std::string> client_authority();

  /// The reply that refuses the request, or nothing if it may go on.
  std::optional<Reply> refusal(const IncomingRequest& request);

 private:
  std::optional<Reply> review(const IncomingRequest& request);

  std::atomic<int> waiting_ = 0;
  std::mutex mutex_;
  ApiClient authentication_;
  ApiClient authorization_;
  std::map<IncomingRequest, std::optional<Reply>> remembered_;
  ApiClient::Clock::time_point forget_at_;
};

}  // namespace berth
