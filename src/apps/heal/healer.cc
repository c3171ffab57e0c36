#include "apps/heal/healer.h"

#include <spdlog/spdlog.h>

#include "api/decode/answer.h"
#include "base/clock.h"
#include "base/json_text.h"
#include "base/pause.h"
#include "base/string_map.h"
#include "base/text.h"

namespace berth {
namespace {

using namespace std::chrono_literals;
using Count = HealingMetrics::Count;

constexpr std::chrono::seconds round_time = 5s;
/// Notifications wait for a round, and what it has read of the nodes grows old. It takes nodes and pods in a random
/// order, so that all get their turn.
constexpr std::chrono::seconds longest_round = 3s;
constexpr std::string_view blocked = "EvictionBlocked";
/// An alert's end can be missed, as when Alertmanager restarts.
constexpr api::Time ready_long_enough = 600;

/// Whether each node that the notification names is firing.
Result<std::map<std::string, bool>> read_alerts(std::string_view notification) {
  Answer body(notification);
  std::map<std::string, bool> firing;
  for (const api::Field alert : body["alerts"].required().items()) {
    const std::string_view status = alert["status"].text();
    if (const std::string node = alert["labels"]["node"].string();
        alert["labels"]["alertname"].text() == "NodeNotReady" && !node.empty() &&
        (status == "firing" || status == "resolved")) {
      firing[node] = firing[node] || status == "firing";
    }
  }
  return body.is_sound() ? Result<std::map<std::string, bool>>(firing)
                         : fail("expected Alertmanager's webhook: a JSON object with a list of alerts");
}

/// Why a firing alert calls for nothing. Empty if its node is to be isolated.
std::string_view why_ignored(const NodeHealth& node) {
  if (node.isolation) {
    return "it is isolated already";
  }
  return node.is_ready == false ? "" : "its Ready condition does not agree with the alert";
}

std::string verdict_on(const Result<>& outcome, std::string_view done, bool acts) {
  if (!outcome) {
    return outcome.error().message;
  }
  return fmt::format("{}{}", acts ? "" : "with --heal, it would be ", done);
}

}  // namespace

Healer::Healer(const ClusterAccess& access, HealingSettings settings, std::string instance, HealingMetrics& metrics,
               std::function<bool()> is_leading)
    : settings_(settings),
      instance_(std::move(instance)),
      metrics_(metrics),
      is_leading_(std::move(is_leading)),
      client_(access) {
  if (!settings_.acts) {
    return;
  }
  thread_ = std::jthread([this](const std::stop_token& stop) {
    for (std::string last_failure; !stop.stop_requested(); pause(round_time, stop)) {
      const std::scoped_lock lock(mutex_);
      stop_ = stop;
      const Result<> tended = tend();
      if (const std::string failure = tended ? "" : tended.error().message;
          std::exchange(last_failure, failure) != failure && !tended) {
        spdlog::warn("healing: {}", failure);
      }
    }
  });
}

// Alertmanager sends a notification again after a status of 500 or more.
Reply Healer::take(std::string_view notification) {
  const auto firing = read_alerts(notification);
  if (!firing) {
    return {.status = 400, .body = firing.error().message + "\n"};
  }
  if (settings_.acts && !is_leading_()) {
    return {.status = 503, .body = "this replica is not the leader\n"};
  }
  // By the system clock, since the ThreadSanitizer of GCC 12 does not see a lock that waits by the steady one.
  const std::unique_lock lock(mutex_, std::chrono::system_clock::now() + 5s);
  const Result<std::vector<NodeHealth>> nodes =
      !lock ? fail("busy with other nodes")
            : list_health(client_, firing->empty() ? NodeChoice::none : NodeChoice::all);
  if (!nodes) {
    return {.status = 503, .body = nodes.error().message + "\n"};
  }
  Verdicts verdicts;
  const int status = answer(*firing, *nodes, verdicts);
  for (const auto& [node, verdict] : verdicts) {
    spdlog::log(status == 200 ? spdlog::level::info : spdlog::level::err, "healing: {:.253}: {}", printable(node),
                verdict);
  }
  return {.status = status,
          .body = text_of({{"dryRun", !settings_.acts}, {"nodes", verdicts}}) + "\n",
          .content_type = "application/json"};
}

// So many at once point to the network or the control plane, and evicting would only make that worse.
Result<> Healer::check_share(const std::vector<NodeHealth>& nodes, const std::set<std::string>& released) const {
  const auto down = std::ranges::count_if(nodes, [&](const NodeHealth& node) {
    return node.is_ready == false || (node.isolation && !released.contains(node.name));
  });
  if (static_cast<double>(down) > (settings_.most_share * static_cast<double>(nodes.size())) + 1e-9) {
    return fail("{} of {} are not Ready or are isolated, and --heal-max-share is {}", down,
                counted(nodes.size(), "node"), settings_.most_share);
  }
  return {};
}

int Healer::answer(const std::map<std::string, bool>& firing, const std::vector<NodeHealth>& nodes,
                   Verdicts& verdicts) {
  int status = 200;
  const auto act = [&](const NodeHealth& node, std::string_view done, const auto& action) {
    const Result<> outcome = settings_.acts ? action() : Result<>();
    status = outcome ? status : 500;
    verdicts[node.name] = verdict_on(outcome, done, settings_.acts);
  };
  for (const auto& [node, is_firing] : firing) {
    verdicts[node] = "there is no such node";
  }
  std::vector<const NodeHealth*> wanted;
  std::set<std::string> released;
  for (const NodeHealth& node : nodes) {
    const bool* is_firing = find_in(firing, node.name);
    const bool is_resolved = is_firing != nullptr && !*is_firing;
    if (is_resolved && node.isolation) {
      released.insert(node.name);
      act(node, "released", [&] { return release(node, "The alert is resolved"); });
    } else if (is_firing != nullptr) {
      verdicts[node.name] = is_resolved ? "berth has not isolated it" : why_ignored(node);
      if (verdicts[node.name].empty()) {
        wanted.push_back(&node);
      }
    }
  }
  const Result<> share = check_share(nodes, released);
  for (const NodeHealth* node : wanted) {
    if (share) {
      act(*node, "isolated", [&] { return isolate(*node); });
      continue;
    }
    status = std::max(status, 409);
    verdicts[node->name] = "refused: " + share.error().message;
    metrics_.record_healing(Count::isolation_refused);
    if (node == wanted.front()) {
      announce({.node = node->name, .uid = node->uid, .reason = "IsolationRefused", .note = verdicts[node->name]});
    }
  }
  return status;
}

Result<> Healer::write(const HttpRequest& request) {
  if (!may_write()) {
    return fail("no longer the leader");
  }
  const HttpResponse response = client_.call(request);
  return response.ok() ? Result<>() : fail("{}", describe_failure(response));
}

void Healer::announce(const NodeEvent& event) {
  if (settings_.acts) {
    metrics_.record_healing(write(create_event(event, instance_)) ? Count::event_written : Count::event_dropped);
  }
}

Result<> Healer::isolate(const NodeHealth& node) {
  BERTH_TRY(write(isolate_node(node)));
  metrics_.record_healing(Count::node_isolated);
  announce({.node = node.name,
            .uid = node.uid,
            .reason = "NodeIsolated",
            .note = "NodeNotReady is firing; cordoned and draining"});
  return {};
}

Result<> Healer::release(const NodeHealth& node, std::string_view why) {
  BERTH_TRY(write(release_node(node)));
  metrics_.record_healing(Count::node_released);
  announce(
      {.node = node.name, .uid = node.uid, .reason = "NodeReleased", .note = std::string(why), .is_warning = false});
  return {};
}

Result<> Healer::tend() {
  auto nodes = list_health(client_, is_leading_() ? NodeChoice::labelled : NodeChoice::none);
  BERTH_TRY(nodes);
  std::ranges::shuffle(*nodes, random_);
  Round round{.evictions_left = settings_.most_evictions, .end = ApiClient::Clock::now() + longest_round};
  Result<> outcome;
  for (const NodeHealth& node : *nodes) {
    round.drains.nodes += node.isolation ? 1 : 0;
    Result<> step;
    if (node.isolation && node.is_ready == true && node.since < time_of_day() - ready_long_enough) {
      spdlog::info("healing: {}: it has been Ready for ten minutes, and is released", node.name);
      step = release(node, "It has been Ready for ten minutes");
    } else if (node.isolation && node.is_ready == false && node.is_cordoned) {
      step = drain(node, round);
    }
    outcome = step ? outcome : step;
  }
  reported_ = std::exchange(still_reported_, {});
  metrics_.record_drains(round.drains);
  return outcome;
}

void Healer::report(const NodeHealth& node, const ObjectReference& pod, std::string_view reason,
                    const std::string& why) {
  still_reported_[pod.uid] = reason;
  if (std::exchange(reported_[pod.uid], reason) != reason) {
    const std::string note = fmt::format("{} {}", pod.key(), why);
    spdlog::warn("healing: {}: {}", node.name, note);
    announce({.node = node.name, .uid = node.uid, .reason = reason, .note = note});
  }
}

void Healer::evict(const NodeHealth& node, const ObjectReference& pod, Round& round) {
  if (round.evictions_left == 0 || ApiClient::Clock::now() > round.end || !may_write()) {
    if (reported_.contains(pod.uid)) {
      ++round.drains.blocked_pods;
      still_reported_[pod.uid] = blocked;
    }
    return;
  }
  const HttpResponse response = client_.call(evict_pod(pod));
  // One that got no clear answer may have been made.
  round.evictions_left -= response.ok() || !response.failure.empty() || response.status == 504 ? 1 : 0;
  if (response.ok()) {
    metrics_.record_healing(Count::pod_drained);
    spdlog::info("healing: {}: evicted {}", node.name, pod.key());
  } else if (response.status != 404 && response.status != 409) {
    ++round.drains.blocked_pods;
    report(node, pod, blocked, "is blocked: " + describe_failure(response));
  }
}

// An outage may have spread since the node was isolated.
Result<> Healer::check_outage(Round& round) {
  if (!round.outage) {
    const auto nodes = list_health(client_, NodeChoice::all);
    const Result<> share = nodes ? check_share(*nodes) : std::unexpected(nodes.error());
    round.outage = share ? share : fail("draining is paused: {}", share.error().message);
    round.end = ApiClient::Clock::now() + longest_round;
  }
  return *round.outage;
}

// A pod on a node that is down stays Terminating. Deleting it by force could leave two of it running.
Result<> Healer::drain(const NodeHealth& node, Round& round) {
  auto pods = list_stranded(client_, node);
  BERTH_TRY(pods);
  std::ranges::shuffle(*pods, random_);
  for (const auto& [pod, due, why_spared] : *pods) {
    if (due < time_of_day()) {
      ++round.drains.stuck_pods;
      report(node, pod, "EvictionStuck",
             "is stuck: its grace period is over, and its node has not confirmed that it stopped");
    } else if (due == api::not_yet && !why_spared.empty()) {
      report(node, pod, "EvictionSkipped", fmt::format("is left on the node: {}", why_spared));
    } else if (due == api::not_yet) {
      BERTH_TRY(check_outage(round));
      evict(node, pod, round);
    }
  }
  return {};
}

}  // namespace berth
