#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "daemon/dispatcher.h"
#include "daemon/messages.h"

namespace berth {

/// Carries out commands against the API server, on the I/O thread, and reports how they ended.
class Writer {
 public:
  Writer(ApiClient& client, RateLimit limit, std::function<void(News)> tell)
      : client_(client), dispatcher_(client, limit), tell_(std::move(tell)) {}

  void carry_out(Command command);
  [[nodiscard]] bool is_idle() const { return dispatcher_.is_idle() && open_bindings_ == 0; }

 private:
  /// At most one status write for a pod is in flight, and none once its binding is: a late one would mark a running
  /// pod as unschedulable. Changes that pile up meanwhile are merged.
  struct StatusSlot {
    std::optional<command::SetStatus> waiting;
    bool in_flight = false;
    std::optional<command::Bind> then_bind;
  };

  void start_binding(command::Bind bind);
  void post_binding(const command::Bind& bind, unsigned failures);
  void read_back(const command::Bind& bind, const std::string& refusal, unsigned failures);
  void end_binding(const PodReference& pod, std::string failure);
  void evict(const command::Evict& eviction);
  void set_status(command::SetStatus status);
  void submit_status(const PodReference& pod);
  void end_status(const PodReference& pod, const HttpResponse& response);

  ApiClient& client_;
  Dispatcher dispatcher_;
  std::function<void(News)> tell_;
  std::map<std::string, StatusSlot> statuses_;  ///< By uid.
  std::size_t open_bindings_ = 0;
};

}  // namespace berth
