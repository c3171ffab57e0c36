#include "serve/simulated_peers.h"

#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include "support/manifests.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

peers::Settings settings() {
  return {.partition_label = std::string(api::zone_label),
          .lease_name = "berth",
          .lease_duration = 8s,
          .renew_deadline = 6s,
          .retry_period = 2s};
}

}  // namespace

SimulatedPeers::Peer::Peer(SimulatedPeers& all, const std::string& name)
    : leases(all.store_), membership(leases, settings(), name, fence, [&all] { return all.now; }) {
  leases.eviction_outcome = [this, &all] {
    using enum SimulatedLeases::EvictionOutcome;
    for (Peer& other : all.members) {
      if (all.random.chance(all.weather_.failed_lease_calls)) {
        all.step(other);  // Between two of this one's calls.
      }
    }
    if (all.now < cut_off_until) {
      return lost;
    }
    return all.random.chance(all.weather_.failed_lease_calls) ? all.random.pick({lost, unanswered}) : answered;
  };
}

SimulatedPeers::SimulatedPeers(std::uint64_t seed, std::string configuration)
    : random(seed, 8), configuration_(std::move(configuration)) {
  spdlog::set_level(spdlog::level::off);
  server.watch = [this](const StoredObject& change) {
    for (Peer& peer : members) {
      peer.watch.emplace_back(change);
    }
  };
  join();
  join();
  join();
}

void SimulatedPeers::join() { begin_session(members.emplace_back(*this, "peer" + std::to_string(sessions_))); }

void SimulatedPeers::begin_session(Peer& peer) {
  const peers::Settings all = settings();
  peer.scheduler = std::make_unique<LiveScheduler>(
      must(configuration_of(configuration_)), ++sessions_, 1h,
      [&](LiveParts parts) { return std::make_unique<peers::PeerCoordinator>(parts, all); });
  peer.assignment = {};
  peer.listing = 0;
  peer.has_listed = false;
  peer.replies.clear();
  peer.writes.clear();
}

void SimulatedPeers::strike() {
  const auto victim = std::next(members.begin(), static_cast<std::ptrdiff_t>(random.below(members.size())));
  const Instant until = now + std::chrono::seconds(1 + random.below(12));
  const std::size_t kind = random.below(4);
  if (kind == 0 && members.size() > 2) {
    members.erase(victim);
  } else if (kind == 1) {
    victim->frozen_until = until;
  } else if (kind == 2) {
    victim->cut_off_until = until;
  } else if (members.size() < 4) {
    join();
  }
}

void SimulatedPeers::step(Peer& peer) const {
  if (peer.report && now >= peer.frozen_until && !std::exchange(peer.is_stepping, true)) {
    std::ignore = peer.membership.step(*peer.report);
    peer.is_stepping = false;
    peer.next_step = now + 1500ms;
  }
}

void SimulatedPeers::list(Peer& peer) const {
  peer.watch.clear();
  for (const api::Object& object : fixtures) {
    peer.watch.emplace_back(StoredObject{.object = object});
  }
  std::ranges::move(server.list(), std::back_inserter(peer.watch));
  for (const PodId id : peer.scheduler->cluster().all_pods()) {
    if (const api::Pod& known = peer.scheduler->cluster().pod(id).object;
        !server.model.pods.contains(known.meta.key())) {
      peer.watch.emplace_back(StoredObject{.object = known, .exists = false});
    }
  }
  peer.watch.emplace_back(event::Synchronised{std::exchange(peer.listing, std::nullopt).value_or(0)});
}

// What a Session does, with each channel at its own pace.
void SimulatedPeers::run(Peer& peer) {
  const bool is_connected = now >= peer.cut_off_until;
  const auto goes_on = [&] { return is_connected && !random.chance(weather_.delay); };
  if (peer.assignment.term != Fence::no_term && peer.assignment.term != peer.membership.assignment().term) {
    begin_session(peer);
  }
  LiveScheduler& scheduler = *peer.scheduler;
  peers::PeerCoordinator& peering = peer.peering();
  const bool is_event =
      std::exchange(peer.assignment, peer.membership.assignment()).serial != peer.membership.assignment().serial;
  if (is_event && peering.take(peer.assignment)) {
    peer.listing = peer.assignment.serial;
  }
  if (peer.listing && goes_on()) {
    list(peer);
  }
  for (; !peer.listing && !peer.watch.empty() && (goes_on() || random.chance(80)) && is_connected;
       peer.watch.pop_front()) {
    tell(scheduler, peer.watch.front(), now);
    if (const auto* lists = std::get_if<event::Synchronised>(&peer.watch.front())) {
      peer.has_listed = true;
      peering.note_listed(lists->round);
    }
  }
  for (; !peer.replies.empty() && goes_on(); peer.replies.pop_front()) {
    tell(scheduler, peer.replies.front(), now);
  }
  scheduler.advance(now);
  while (scheduler.has_next()) {
    scheduler.schedule_next(now);
  }
  std::ranges::move(scheduler.take_commands(), std::back_inserter(peer.writes));
  for (; !peer.writes.empty() && peer.fence.may_write(peer.assignment.term, now) && goes_on();
       peer.writes.pop_front()) {
    if (std::optional<Event> reply = server.apply(peer.writes.front(), random.chance(weather_.failed_writes))) {
      peer.replies.push_back(std::move(*reply));
    }
  }
  if (std::optional<peers::Report> report = peer.has_listed ? peering.take_report() : std::nullopt) {
    peer.report = std::move(report);
  }
}

void SimulatedPeers::check_shard_leases() const {
  peers::ShardLeases taken;
  for (const Peer& peer : members) {
    for (const peers::ShardLease& shard_lease : peer.peering().shard_leases()) {
      EXPECT_TRUE(!peer.fence.may_write(peer.assignment.term, now) || taken.insert(shard_lease).second)
          << shard_lease.name;
    }
  }
}

void SimulatedPeers::turn(const Weather& weather) {
  weather_ = weather;
  now += 400ms;
  for (Peer& peer : members) {
    if (now >= peer.next_step || peer.membership.is_busy()) {
      step(peer);
    }
    if (now >= peer.frozen_until) {
      run(peer);
    }
  }
  check_shard_leases();
}

void SimulatedPeers::calm() {
  for (const Instant end = now + 70s; now < end;) {
    turn({});
  }
}

}  // namespace berth::test
