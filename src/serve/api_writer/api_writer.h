#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "serve/api_writer/event_recorder.h"
#include "serve/messages.h"

namespace berth {

/// Carries out commands against the API server, on the I/O thread, and reports how they ended.
class Writer {
 public:
  Writer(ApiClient& client, Dispatcher& dispatcher, EventRecorder& events, std::function<void(Event)> tell)
      : client_(client), dispatcher_(dispatcher), events_(events), tell_(std::move(tell)) {}

  /// Calls `extender`, if it is given, in place of posting the binding. It must end in one call of after_extender().
  void bind(command::Bind bind, std::function<void(const command::Bind&)> extender = {});
  /// `outcome` is false where the extender has left the binding to us.
  void after_extender(const command::Bind& bind, const Result<bool>& outcome);
  void evict(const command::Evict& eviction);
  void set_status(command::SetStatus status);
  void drop_status(const ObjectReference& pod);

  [[nodiscard]] std::size_t open_bindings() const { return open_bindings_; }

 private:
  /// At most one status write for a pod is in flight, and none once its binding is: a late one would mark a running
  /// pod as unschedulable. Changes that pile up meanwhile are merged.
  struct StatusSlot {
    std::optional<command::SetStatus> waiting;
    bool in_flight = false;
    std::vector<std::function<void()>> then_bind;
  };

  void begin_binding(command::Bind bind, std::function<void(const command::Bind&)> extender);
  void post_binding(const command::Bind& bind, unsigned failures);
  void read_back(const command::Bind& bind, const std::string& refusal, unsigned failures);
  void end_binding(const command::Bind& bind, event::BindEnded::Outcome outcome, std::string reason = "");
  void submit_status(const ObjectReference& pod);
  void end_status(const ObjectReference& pod, const HttpResponse& response);

  ApiClient& client_;
  Dispatcher& dispatcher_;
  EventRecorder& events_;
  std::function<void(Event)> tell_;
  std::map<std::string, StatusSlot> statuses_;  ///< By uid.
  /// By node, the bindings that keep their order. The first is under way.
  std::map<std::string, std::deque<std::function<void()>>> turns_;
  std::size_t open_bindings_ = 0;
};

}  // namespace berth
