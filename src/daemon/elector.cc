#include "daemon/elector.h"

#include <spdlog/spdlog.h>

#include <condition_variable>

#include "base/text.h"

namespace berth {

using namespace std::chrono_literals;
using Clock = ApiClient::Clock;

Result<> check(const LeaderElection& settings) {
  // A Lease holds whole seconds.
  if (settings.enabled &&
      !(std::chrono::floor<std::chrono::seconds>(settings.lease_duration) > settings.renew_deadline &&
        settings.renew_deadline > settings.retry_period * 1.2 && settings.retry_period > 0s)) {
    return fail(
        "leader election needs a lease duration above the renew deadline, and that above 1.2 times the retry period");
  }
  return {};
}

Elector::Elector(const ClusterAccess& access, const LeaderElection& settings, std::string identity,
                 std::function<void()> changed)
    : settings_(settings),
      changed_(std::move(changed)),
      client_(access),
      lock_(client_, {.namespace_name = settings.namespace_name,
                      .name = settings.name,
                      .identity = std::move(identity),
                      .duration = std::chrono::floor<std::chrono::seconds>(settings.lease_duration)}),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Elector::set_term(Term term) {
  term_ = term;
  has_tried_ = true;
  changed_();
}

void Elector::attempt() {
  const Clock::time_point start = Clock::now();
  const std::string holder_before = lock_.holder();
  const Result<bool> held = lock_.try_hold(settings_.renew_deadline / 2);
  if (!held) {
    spdlog::warn("cannot hold the lease {}/{}: {}", settings_.namespace_name, settings_.name, held.error().message);
  }
  if (term_ != not_leading && (Clock::now() >= valid_until_.load() || (held && !*held))) {
    spdlog::warn("no longer the leader: the lease was not renewed in time");
    set_term(not_leading);
  }
  if (held.value_or(false) && Clock::now() < start + settings_.renew_deadline) {
    valid_until_ = start + settings_.renew_deadline;  // From before the request, since others count from after it.
    if (term_ == not_leading) {
      spdlog::info("leading, under the lease {}/{}", settings_.namespace_name, settings_.name);
      set_term(++terms_);
    }
  } else if (held && lock_.holder() != holder_before) {
    spdlog::info("standing by: {} leads", printable(lock_.holder()));
  }
  if (!has_tried_) {
    set_term(not_leading);
  }
}

void Elector::run(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any never_notified;
  while (!stop.stop_requested()) {
    attempt();
    std::unique_lock lock(mutex);
    never_notified.wait_for(lock, stop, client_.jittered(settings_.retry_period, term_ == not_leading ? 0.2 : 0),
                            [] { return false; });
  }
  if (term_.exchange(not_leading) != not_leading && releases_) {
    const Result<> released = lock_.release(settings_.renew_deadline / 2);
    spdlog::info("{}", released ? "released the lease" : "cannot release the lease: " + released.error().message);
  }
}

}  // namespace berth
