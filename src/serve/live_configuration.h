#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "config/configuration.h"
#include "io/kube/kubeconfig.h"
#include "serve/version_watch.h"

namespace berth {

class Metrics;

/// One reading of the configuration file, which has been found good.
struct LoadedConfiguration {
  Configuration configuration;
  std::string description;  ///< For /configz.
  std::string bytes;        ///< Of the file, just before it was read. Empty if it is not one that can be read again.
};

/// The configuration in force. It follows the file, of which it keeps the last good reading, and the control plane's
/// version, each on a thread of its own. For any thread.
class LiveConfiguration {
 public:
  struct Source {
    std::string path;
    LoadedConfiguration first;
    std::function<Result<LoadedConfiguration>()> read;
    std::optional<api::KubeVersion> kube_version;  ///< If it is not to be the API server's.
    api::FeatureGates gates;
  };

  /// `changed` is called, on that thread, once a new configuration is in force.
  LiveConfiguration(Source source, ClusterAccess access, Metrics& metrics, std::function<void()> changed);

  [[nodiscard]] LoadedConfiguration current() const;
  [[nodiscard]] std::uint64_t version() const { return version_; }
  /// Until it does, nothing may be decided.
  [[nodiscard]] bool knows_kube_version() const { return knows_kube_version_; }

 private:
  void follow(const std::stop_token& stop);
  Result<> take_up(const std::string& bytes);
  void take_version(const api::VersionChoice& choice);

  Source source_;
  ClusterAccess access_;
  Metrics& metrics_;
  std::function<void()> changed_;
  mutable std::mutex mutex_;
  LoadedConfiguration current_;
  std::atomic<std::uint64_t> version_ = 0;
  std::atomic<bool> knows_kube_version_ = false;
  std::optional<VersionWatch> version_watch_;
  std::jthread thread_;
};

}  // namespace berth
