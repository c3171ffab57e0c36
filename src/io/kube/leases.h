#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/interface.h"
#include "io/kube/api_client.h"

namespace berth {

struct Lease {
  std::string name;
  std::string holder;
  std::chrono::seconds duration{};
  std::map<std::string, std::string> labels;
  std::map<std::string, std::string> annotations;

  // The rest is as it was read, and empty in a lease that is yet to be made.
  std::string version;
  std::string renewed;
  std::string body;  ///< So that a write keeps what berth does not know of.
};

/// The Leases of one namespace. Each call blocks, and a write fails if the lease has changed since it was read.
class Leases : public Interface {
 public:
  virtual Result<std::optional<Lease>> get(const std::string& name) = 0;
  /// As they all were at one moment.
  virtual Result<std::vector<Lease>> list(const std::string& label, const std::string& value) = 0;
  /// Makes or renews the lease, and returns it as it is then.
  virtual Result<Lease> put(const Lease& lease) = 0;
  virtual Result<> remove(const Lease& lease) = 0;
};

/// Those of an API server, over a connection of their own so that no backlog can delay a renewal.
class ApiLeases final : public Leases {
 public:
  ApiLeases(const ClusterAccess& access, const std::string& namespace_name, std::chrono::milliseconds timeout);

  Result<std::optional<Lease>> get(const std::string& name) override;
  Result<std::vector<Lease>> list(const std::string& label, const std::string& value) override;
  Result<Lease> put(const Lease& lease) override;
  Result<> remove(const Lease& lease) override;

  [[nodiscard]] ApiClient& client() { return client_; }

 private:
  [[nodiscard]] std::string path_of(const std::string& name) const { return collection_ + "/" + url_escape(name); }

  ApiClient client_;
  std::string collection_;
  std::chrono::milliseconds timeout_;
};

/// Tells when a lease has expired. No clocks are compared: it has, when it has not changed for its duration as seen
/// from here.
class LeaseAge {
 public:
  using Clock = std::chrono::steady_clock;

  /// `now` is after the lease was read.
  void observe(const Lease& lease, Clock::time_point now) {
    if (lease.holder != holder_ || lease.renewed != renewed_) {
      holder_ = lease.holder;
      renewed_ = lease.renewed;
      expiry_ = now + lease.duration;
    }
  }
  [[nodiscard]] Clock::time_point expiry() const { return expiry_; }

 private:
  std::string holder_;
  std::string renewed_;
  Clock::time_point expiry_;
};

}  // namespace berth
