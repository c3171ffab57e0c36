#include "serve/peers/membership.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/text.h"

namespace berth::peers {
namespace {

bool is_free(const LeaseList& roll, const ShardLease& shard_lease) {
  const auto found = roll.shard_leases.find(shard_lease);
  return found == roll.shard_leases.end() || !roll.members.contains(found->second.holder);
}

bool awaits(const LeaseList& roll, const std::string& identity, const ShardLease& shard_lease) {
  const auto found = roll.members.find(identity);
  return found != roll.members.end() && found->second.member.awaits.contains(shard_lease);
}

/// The stock role of kube-scheduler has every other right that a peer needs, and without this one all would seem well
/// until a shard lease had to change hands. The lease that is asked for does not exist.
Result<> check_right_to_delete(Leases& leases, const Settings& settings) {
  return leases.remove({.name = settings.lease_name + "-rights-check"});
}

}  // namespace

Membership::Membership(Leases& leases, Settings settings, std::string instance, Fence& fence, LeaseLock::Now now)
    : leases_(leases),
      settings_(std::move(settings)),
      instance_(std::move(instance)),
      fence_(fence),
      now_(std::move(now)),
      global_(leases, settings_.lease_name, settings_.lease_duration, now_) {}

Result<> Membership::step(const Report& report) {
  is_busy_ = false;
  const Instant start = now_();
  Result<LeaseList> roll = read_roll(leases_, settings_);
  if (const bool is_late = !fence_.may_write(assignment_.term, now_());
      is_member() && (is_late || (roll && has_lost_a_lease(*roll)))) {
    resign(is_late ? "its lease was not renewed in time" : "one of its leases was taken away");
    return {};
  }
  BERTH_TRY(roll);
  remove_expired(*roll);
  if (const Result<> agreed = check_partition_label(*roll); !agreed) {
    BERTH_TRY(is_member() ? leave() : Result<>());
    return agreed;
  }
  // It takes nothing before it has seen itself on the roll, so of two that disagree at least one sees the other.
  const bool is_enrolled = is_member();
  BERTH_TRY(is_enrolled ? Result<>() : check_right_to_delete(leases_, settings_));
  const Member member{.partition_label = settings_.partition_label,
                      .awaits = is_enrolled ? awaited(*roll, plan(*roll, report)) : ShardLeases(),
                      .to_gather = report.to_gather};
  BERTH_TRY(renew(*roll, member, start));
  is_busy_ = is_busy_ || !is_enrolled || !member.awaits.empty();
  if (is_enrolled && is_member()) {
    const Holders planned = plan(*roll, report);
    hand_over(*roll, planned, report);
    take_free(*roll, planned);
  }
  return {};
}

bool Membership::holds(const LeaseList& roll, const ShardLease& shard_lease) const {
  const auto found = roll.shard_leases.find(shard_lease);
  return found != roll.shard_leases.end() && found->second.holder == identity_;
}

bool Membership::has_lost_a_lease(const LeaseList& roll) const {
  return !roll.members.contains(identity_) ||
         std::ranges::any_of(assignment_.shard_leases, [&](const ShardLease& shard_lease) {
           return shard_lease != global_shard_lease() && !holds(roll, shard_lease);
         });
}

// The deletion fails if the member has renewed after all, and its renewal fails once it is deleted.
void Membership::remove_expired(LeaseList& roll) {
  const Instant now = now_();
  std::erase_if(ages_, [&](const auto& entry) { return !roll.members.contains(entry.first); });
  std::erase_if(roll.members, [&](const auto& entry) {
    const auto& [identity, member] = entry;
    LeaseAge& age = ages_[identity];
    age.observe(member.lease, now);
    is_busy_ = is_busy_ || now + settings_.retry_period >= age.expiry();
    return identity != identity_ && now >= age.expiry() && leases_.remove(member.lease).has_value();
  });
}

Result<> Membership::check_partition_label(const LeaseList& roll) const {
  const bool was_first =
      std::ranges::any_of(roll.shard_leases, [&](const auto& shard_lease) { return holds(roll, shard_lease.first); });
  for (const auto& [identity, entry] : roll.members) {
    if (entry.member.partition_label != settings_.partition_label && !was_first) {
      return fail("{} partitions the nodes by {}, and not by {}", printable(identity),
                  printable(entry.member.partition_label), settings_.partition_label);
    }
  }
  return {};
}

Result<> Membership::renew(LeaseList& roll, const Member& member, Instant start) {
  const auto own = roll.members.find(identity_);
  const bool is_due = !is_member() || start >= renewed_ + (settings_.retry_period / 2) || own->second.member != member;
  const bool was_global = assignment_.shard_leases.contains(global_shard_lease());
  const auto mark = [](Lease& lease) { lease.annotations[peers_annotation] = "true"; };
  const Result<bool> is_global = was_global && !is_due ? true : global_.try_hold(identity_, mark);
  if (is_global && !is_peer(global_.holder())) {
    resign("a leader has taken over");
    return fail("{} leads alone", printable(global_.holder()));
  }
  if (was_global && is_global && !*is_global) {
    resign("another has taken the global lease");
    return {};
  }
  BERTH_TRY(is_global);
  if (is_due) {
    const Result<Lease> written = leases_.put(
        member_lease(own == roll.members.end() ? Lease() : own->second.lease, settings_, identity_, member));
    BERTH_TRY(written);
    if (is_member() && !fence_.may_write(assignment_.term, now_())) {
      resign("its lease was not renewed in time");
      return {};
    }
    renewed_ = start;
    fence_.extend(start + settings_.renew_deadline);
    roll.members[identity_] = {.lease = *written, .member = member};
  }
  if (!is_member()) {
    assignment_ = {.term = terms_, .serial = assignment_.serial + 1};
    fence_.set_term(terms_);
  }
  if (*is_global) {
    gain(global_shard_lease());
  }
  return {};
}

Holders Membership::plan(const LeaseList& roll, const Report& report) const {
  std::set<std::string> members;
  ShardLeases shards = all_shards();
  Holders gathered;
  for (const auto& [identity, entry] : roll.members) {
    if (entry.member.partition_label == settings_.partition_label) {
      members.insert(identity);
    }
    for (const ShardLease& shard : entry.member.to_gather) {
      if (roll.members.contains(global_.holder()) && shards.erase(shard) > 0) {
        gathered[shard] = global_.holder();
      }
    }
  }
  Holders now;
  for (const auto& [shard_lease, lease] : roll.shard_leases) {
    now[shard_lease] = lease.holder;
  }
  gathered.merge(share_out(shards, members, now));
  gathered.merge(share_out(report.partitions, members, now));
  return gathered;
}

ShardLeases Membership::awaited(const LeaseList& roll, const Holders& planned) const {
  ShardLeases shard_leases;
  for (const auto& [shard_lease, holder] : planned) {
    if (holder == identity_ && !holds(roll, shard_lease) && !is_free(roll, shard_lease)) {
      shard_leases.insert(shard_lease);
    }
  }
  return shard_leases;
}

// A deletion that fails is tried again at the next step, and one of a free lease can do no harm.
void Membership::hand_over(const LeaseList& roll, const Holders& planned, const Report& report) {
  std::erase_if(dropped_, [&](const auto& entry) { return !holds(roll, entry.first); });
  for (const auto& [shard_lease, lease] : roll.shard_leases) {
    const auto next = planned.find(shard_lease);
    const bool is_obsolete = next == planned.end();
    if (lease.holder != identity_) {
      std::ignore = is_obsolete && is_free(roll, shard_lease) && has_time() && leases_.remove(lease);
    } else if (const auto dropped = dropped_.find(shard_lease); dropped != dropped_.end()) {
      std::ignore = report.settled >= dropped->second && has_time() && leases_.remove(lease);
    } else if (is_obsolete || (next->second != identity_ && awaits(roll, next->second, shard_lease))) {
      assignment_.shard_leases.erase(shard_lease);
      dropped_[shard_lease] = ++assignment_.serial;
    } else {
      gain(shard_lease);  // The write that took it may have had no answer.
    }
    is_busy_ = is_busy_ || (lease.holder == identity_ && (is_obsolete || next->second != identity_));
  }
}

void Membership::take_free(const LeaseList& roll, const Holders& planned) {
  for (const auto& [shard_lease, holder] : planned) {
    if (holder != identity_ || !is_free(roll, shard_lease)) {
      continue;
    }
    const auto stored = roll.shard_leases.find(shard_lease);
    if (!has_time() || !leases_.put(shard_lease_lease(stored == roll.shard_leases.end() ? Lease() : stored->second,
                                                      settings_, identity_, shard_lease))) {
      is_busy_ = true;
      return;
    }
    gain(shard_lease);
  }
}

void Membership::gain(const ShardLease& shard_lease) {
  assignment_.serial += assignment_.shard_leases.insert(shard_lease).second ? 1U : 0U;
}

// Its leases are left to expire, which gives its last writes the time to land.
void Membership::resign(std::string_view reason) {
  if (is_member()) {
    spdlog::warn("no longer a peer: {}", reason);
    end_term();
  }
}

void Membership::end_term() {
  fence_.set_term(Fence::no_term);
  assignment_ = {.serial = assignment_.serial + 1};
  dropped_.clear();
  identity_ = identity_of(instance_, ++terms_);
}

Result<> Membership::leave() {
  const std::string identity = identity_;
  end_term();
  BERTH_TRY(global_.release(identity));
  const Result<LeaseList> roll = read_roll(leases_, settings_);
  BERTH_TRY(roll);
  const auto own = roll->members.find(identity);
  return own == roll->members.end() ? Result<>() : leases_.remove(own->second.lease);
}

}  // namespace berth::peers
