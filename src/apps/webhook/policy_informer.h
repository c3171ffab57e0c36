#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <thread>

#include "io/kube/reflector.h"
#include "sim/admission/policy_cache.h"

namespace berth::webhook {

/// A PolicyCache that follows a cluster, on a thread of its own. Any other thread may call any of this.
class PolicyInformer {
 public:
  /// Objects that were read just now. A watch may be behind with them.
  struct Fresh {
    std::vector<api::Repository> repositories;
    std::optional<api::Node> node;
  };

  /// An error if a kind cannot be listed: with no policies in sight, every pod would pass.
  static Result<std::unique_ptr<PolicyInformer>> open(const ClusterAccess& access);

  explicit PolicyInformer(const ClusterAccess& access) : client_(access) {}
  ~PolicyInformer();
  PolicyInformer(const PolicyInformer&) = delete;
  PolicyInformer& operator=(const PolicyInformer&) = delete;

  [[nodiscard]] bool is_ready() const { return unlisted_ == 0; }

  /// One caller at a time is shown the cache. What is `fresh` counts for that call alone, so that the watches keep
  /// their order.
  void consult(const std::function<void(const PolicyCache&)>& reader, const Fresh& fresh = {});

  /// Blocks, for a few seconds at most.
  HttpResponse call(HttpRequest request);
  /// Nothing if there is no such object.
  Result<std::optional<api::Object>> fetch(std::string_view kind, const std::string& name);

 private:
  void follow(const api::Kind& kind);

  ApiClient client_;
  api::Pool pool_;
  Decoder decoder_{.pool = pool_};
  std::deque<Reflector> reflectors_;
  std::atomic<int> unlisted_ = 0;
  std::mutex mutex_;
  PolicyCache cache_;
  std::jthread thread_;
};

}  // namespace berth::webhook
