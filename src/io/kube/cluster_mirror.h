#pragma once

#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "api/manifest.h"
#include "io/kube/kubeconfig.h"
#include "io/kube/reflector.h"

namespace berth {

/// A copy of a cluster's objects, which watches keep up to date on a thread of its own. It only reads.
class ClusterMirror {
 public:
  /// Returns once every kind that may be read has been listed. The kinds must outlive the mirror.
  static Result<std::unique_ptr<ClusterMirror>> start(const ClusterAccess& access,
                                                      std::span<const api::Kind* const> kinds);
  explicit ClusterMirror(const ClusterAccess& access) : access_(access), client_(access) {}
  ~ClusterMirror();
  ClusterMirror(const ClusterMirror&) = delete;
  ClusterMirror& operator=(const ClusterMirror&) = delete;

  /// It grows with every change.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  /// As read_cluster(). The few objects that cannot be watched are listed now, so it fails while the server is away.
  Result<> read(api::Pool& pool, api::Input& input) const;

 private:
  struct Table {
    const api::Kind* kind;
    std::map<std::string, StoredObject> objects;
    std::optional<bool> is_listed;  ///< Nothing until its first list has ended.
  };

  void follow(Table& table);

  ClusterAccess access_;
  std::vector<api::Unlisted> unlisted_;
  std::map<std::string, std::string> installed_profiles_;

  mutable std::mutex mutex_;
  std::list<Table> tables_;
  std::atomic<std::uint64_t> version_ = 0;

  api::Pool pool_;
  Decoder decoder_{.pool = pool_};
  std::list<Reflector> reflectors_;
  ApiClient client_;
  bool is_stopped_ = false;
  std::jthread thread_;
};

}  // namespace berth
