#pragma once

#include <deque>
#include <list>
#include <memory>

#include "serve/live_scheduler.h"
#include "serve/peers/membership.h"
#include "serve/peers/peer_coordinator.h"
#include "serve/simulated_leases.h"
#include "serve/simulated_server.h"
#include "support/random_objects.h"

namespace berth::test {

/// Peers around one SimulatedServer. Each turn checks that no two of them act under one shard lease.
class SimulatedPeers {
 public:
  /// In percent.
  struct Weather {
    std::size_t delay = 0;  ///< That a channel stops for this turn, at each item.
    std::size_t failed_writes = 0;
    std::size_t failed_lease_calls = 0;
  };

  struct Peer {
    Peer(SimulatedPeers& all, const std::string& name);

    SimulatedLeases leases;
    Fence fence;
    peers::Membership membership;
    Instant frozen_until;
    Instant cut_off_until;
    Instant next_step;
    bool is_stepping = false;
    std::optional<peers::Report> report;

    // Of its present session.
    [[nodiscard]] peers::PeerCoordinator& peering() const {
      return dynamic_cast<peers::PeerCoordinator&>(scheduler->coordinator());
    }

    std::unique_ptr<LiveScheduler> scheduler;
    peers::Assignment assignment;
    std::optional<std::uint64_t> listing;
    bool has_listed = false;
    std::deque<Event> watch;
    std::deque<Event> replies;
    std::deque<Command> writes;
  };

  /// `configuration` is the body of a KubeSchedulerConfiguration. There are three peers.
  explicit SimulatedPeers(std::uint64_t seed, std::string configuration = "");

  /// Kills a peer, stops one, cuts one off, or has one join.
  void strike();
  void turn(const Weather& weather);
  /// Turns without faults, for long enough that every lease has expired and every back-off has ended.
  void calm();

  RandomObjects random;
  SimulatedServer server;
  std::vector<api::Object> fixtures;  ///< Of other kinds than pods and nodes. They never change.
  std::list<Peer> members;
  Instant now = Instant() + std::chrono::hours(1);

 private:
  void join();
  void begin_session(Peer& peer);
  void step(Peer& peer) const;
  void list(Peer& peer) const;
  void run(Peer& peer);
  void check_shard_leases() const;

  std::string configuration_;
  LeaseStore store_;
  Weather weather_;
  std::uint64_t sessions_ = 0;
};

}  // namespace berth::test
