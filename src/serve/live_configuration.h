#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "config/configuration.h"
#include "io/kube/kubeconfig.h"

namespace berth {

class Metrics;

/// One reading of the configuration file, which has been found good.
struct LoadedConfiguration {
  Configuration configuration;
  std::string description;  ///< For /configz.
  std::string bytes;        ///< Of the file, just before it was read. Empty if it is not one that can be read again.
};

/// The configuration in force. It follows the file on a thread of its own, and keeps the last good one. For any thread.
class LiveConfiguration {
 public:
  struct Source {
    std::string path;
    LoadedConfiguration first;
    std::function<Result<LoadedConfiguration>()> read;
  };

  /// `changed` is called, on that thread, once a new configuration is in force.
  LiveConfiguration(Source source, ClusterAccess access, Metrics& metrics, std::function<void()> changed);

  [[nodiscard]] LoadedConfiguration current() const;
  [[nodiscard]] std::uint64_t version() const { return version_; }

 private:
  void follow(const std::stop_token& stop);
  Result<> take_up(const std::string& bytes);

  Source source_;
  ClusterAccess access_;
  Metrics& metrics_;
  std::function<void()> changed_;
  mutable std::mutex mutex_;
  LoadedConfiguration current_;
  std::atomic<std::uint64_t> version_ = 0;
  std::jthread thread_;
};

}  // namespace berth
