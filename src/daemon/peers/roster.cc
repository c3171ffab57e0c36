#include "daemon/peers/roster.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/text.h"

namespace berth::peers {
namespace {

bool is_free(const Roll& roll, const Duty& duty) {
  const auto found = roll.duties.find(duty);
  return found == roll.duties.end() || !roll.members.contains(found->second.holder);
}

bool awaits(const Roll& roll, const std::string& identity, const Duty& duty) {
  const auto found = roll.members.find(identity);
  return found != roll.members.end() && found->second.member.awaits.contains(duty);
}

/// The stock role of kube-scheduler has every other right that a peer needs, and without this one all would seem well
/// until a duty had to change hands. The lease that is asked for does not exist.
Result<> check_right_to_delete(Leases& leases, const Settings& settings) {
  return leases.remove({.name = settings.lease_name + "-rights-check"});
}

}  // namespace

Roster::Roster(Leases& leases, Settings settings, std::string instance, Fence& fence, LeaseLock::Now now)
    : leases_(leases),
      settings_(std::move(settings)),
      instance_(std::move(instance)),
      fence_(fence),
      now_(std::move(now)),
      global_(leases, settings_.lease_name, settings_.lease_duration, now_) {}

Result<> Roster::step(const Report& report) {
  is_busy_ = false;
  const Instant start = now_();
  Result<Roll> roll = read_roll(leases_, settings_);
  if (const bool is_late = !fence_.may_write(mandate_.term, now_());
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
                      .awaits = is_enrolled ? awaited(*roll, plan(*roll, report)) : Duties(),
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

bool Roster::holds(const Roll& roll, const Duty& duty) const {
  const auto found = roll.duties.find(duty);
  return found != roll.duties.end() && found->second.holder == identity_;
}

bool Roster::has_lost_a_lease(const Roll& roll) const {
  return !roll.members.contains(identity_) || std::ranges::any_of(mandate_.duties, [&](const Duty& duty) {
    return duty != global_duty() && !holds(roll, duty);
  });
}

// The deletion fails if the member has renewed after all, and its renewal fails once it is deleted.
void Roster::remove_expired(Roll& roll) {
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

Result<> Roster::check_partition_label(const Roll& roll) const {
  const bool was_first = std::ranges::any_of(roll.duties, [&](const auto& duty) { return holds(roll, duty.first); });
  for (const auto& [identity, entry] : roll.members) {
    if (entry.member.partition_label != settings_.partition_label && !was_first) {
      return fail("{} partitions the nodes by {}, and not by {}", printable(identity),
                  printable(entry.member.partition_label), settings_.partition_label);
    }
  }
  return {};
}

Result<> Roster::renew(Roll& roll, const Member& member, Instant start) {
  const auto own = roll.members.find(identity_);
  const bool is_due = !is_member() || start >= renewed_ + (settings_.retry_period / 2) || own->second.member != member;
  const bool was_global = mandate_.duties.contains(global_duty());
  const Result<bool> is_global = was_global && !is_due ? true : global_.try_hold(identity_);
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
    if (is_member() && !fence_.may_write(mandate_.term, now_())) {
      resign("its lease was not renewed in time");
      return {};
    }
    renewed_ = start;
    fence_.extend(start + settings_.renew_deadline);
    roll.members[identity_] = {.lease = *written, .member = member};
  }
  if (!is_member()) {
    mandate_ = {.term = terms_, .serial = mandate_.serial + 1};
    fence_.set_term(terms_);
  }
  if (*is_global) {
    gain(global_duty());
  }
  return {};
}

Holders Roster::plan(const Roll& roll, const Report& report) const {
  std::set<std::string> members;
  Duties homes = all_homes();
  Holders gathered;
  for (const auto& [identity, entry] : roll.members) {
    if (entry.member.partition_label == settings_.partition_label) {
      members.insert(identity);
    }
    for (const Duty& home : entry.member.to_gather) {
      if (roll.members.contains(global_.holder()) && homes.erase(home) > 0) {
        gathered[home] = global_.holder();
      }
    }
  }
  Holders now;
  for (const auto& [duty, lease] : roll.duties) {
    now[duty] = lease.holder;
  }
  gathered.merge(share_out(homes, members, now));
  gathered.merge(share_out(report.partitions, members, now));
  return gathered;
}

Duties Roster::awaited(const Roll& roll, const Holders& planned) const {
  Duties duties;
  for (const auto& [duty, holder] : planned) {
    if (holder == identity_ && !holds(roll, duty) && !is_free(roll, duty)) {
      duties.insert(duty);
    }
  }
  return duties;
}

// A deletion that fails is tried again at the next step, and one of a free lease can do no harm.
void Roster::hand_over(const Roll& roll, const Holders& planned, const Report& report) {
  std::erase_if(dropped_, [&](const auto& entry) { return !holds(roll, entry.first); });
  for (const auto& [duty, lease] : roll.duties) {
    const auto next = planned.find(duty);
    const bool is_obsolete = next == planned.end();
    if (lease.holder != identity_) {
      std::ignore = is_obsolete && is_free(roll, duty) && has_time() && leases_.remove(lease);
    } else if (const auto dropped = dropped_.find(duty); dropped != dropped_.end()) {
      std::ignore = report.settled >= dropped->second && has_time() && leases_.remove(lease);
    } else if (is_obsolete || (next->second != identity_ && awaits(roll, next->second, duty))) {
      mandate_.duties.erase(duty);
      dropped_[duty] = ++mandate_.serial;
    } else {
      gain(duty);  // The write that took it may have had no answer.
    }
    is_busy_ = is_busy_ || (lease.holder == identity_ && (is_obsolete || next->second != identity_));
  }
}

void Roster::take_free(const Roll& roll, const Holders& planned) {
  for (const auto& [duty, holder] : planned) {
    if (holder != identity_ || !is_free(roll, duty)) {
      continue;
    }
    const auto stored = roll.duties.find(duty);
    if (!has_time() ||
        !leases_.put(duty_lease(stored == roll.duties.end() ? Lease() : stored->second, settings_, identity_, duty))) {
      is_busy_ = true;
      return;
    }
    gain(duty);
  }
}

void Roster::gain(const Duty& duty) { mandate_.serial += mandate_.duties.insert(duty).second ? 1U : 0U; }

// Its leases are left to expire, which gives its last writes the time to land.
void Roster::resign(std::string_view reason) {
  if (is_member()) {
    spdlog::warn("no longer a peer: {}", reason);
    end_term();
  }
}

void Roster::end_term() {
  fence_.set_term(Fence::no_term);
  mandate_ = {.serial = mandate_.serial + 1};
  dropped_.clear();
  identity_ = identity_of(instance_, ++terms_);
}

Result<> Roster::leave() {
  const std::string identity = identity_;
  end_term();
  BERTH_TRY(global_.release(identity));
  const Result<Roll> roll = read_roll(leases_, settings_);
  BERTH_TRY(roll);
  const auto own = roll->members.find(identity);
  return own == roll->members.end() ? Result<>() : leases_.remove(own->second.lease);
}

}  // namespace berth::peers
