#include "daemon/peers/membership.h"

#include <spdlog/spdlog.h>

#include "base/pause.h"

namespace berth::peers {

using Clock = Fence::Clock;

Membership::Membership(const ClusterAccess& access, const std::string& namespace_name, Settings settings,
                       std::string instance, Fence& fence, const std::atomic<bool>& is_ready,
                       std::function<void()> changed)
    : settings_(std::move(settings)),
      is_ready_(is_ready),
      changed_(std::move(changed)),
      leases_(access, namespace_name, settings_.renew_deadline / 2),
      roster_(leases_, settings_, std::move(instance), fence, Clock::now),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::optional<Mandate> Membership::mandate_after(std::uint64_t serial) const {
  const std::scoped_lock lock(mutex_);
  return mandate_.serial == serial ? std::nullopt : std::optional(mandate_);
}

bool Membership::holds_global_lease() const {
  const std::scoped_lock lock(mutex_);
  return mandate_.duties.contains(global_duty());
}

void Membership::report(Report report) {
  const std::scoped_lock lock(mutex_);
  if (report.settled >= term_ended_) {  // Or it is from a session that has yet to notice.
    report_ = std::move(report);
  }
}

void Membership::step(const Report& report) {
  const Result<> stepped = roster_.step(report);
  trouble_.is_fine(stepped ? stepped : fail("cannot take its part among the peers: {}", stepped.error().message));
  if (std::unique_lock lock(mutex_); mandate_.serial != roster_.mandate().serial) {
    mandate_ = roster_.mandate();
    if (mandate_.term == Fence::no_term) {
      term_ended_ = mandate_.serial;
      report_.reset();
    }
    lock.unlock();
    changed_();
  }
}

void Membership::run(const std::stop_token& stop) {
  constexpr int glances_per_period = 10;
  Report last;
  for (Clock::time_point due; !stop.stop_requested(); pause(settings_.retry_period / glances_per_period, stop)) {
    std::unique_lock lock(mutex_);
    const std::optional<Report> report = report_;
    lock.unlock();
    if (report && is_ready_ && (Clock::now() >= due || roster_.is_busy() || *report != last)) {
      due = Clock::now() +
            leases_.client().jittered(settings_.retry_period * (glances_per_period - 2) / glances_per_period, 0.1);
      last = *report;
      step(last);
    }
  }
  if (roster_.mandate().term != Fence::no_term && releases_) {
    const Result<> left = roster_.leave();
    spdlog::info("{}", left ? "left the peers" : "cannot leave the peers: " + left.error().message);
  }
}

}  // namespace berth::peers
