#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "apps/heal/isolation.h"
#include "apps/heal/metrics.h"
#include "apps/heal/settings.h"
#include "io/http/http_server.h"
#include "io/kube/requests/event_requests.h"

namespace berth {

/// Isolates the nodes that Alertmanager reports as not ready, drains them on a thread of its own, and releases them.
/// All that it must remember is on the Nodes, so a restart or a new leader goes on where the last left off.
class Healer {
 public:
  /// It does nothing while `is_leading` says no.
  Healer(const ClusterAccess& access, HealingSettings settings, std::string instance, HealingMetrics& metrics,
         std::function<bool()> is_leading);

  /// Takes the body of a notification. Any thread may call this.
  Reply take(std::string_view notification);

 private:
  using Verdicts = std::map<std::string, std::string>;  ///< By node.

  struct Round {
    std::size_t evictions_left;
    ApiClient::Clock::time_point end;
    HealingMetrics::Drains drains;
    std::optional<Result<>> outage;  ///< What check_outage() has found.
  };

  [[nodiscard]] bool may_write() const { return settings_.acts && is_leading_() && !stop_.stop_requested(); }
  /// Fails if so many of all the nodes are down that nothing may be done. `released` are no longer isolated.
  [[nodiscard]] Result<> check_share(const std::vector<NodeHealth>& nodes,
                                     const std::set<std::string>& released = {}) const;
  /// Returns the HTTP status.
  int answer(const std::map<std::string, bool>& firing, const std::vector<NodeHealth>& nodes, Verdicts& verdicts);
  Result<> isolate(const NodeHealth& node);
  Result<> release(const NodeHealth& node, std::string_view why);
  Result<> write(const HttpRequest& request);
  void announce(const NodeEvent& event);

  Result<> tend();
  Result<> check_outage(Round& round);
  Result<> drain(const NodeHealth& node, Round& round);
  void evict(const NodeHealth& node, const ObjectReference& pod, Round& round);
  /// Once, for as long as the reason stays the same.
  void report(const NodeHealth& node, const ObjectReference& pod, std::string_view reason, const std::string& why);

  HealingSettings settings_;
  std::string instance_;
  HealingMetrics& metrics_;
  std::function<bool()> is_leading_;
  std::timed_mutex mutex_;  ///< Over all the rest.
  ApiClient client_;
  std::map<std::string, std::string_view> reported_;  ///< By uid: what was last said of a pod that has not left.
  std::map<std::string, std::string_view> still_reported_;
  std::minstd_rand random_{std::random_device()()};
  std::stop_token stop_;
  std::jthread thread_;
};

}  // namespace berth
