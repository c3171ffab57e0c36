#include "serve/peers/membership_runner.h"

#include <spdlog/spdlog.h>

#include "base/pause.h"

namespace berth::peers {

using Clock = Fence::Clock;

MembershipRunner::MembershipRunner(const ClusterAccess& access, const std::string& namespace_name, Settings settings,
                                   std::string instance, Fence& fence, const std::atomic<bool>& is_ready,
                                   std::function<void()> changed)
    : settings_(std::move(settings)),
      is_ready_(is_ready),
      changed_(std::move(changed)),
      leases_(access, namespace_name, settings_.renew_deadline / 2),
      membership_(leases_, settings_, std::move(instance), fence, Clock::now),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::optional<Assignment> MembershipRunner::assignment_after(std::uint64_t serial) const {
  const std::scoped_lock lock(mutex_);
  return assignment_.serial == serial ? std::nullopt : std::optional(assignment_);
}

bool MembershipRunner::holds_global_lease() const {
  const std::scoped_lock lock(mutex_);
  return assignment_.shard_leases.contains(global_shard_lease());
}

void MembershipRunner::report(Report report) {
  const std::scoped_lock lock(mutex_);
  if (report.settled >= term_ended_) {  // Or it is from a session that has yet to notice.
    report_ = std::move(report);
  }
}

void MembershipRunner::step(const Report& report) {
  const Result<> stepped = membership_.step(report);
  trouble_.is_fine(stepped ? stepped : fail("cannot take its part among the peers: {}", stepped.error().message));
  if (std::unique_lock lock(mutex_); assignment_.serial != membership_.assignment().serial) {
    assignment_ = membership_.assignment();
    if (assignment_.term == Fence::no_term) {
      term_ended_ = assignment_.serial;
      report_.reset();
    }
    lock.unlock();
    changed_();
  }
}

void MembershipRunner::run(const std::stop_token& stop) {
  constexpr int glances_per_period = 10;
  Report last;
  for (Clock::time_point due; !stop.stop_requested(); pause(settings_.retry_period / glances_per_period, stop)) {
    std::unique_lock lock(mutex_);
    const std::optional<Report> report = report_;
    lock.unlock();
    if (report && is_ready_ && (Clock::now() >= due || membership_.is_busy() || *report != last)) {
      due = Clock::now() +
            leases_.client().jittered(settings_.retry_period * (glances_per_period - 2) / glances_per_period, 0.1);
      last = *report;
      step(last);
    }
  }
  if (membership_.assignment().term != Fence::no_term && releases_) {
    const Result<> left = membership_.leave();
    spdlog::info("{}", left ? "left the peers" : "cannot leave the peers: " + left.error().message);
  }
}

}  // namespace berth::peers
