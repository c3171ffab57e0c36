#include "serve/api_writer/api_writer.h"

#include <spdlog/spdlog.h>

#include "api/decode/answer.h"
#include "base/string_map.h"

namespace berth {
namespace {

using Outcome = event::BindEnded::Outcome;

Outcome outcome_shown_by(const HttpResponse& response, const command::Bind& bind) {
  if (!response.ok()) {
    return response.status == 404 ? Outcome::overtaken : Outcome::refused;
  }
  Answer pod(response.body);
  const std::string_view node = pod["spec"]["nodeName"].text();
  if (pod["metadata"]["uid"].text() != bind.pod.uid || (!node.empty() && node != bind.node)) {
    return Outcome::overtaken;
  }
  if (!node.empty()) {
    return Outcome::bound;
  }
  return pod["metadata"]["resourceVersion"].text() != bind.version && !bind.extender ? Outcome::stale
                                                                                     : Outcome::refused;
}

}  // namespace

void Writer::bind(command::Bind bind, std::function<void(const command::Bind&)> extender) {
  ++open_bindings_;
  if (!bind.keeps_order) {
    begin_binding(std::move(bind), std::move(extender));
    return;
  }
  auto& turns = turns_[bind.node];
  turns.emplace_back([this, bind = std::move(bind), extender = std::move(extender)] { begin_binding(bind, extender); });
  if (turns.size() == 1) {
    turns.front()();
  }
}

void Writer::begin_binding(command::Bind bind, std::function<void(const command::Bind&)> extender) {
  drop_status(bind.pod);
  StatusSlot* slot = find_in(statuses_, bind.pod.uid);
  auto go = [this, bind = std::move(bind), extender = std::move(extender)] {
    extender ? extender(bind) : post_binding(bind, 0);
  };
  if (slot != nullptr && slot->in_flight) {
    slot->then_bind.emplace_back(std::move(go));
  } else {
    go();
  }
}

void Writer::after_extender(const command::Bind& bind, const Result<bool>& outcome) {
  if (!outcome) {
    read_back(bind, outcome.error().message, 0);
  } else if (*outcome) {
    end_binding(bind, Outcome::bound);
  } else {
    post_binding(bind, 0);
  }
}

// A binding with no clear answer may yet take effect, so it is repeated: the same one twice does no harm.
void Writer::post_binding(const command::Bind& bind, unsigned failures) {
  constexpr unsigned most_server_errors = 4;
  const auto done = [this, bind, failures](const HttpResponse& response) {
    const bool is_unanswered = !response.failure.empty() || response.status == 504;
    if (response.ok()) {
      end_binding(bind, Outcome::bound);
    } else if (is_unanswered || (is_transient(response) && failures < most_server_errors)) {
      client_.retry(response, failures, [this, bind, failures] { post_binding(bind, failures + 1); });
    } else {
      read_back(bind, describe_failure(response), 0);
    }
  };
  const auto request = [bind] {
    return bind.proposal.empty() ? bind_pod(bind.pod, bind.version, bind.node)
                                 : annotate_proposal(bind.pod, bind.version, bind.proposal);
  };
  dispatcher_.submit(Dispatcher::Urgency::urgent, {.request = request, .done = done});
}

// A refusal may mean that an earlier try got through.
void Writer::read_back(const command::Bind& bind, const std::string& refusal, unsigned failures) {
  const auto done = [this, bind, refusal, failures](const HttpResponse& response) {
    if (is_transient(response) || response.status == 401) {
      client_.retry(response, failures, [this, bind, refusal, failures] { read_back(bind, refusal, failures + 1); });
    } else {
      end_binding(bind, outcome_shown_by(response, bind), refusal);
    }
  };
  dispatcher_.submit(Dispatcher::Urgency::urgent, {.request = [pod = bind.pod] { return get_pod(pod); }, .done = done});
}

void Writer::end_binding(const command::Bind& bind, Outcome outcome, std::string reason) {
  --open_bindings_;
  if (outcome == Outcome::bound && bind.proposal.empty()) {
    spdlog::debug("bound {} to {}", bind.pod.key(), bind.node);
    std::array<double, api::scheduling_legs.size()> timings{};
    std::ranges::transform(bind.queued_info.legs(ApiClient::Clock::now()), timings.begin(),
                           [](Seconds leg) { return leg.count(); });
    events_.record({.reason = PodEvent::Reason::scheduled,
                    .pod = bind.pod,
                    .note = fmt::format("Successfully assigned {} to {}", bind.pod.key(), bind.node),
                    .scheduler_name = bind.scheduler_name,
                    .timings = timings});
  }
  tell_(event::BindEnded{.bind = bind, .outcome = outcome, .reason = std::move(reason)});
  if (auto* turns = bind.keeps_order ? find_in(turns_, bind.node) : nullptr) {
    turns->pop_front();
    turns->empty() ? void(turns_.erase(bind.node)) : turns->front()();
  }
}

void Writer::evict(const command::Evict& eviction) {
  const auto succeeded = [this, pod = eviction.pod](const HttpResponse& response) {
    if (!response.ok() && response.status != 404) {
      spdlog::warn("cannot preempt {}: {}", pod.key(), describe_failure(response));
      tell_(event::EvictionFailed{pod});
    }
    return response.ok();
  };
  const auto deleted = [this, eviction, succeeded](const HttpResponse& response) {
    if (succeeded(response)) {
      events_.record({.reason = PodEvent::Reason::preempted,
                      .pod = eviction.pod,
                      .note = fmt::format("Preempted by pod {} on node {}", eviction.preemptor.uid, eviction.node),
                      .scheduler_name = eviction.scheduler_name,
                      .related = eviction.preemptor});
    }
  };
  const auto marked = [this, pod = eviction.pod, succeeded, deleted](const HttpResponse& response) {
    if (succeeded(response)) {
      dispatcher_.submit(Dispatcher::Urgency::urgent, {.request = [pod] { return delete_pod(pod); }, .done = deleted});
    }
  };
  dispatcher_.submit(
      Dispatcher::Urgency::urgent,
      {.request = [eviction] { return mark_as_victim(eviction.pod, eviction.scheduler_name); }, .done = marked});
}

void Writer::set_status(command::SetStatus status) {
  const ObjectReference pod = status.pod;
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

void Writer::drop_status(const ObjectReference& pod) {
  if (StatusSlot* slot = find_in(statuses_, pod.uid)) {
    slot->waiting.reset();
  }
}

void Writer::submit_status(const ObjectReference& pod) {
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
  dispatcher_.submit(
      Dispatcher::Urgency::status,
      {.request = request, .done = [this, pod](const HttpResponse& response) { end_status(pod, response); }});
}

void Writer::end_status(const ObjectReference& pod, const HttpResponse& response) {
  StatusSlot slot = std::move(statuses_.extract(pod.uid).mapped());
  if (!response.ok() && response.status != 404) {
    spdlog::warn("cannot update the status of {}: {}", pod.key(), describe_failure(response));
    tell_(event::StatusFailed{pod});
  }
  for (const std::function<void()>& bind : slot.then_bind) {
    bind();
  }
  if (slot.then_bind.empty() && slot.waiting) {
    set_status(std::move(*slot.waiting));
  }
}

}  // namespace berth
