#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace berth {

/// Peers put this annotation on the Lease of leader election. Each goes on writing until it has seen that a leader has
/// taken that Lease, or until its own runs out, so a leader that finds it waits for one lease duration and removes it.
inline constexpr const char* peers_annotation = "berth.dev/held-by-peers";

/// The right to write that a lease gives, for as long as it is renewed. One thread moves it, and any may ask.
class Fence {
 public:
  using Clock = std::chrono::steady_clock;
  /// Each unbroken spell under the lease has a number of its own, counting from one.
  using Term = std::uint64_t;
  static constexpr Term no_term = 0;

  [[nodiscard]] Term term() const { return term_; }
  /// Ask just before each write. It turns false at the renew deadline by the clock alone, even if every thread has
  /// been stopped meanwhile, which is well before anyone else may take the lease.
  [[nodiscard]] bool may_write(Term term, Clock::time_point now = Clock::now()) const {
    return term != no_term && now < valid_until_.load() && term == term_;
  }

  /// Count the time from before the request that renewed the lease, since others count from after it.
  void extend(Clock::time_point valid_until) { valid_until_ = valid_until; }
  void set_term(Term term) { term_ = term; }

 private:
  std::atomic<Term> term_ = no_term;
  std::atomic<Clock::time_point> valid_until_;
};

}  // namespace berth
