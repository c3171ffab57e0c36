#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "config/configuration.h"
#include "daemon/messages.h"
#include "daemon/peers/duty.h"
#include "daemon/preemption_limiter.h"
#include "daemon/shadow.h"
#include "engine/queue.h"
#include "engine/scheduler.h"

namespace berth {

/// The scheduler as a state machine: news goes in, commands come out. It does no I/O and is told the time.
///
/// A pod is assumed on its node from the moment of the decision. It stays so until the watch shows it bound, or
/// news comes that it certainly is not.
///
/// The functions are in five files: live_objects.cc follows the cluster, live_decisions.cc decides and binds,
/// and live_volumes.cc, live_claims.cc and live_extenders.cc wait for what they are named after.
class LiveScheduler {
 public:
  class Peering;
  using Attempt = Metrics::Decided;

  /// A pod that we bound has begun to run.
  struct Start {
    PodReference pod;
    Instant bound;
    api::Time since_creation;
  };

  /// Parked pods are tried every `flush_interval` whatever happens, in case a change that could help went unnoticed.
  /// With `peers`, it decides and binds nothing until peering() is given a mandate.
  LiveScheduler(Configuration configuration, std::uint64_t seed, std::chrono::milliseconds flush_interval,
                const peers::Settings* peers = nullptr);
  ~LiveScheduler();
  LiveScheduler(const LiveScheduler&) = delete;
  LiveScheduler& operator=(const LiveScheduler&) = delete;

  /// Has the phases of each attempt timed by this clock, which the times that it is told must be from.
  void time_phases(Instant (*clock)());
  /// From now on it decides nothing, and judges the bindings that it sees.
  void become_shadow(Metrics& metrics, std::chrono::milliseconds settling_time);

  void take(StoredObject stored, Instant now);
  void take(const news::BindEnded& ended, Instant now);
  void take(const news::EvictionFailed& failed, Instant now);
  void take(const news::StatusFailed& failed, Instant now);
  void take(const news::VolumeFailed& failed, Instant now);
  void take(const news::ClaimChanged& changed, Instant now);
  void take(news::Consulted answer, Instant now);

  /// Load samples age by this clock, where all else goes by the steady one.
  void set_time_of_day(api::Time now);

  /// Moves on the pods whose wait is over. Call after each batch of news.
  void advance(Instant now);
  /// When advance() next has something to do.
  [[nodiscard]] Instant next_deadline() const;

  /// Whether schedule_next() has a pod to decide.
  [[nodiscard]] bool has_next() const { return queue_.active() > 0 || (queue_.woken() > 0 && now_ >= hurries_from_); }
  /// Decides the first active pod or, as kube-scheduler does when it would be idle, the first that a change has woken.
  /// Nothing if there is none, or it has been set aside for its extenders or peers.
  std::optional<Attempt> schedule_next(Instant now);
  /// The commands that the decisions so far call for.
  std::vector<Command> take_commands() { return std::exchange(commands_, {}); }
  std::vector<Start> take_starts() { return std::exchange(starts_, {}); }

  /// With the reservations that come before them.
  [[nodiscard]] std::size_t open_bindings() const { return open_bindings_; }
  /// Null unless it is a peer.
  [[nodiscard]] Peering* peering() const { return peering_.get(); }
  [[nodiscard]] const Queue& queue() const { return queue_; }
  [[nodiscard]] const ClusterState& cluster() const { return cluster_; }
  [[nodiscard]] const Scheduler& engine() const { return scheduler_; }
  /// The pods whose last attempt was refused, each with its Decision::refused_by.
  [[nodiscard]] const std::map<PodId, std::vector<std::string_view>>& refusals() const { return refusals_; }

 private:
  /// What we have done about a pod that its object may not show yet.
  struct Doings {
    std::uint64_t verdict = 0;
    std::uint64_t ticket = 0;  ///< Of the binding whose failure would end its assumption.
    bool owes_nomination = false;
    bool evicting = false;
    bool is_terminating = false;  ///< While it is being evicted: what the API server itself last said.
    std::string awaited;          ///< The claim that it is gated for.
  };

  /// A pod that is assumed on its node and waits for its volumes.
  struct VolumeWait {
    Instant deadline = Instant::max();
    std::vector<api::Object> unassumed;  ///< Its volumes and claims as the API server had them.
  };

  /// A resource claim that is assumed to have devices, until its writes have ended and the watch has caught up with
  /// them.
  struct ClaimHold {
    api::ResourceClaim stored;  ///< As the watch last had it.
    api::Allocation allocation;
    std::vector<api::Consumer> consumers;
    std::set<std::uint64_t> open;  ///< Tickets.
    std::string until;             ///< A resourceVersion.
  };

  /// The one pod that is before the extenders. They keep accounts of their own, so they see pods one by one.
  struct Consultation {
    PodReference pod;
    Opinion opinion;
    std::optional<VictimsByNode> preemptions;
    bool is_answered = false;
  };

  void set_time(Instant now);
  /// Nothing if the pod is gone.
  std::optional<PodId> take_pod(api::Pod pod, bool exists);
  /// Call before the pod's object is replaced with this one.
  void note_progress(PodId id, const api::Pod& pod);
  void update_pod(PodId id, api::Pod pod);
  void remove_pod(PodId id);
  void take_node(api::Node node, bool exists);
  void take_other(StoredObject stored);
  /// Wakes the parked pods that the event may help.
  void notify(const ClusterEvent& event);
  /// The same for a pod that has just come to its node, or is about to leave it.
  void notify(Changes change, const PodRecord& pod);
  /// Lets the pods that are nominated to this node skip their back-off.
  void hasten_nominees(NodeId node);
  void enqueue(PodId id);
  [[nodiscard]] std::optional<PodId> find(const PodReference& pod) const;
  /// The same, if the pod still waits for a node.
  [[nodiscard]] std::optional<PodId> find_waiting(const PodReference& pod) const;
  [[nodiscard]] PodReference reference_to(PodId id) const;
  [[nodiscard]] const std::string& scheduler_name_of(PodId id) const;

  Attempt conclude(PodId id, Decision decision, Instant now);
  /// For one pod of the attempt. A companion gets no event unless its verdict is new.
  void follow(PodId id, Decision& decision, bool is_companion, Instant now);
  const Journey& note_attempt(PodId id, Instant now);
  void carry_out(const Write& write, PodId cause, Instant now);
  void write_nomination(PodId id, std::optional<NodeId> node);
  /// Unless it waits for volumes or claims.
  void bind_if_ready(PodId id);
  command::Bind binding_of(PodId id);
  /// Returns its ticket.
  std::uint64_t send(command::Bind bind);
  void evict(PodId victim, PodId preemptor);
  /// Takes back a pod's assumption.
  void unassume(PodId id);
  /// The same, and releases its claims and has it tried again after its back-off.
  void withdraw(PodId id, std::string failure, Instant now);
  void report_failure(PodId id, std::string_view reason, std::string message);

  void prepare_volume(const BindVolume& write, PodId pod);
  void prepare_volume(const ProvisionClaim& write, PodId pod);
  void check_volume_waits(Instant now);
  void end_volume_wait(PodId id);

  command::ChangeClaim& change_claim(command::ChangeClaim::Action action, const api::ResourceClaim& claim, PodId pod);
  void prepare_claim(const ReserveClaim& write, PodId pod);
  void free_claim(const FreeClaim& write, PodId pod);
  void unreserve_claims(PodId id);
  void take_claim(api::ResourceClaim claim, bool exists);
  /// With no key, it awaits none.
  void await_claim(PodId id, std::string key);

  [[nodiscard]] std::vector<std::size_t> extenders_of(PodId id) const;
  std::optional<Attempt> schedule_with_extenders(PodId id, Instant now);
  /// Lets the next pod that waits for the extenders back into the queue, if they are free.
  void admit_to_extenders();

  ClusterState cluster_;
  std::unique_ptr<Peering> peering_;  ///< It has a say in the profiles, so it is made before the scheduler.
  Scheduler scheduler_;
  Queue queue_;
  std::vector<Doings> doings_;  ///< By pod.
  std::vector<Command> commands_;
  std::uint64_t arrivals_ = 0;
  std::size_t open_bindings_ = 0;
  std::chrono::milliseconds flush_interval_;
  Instant next_flush_;
  api::Time next_load_check_ = 0;
  bool have_quotas_changed_ = false;
  Instant hurries_from_;  ///< Until then, every pod sits out its back-off.
  PreemptionLimiter preemption_limiter_;

  Instant now_;
  Instant phase_began_;
  PhaseTimes phases_{};
  std::unordered_map<PodId, Journey> journeys_;  ///< From a pod's first attempt until it runs.
  std::map<PodId, std::vector<std::string_view>> refusals_;
  std::vector<Start> starts_;
  std::optional<Shadow> shadow_;

  std::map<PodId, VolumeWait> volume_waits_;
  Instant next_volume_check_ = Instant::max();

  std::map<std::string, ClaimHold> claim_holds_;
  std::map<PodId, std::set<std::uint64_t>> claim_waits_;  ///< The tickets of each assumed pod's reservations.
  std::map<std::string, std::set<PodId>> awaiting_claims_;
  std::uint64_t tickets_ = 0;

  std::optional<Consultation> consultation_;
  std::set<std::pair<Rank, PodId>> awaiting_extenders_;
};

}  // namespace berth
