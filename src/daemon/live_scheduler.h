#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "config/configuration.h"
#include "daemon/messages.h"
#include "engine/queue.h"
#include "engine/scheduler.h"

namespace berth {

/// The scheduler as a state machine: news goes in, commands come out. It does no I/O and is told the time.
///
/// A pod is assumed on its node from the moment of the decision. It stays so until the watch shows it bound, or
/// news comes that it certainly is not.
class LiveScheduler {
 public:
  struct Attempt {
    std::string_view profile;
    bool scheduled;
  };

  LiveScheduler(std::vector<Profile> profiles, Backoff backoff, std::uint64_t seed)
      : scheduler_(cluster_, std::move(profiles), seed), queue_(backoff) {}

  void take(StoredObject stored);
  void take(const news::BindEnded& ended, Instant now);
  void take(const news::EvictionFailed& failed);
  void take(const news::StatusFailed& failed);

  /// Moves the pods whose wait is over to the active queue.
  void advance(Instant now);
  /// When advance() next has something to do.
  [[nodiscard]] Instant next_deadline() const {
    return std::min(next_flush_, queue_.next_release().value_or(Instant::max()));
  }

  /// Decides the first active pod, if there is one.
  std::optional<Attempt> schedule_next(Instant now);
  /// The commands that the decisions so far call for.
  std::vector<Command> take_commands() { return std::exchange(commands_, {}); }

  [[nodiscard]] std::size_t open_bindings() const { return open_bindings_; }
  [[nodiscard]] const Queue& queue() const { return queue_; }
  [[nodiscard]] const ClusterState& cluster() const { return cluster_; }

 private:
  /// What we have done about a pod that its object may not show yet.
  struct Doings {
    std::uint64_t verdict = 0;
    bool evicting = false;
  };

  void take_pod(api::Pod pod, bool exists);
  void update_pod(PodId id, api::Pod pod);
  void remove_pod(PodId id);
  void take_node(api::Node node, bool exists);
  void enqueue(PodId id);
  void carry_out(const Write& write, PodId cause);
  void evict(PodId victim, PodId preemptor);
  void report_failure(PodId id, std::string_view reason, std::string message);
  [[nodiscard]] std::optional<PodId> find(const PodReference& pod) const;
  [[nodiscard]] PodReference reference_to(PodId id) const;

  ClusterState cluster_;
  Scheduler scheduler_;
  Queue queue_;
  std::vector<Doings> doings_;  ///< By pod.
  std::vector<Command> commands_;
  std::uint64_t arrivals_ = 0;
  std::size_t open_bindings_ = 0;
  Instant next_flush_;
};

}  // namespace berth
