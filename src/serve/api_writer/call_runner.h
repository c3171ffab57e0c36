#pragma once

#include <deque>
#include <map>

#include "serve/api_writer/dispatcher.h"
#include "serve/messages.h"

namespace berth {

/// Runs plugins' ApiCalls on the I/O thread, those of one key in order.
class CallRunner {
 public:
  CallRunner(ApiClient& client, Dispatcher& dispatcher, std::function<void(Event)> tell)
      : client_(client), dispatcher_(dispatcher), tell_(std::move(tell)) {}

  void submit(command::Call call);
  [[nodiscard]] bool is_idle() const { return queues_.empty(); }

 private:
  /// For the first call of its key.
  void take_step(ApiCall& call, ApiCall::Step step);

  ApiClient& client_;
  Dispatcher& dispatcher_;
  std::function<void(Event)> tell_;
  std::map<std::string, std::deque<command::Call>> queues_;
};

}  // namespace berth
