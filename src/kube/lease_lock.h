#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "kube/api_client.h"

namespace berth {

/// A Lease, taken and renewed by client-go's rules, so that berth and kube-scheduler can contend for one lock.
/// No clocks are compared: a lease has expired when it has not changed for its duration, as seen from here.
class LeaseLock {
 public:
  struct Terms {
    std::string namespace_name;
    std::string name;
    std::string identity;
    std::chrono::seconds duration;
  };

  LeaseLock(ApiClient& client, Terms terms) : client_(client), terms_(std::move(terms)) {}

  /// Takes or renews the lease, blocking for up to `timeout` a request. False if another holds it.
  Result<bool> try_hold(std::chrono::milliseconds timeout);
  /// Lets the next holder in at once.
  Result<> release(std::chrono::milliseconds timeout);

  [[nodiscard]] const std::string& holder() const { return record_.holder; }

 private:
  struct Record {
    std::string body;  ///< Empty if there is no lease, or it must be read again.
    std::string holder;
    std::string renewed;
    std::chrono::seconds duration{};
  };

  [[nodiscard]] std::string collection() const;
  void observe(std::string body);
  HttpResponse write(const std::string& holder, std::chrono::seconds duration, std::chrono::milliseconds timeout);

  ApiClient& client_;
  Terms terms_;
  Record record_;
  ApiClient::Clock::time_point changed_;
};

}  // namespace berth
