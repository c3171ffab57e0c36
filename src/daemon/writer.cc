#include "daemon/writer.h"

#include <spdlog/spdlog.h>

#include "base/overloaded.h"
#include "base/string_map.h"

namespace berth {
namespace {

using Lane = Dispatcher::Lane;

/// Whether the response shows this pod, and without a node.
bool shows_unbound(const HttpResponse& response, const PodReference& pod) {
  api::Document document;
  if (!api::JsonParser().parse(response.body, 1, document)) {
    return false;
  }
  api::Reading reading{.document = document};
  return reading.object()["metadata"]["uid"].text() == pod.uid && reading.object()["spec"]["nodeName"].text().empty();
}

}  // namespace

void Writer::carry_out(Command command) {
  std::visit(Overloaded{
                 [&](command::Bind& bind) { start_binding(std::move(bind)); },
                 [&](command::Evict& eviction) { evict(eviction); },
                 [&](command::SetStatus& status) { set_status(std::move(status)); },
             },
             command);
}

void Writer::start_binding(command::Bind bind) {
  ++open_bindings_;
  if (StatusSlot* slot = find_in(statuses_, bind.pod.uid)) {
    slot->waiting.reset();
    if (slot->in_flight) {
      slot->then_bind = std::move(bind);
      return;
    }
  }
  post_binding(bind, 0);
}

// A binding with no clear answer may yet take effect, so it is repeated: the same one twice does no harm.
void Writer::post_binding(const command::Bind& bind, unsigned failures) {
  constexpr unsigned most_server_errors = 4;
  dispatcher_.submit(Lane::urgent,
                     {.request = [bind] { return bind_pod(bind.pod, bind.node); },
                      .done =
                          [this, bind, failures](const HttpResponse& response) {
                            const bool is_unanswered = !response.failure.empty() || response.status == 504;
                            if (response.ok()) {
                              spdlog::debug("bound {} to {}", bind.pod.key(), bind.node);
                              end_binding(bind.pod, "");
                            } else if (is_unanswered || (is_transient(response) && failures < most_server_errors)) {
                              client_.retry(response, failures,
                                            [this, bind, failures] { post_binding(bind, failures + 1); });
                            } else {
                              read_back(bind, describe_failure(response), 0);
                            }
                          }});
}

// A refusal may mean that an earlier try got through. If the pod is bound or gone, the watch will say so.
void Writer::read_back(const command::Bind& bind, const std::string& refusal, unsigned failures) {
  dispatcher_.submit(
      Lane::urgent, {.request = [bind] { return get_pod(bind.pod); },
                     .done =
                         [this, bind, refusal, failures](const HttpResponse& response) {
                           if (is_transient(response) || response.status == 401) {
                             client_.retry(response, failures,
                                           [this, bind, refusal, failures] { read_back(bind, refusal, failures + 1); });
                           } else {
                             const bool is_settled =
                                 response.status == 404 || (response.ok() && !shows_unbound(response, bind.pod));
                             end_binding(bind.pod, is_settled ? "" : refusal);
                           }
                         }});
}

void Writer::end_binding(const PodReference& pod, std::string failure) {
  --open_bindings_;
  tell_(news::BindEnded{.pod = pod, .failure = std::move(failure)});
}

void Writer::evict(const command::Evict& eviction) {
  const auto succeeded = [this, pod = eviction.pod](const HttpResponse& response) {
    if (!response.ok() && response.status != 404) {
      spdlog::warn("cannot preempt {}: {}", pod.key(), describe_failure(response));
      tell_(news::EvictionFailed{pod});
    }
    return response.ok();
  };
  dispatcher_.submit(Lane::urgent,
                     {.request = [eviction] { return mark_as_victim(eviction.pod, eviction.scheduler_name); },
                      .done =
                          [this, pod = eviction.pod, succeeded](const HttpResponse& response) {
                            if (succeeded(response)) {
                              dispatcher_.submit(Lane::urgent,
                                                 {.request = [pod] { return delete_pod(pod); }, .done = succeeded});
                            }
                          }});
}

void Writer::set_status(command::SetStatus status) {
  const PodReference pod = status.pod;
  const auto [entry, is_new] = statuses_.try_emplace(pod.uid);
  if (const std::optional<command::SetStatus>& earlier = entry->second.waiting) {
    StatusChange& change = status.change;
    if (change.condition && earlier->change.condition) {
      change.condition->is_transition = earlier->change.condition->is_transition;
    }
    change.condition = change.condition ? change.condition : earlier->change.condition;
    change.nominated_node = change.nominated_node ? change.nominated_node : earlier->change.nominated_node;
  }
  entry->second.waiting = std::move(status);
  if (is_new) {
    submit_status(pod);
  }
}

void Writer::submit_status(const PodReference& pod) {
  const auto request = [this, uid = pod.uid]() -> std::optional<HttpRequest> {
    StatusSlot& slot = statuses_.at(uid);
    const std::optional<command::SetStatus> status = std::exchange(slot.waiting, std::nullopt);
    if (!status) {
      statuses_.erase(uid);
      return std::nullopt;
    }
    slot.in_flight = true;
    return change_status(status->pod, status->change);
  };
  dispatcher_.submit(Lane::status, {.request = request,
                                    .done = [this, pod](const HttpResponse& response) { end_status(pod, response); }});
}

void Writer::end_status(const PodReference& pod, const HttpResponse& response) {
  StatusSlot slot = std::move(statuses_.extract(pod.uid).mapped());
  if (!response.ok() && response.status != 404) {
    spdlog::warn("cannot update the status of {}: {}", pod.key(), describe_failure(response));
    tell_(news::StatusFailed{pod});
  }
  if (slot.then_bind) {
    post_binding(*slot.then_bind, 0);
  } else if (slot.waiting) {
    set_status(std::move(*slot.waiting));
  }
}

}  // namespace berth
