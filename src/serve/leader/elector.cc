#include "serve/leader/elector.h"

#include <spdlog/spdlog.h>

#include "base/pause.h"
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

Elector::Elector(const ClusterAccess& access, const LeaderElection& settings, std::string identity, Fence& fence,
                 const std::atomic<bool>& is_ready, std::function<void()> changed)
    : settings_(settings),
      identity_(std::move(identity)),
      fence_(fence),
      is_ready_(is_ready),
      changed_(std::move(changed)),
      leases_(access, settings.namespace_name, settings.renew_deadline / 2),
      lock_(leases_, settings.name, std::chrono::floor<std::chrono::seconds>(settings.lease_duration), Clock::now),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Elector::set_term(Fence::Term term) {
  fence_.set_term(term);
  changed_();
}

void Elector::outlast_peers(Lease& lease) {
  if (!lease.annotations.contains(peers_annotation)) {
    return;
  }
  if (lease.holder != identity_) {
    peers_end_.reset();
    peers_duration_ = lease.duration;
  } else if (!peers_end_) {
    spdlog::info("waiting for the last peers to stop");
    peers_end_ = Clock::now() + std::max<Clock::duration>(settings_.lease_duration, peers_duration_);
  } else if (Clock::now() >= *peers_end_) {
    lease.annotations.erase(peers_annotation);
  }
}

void Elector::attempt() {
  const Clock::time_point start = Clock::now();
  const std::string holder_before = lock_.holder();
  const Result<bool> held = lock_.try_hold(identity_, [this](Lease& lease) { outlast_peers(lease); });
  if (!held) {
    spdlog::warn("cannot hold the lease {}/{}: {}", settings_.namespace_name, settings_.name, held.error().message);
  }
  if (is_leading() && (!fence_.may_write(fence_.term()) || (held && !*held))) {
    spdlog::warn("no longer the leader: the lease was not renewed in time");
    set_term(Fence::no_term);
  }
  if (held.value_or(false) && Clock::now() < start + settings_.renew_deadline) {
    fence_.extend(start + settings_.renew_deadline);
    if (!is_leading() && !lock_.lease().annotations.contains(peers_annotation)) {
      spdlog::info("leading, under the lease {}/{}", settings_.namespace_name, settings_.name);
      set_term(++terms_);
    }
  } else if (held && lock_.holder() != holder_before) {
    spdlog::info("standing by: {} leads", printable(lock_.holder()));
  }
}

void Elector::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (is_ready_) {
      attempt();
      pause(leases_.client().jittered(settings_.retry_period, is_leading() ? 0 : 0.2), stop);
      continue;
    }
    // The lease is left to expire, and not released, since bindings may still be on their way.
    if (is_leading() && !fence_.may_write(fence_.term())) {
      spdlog::warn("no longer the leader: the cluster cannot be listed");
      set_term(Fence::no_term);
    }
    pause(20ms, stop);
  }
  const bool was_leading = is_leading() || (peers_end_ && lock_.holder() == identity_);
  fence_.set_term(Fence::no_term);
  if (was_leading && releases_) {
    const Result<> released = lock_.release(identity_);
    spdlog::info("{}", released ? "released the lease" : "cannot release the lease: " + released.error().message);
  }
}

}  // namespace berth
