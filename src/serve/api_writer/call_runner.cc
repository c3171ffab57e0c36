#include "serve/api_writer/call_runner.h"

namespace berth {

void CallRunner::submit(command::Call call) {
  std::deque<command::Call>& queue = queues_[call.call->key];
  ApiCall& added = *queue.emplace_back(std::move(call)).call;
  if (queue.size() == 1) {
    take_step(added, added.start());
  }
}

void CallRunner::take_step(ApiCall& call, ApiCall::Step step) {
  if (step.request) {
    const auto done = [this, &call](const HttpResponse& response) {
      if (ApiCall::Step next = call.resume(response); next.failures) {
        client_.retry(response, *next.failures, [this, &call, next] { take_step(call, next); });
      } else {
        take_step(call, std::move(next));
      }
    };
    dispatcher_.submit(Dispatcher::Urgency::urgent,
                       {.request = [request = std::move(step.request)] { return request; }, .done = done});
    return;
  }
  const auto queue = queues_.find(call.key);
  tell_(event::CallEnded{.ticket = queue->second.front().ticket, .outcome = call.outcome});
  queue->second.pop_front();
  if (queue->second.empty()) {
    queues_.erase(queue);
  } else {
    ApiCall& next = *queue->second.front().call;
    take_step(next, next.start());
  }
}

}  // namespace berth
