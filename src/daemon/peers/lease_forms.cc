#include "daemon/peers/lease_forms.h"

#include <fmt/format.h>

#include "base/stable_hash.h"
#include "base/text.h"

namespace berth::peers {
namespace {

constexpr const char* group_label = "berth.dev/peers";
constexpr const char* duty_annotation = "berth.dev/duty";
constexpr const char* partition_label_annotation = "berth.dev/partition-label";
constexpr const char* awaits_annotation = "berth.dev/awaits";
constexpr const char* gather_annotation = "berth.dev/gather";
constexpr std::string_view term_mark = "_peer-";

std::string_view prefix_of(Duty::Kind kind) { return kind == Duty::Kind::home ? "home/" : "partition/"; }

/// "partition/a,home/07". A label's value holds no comma.
std::string duties_text(const Duties& duties) {
  std::string text;
  for (const Duty& duty : duties) {
    text += fmt::format("{}{}{}", text.empty() ? "" : ",", prefix_of(duty.kind), duty.name);
  }
  return text;
}

std::string annotation_of(const Lease& lease, const char* key) {
  const auto found = lease.annotations.find(key);
  return found == lease.annotations.end() ? "" : found->second;
}

Duties duties_in(const Lease& lease, const char* key) {
  Duties duties;
  for (const std::string& word : split(annotation_of(lease, key), ",")) {
    for (const Duty::Kind kind : {Duty::Kind::partition, Duty::Kind::home}) {
      if (word.starts_with(prefix_of(kind))) {
        duties.insert({.kind = kind, .name = word.substr(prefix_of(kind).size())});
      }
    }
  }
  return duties;
}

// Identities and label values may hold what a name may not, so they are hashed.
std::string name_of(const Settings& settings, const std::string& identity) {
  return fmt::format("{}-peer-{:016x}", settings.lease_name, stable_hash(0, identity));
}

std::string name_of(const Settings& settings, const Duty& duty) {
  return duty.kind == Duty::Kind::home
             ? fmt::format("{}-home-{}", settings.lease_name, duty.name)
             : fmt::format("{}-partition-{:016x}", settings.lease_name, stable_hash(0, duty.name));
}

void sign(Lease& lease, const Settings& settings, const std::string& identity) {
  lease.holder = identity;
  lease.duration = settings.lease_duration;
  lease.labels[group_label] = settings.lease_name;
}

}  // namespace

// A lease under any other name, such as a copy, would be a second lock on the same thing.
Result<Roll> read_roll(Leases& leases, const Settings& settings) {
  Result<std::vector<Lease>> listed = leases.list(group_label, settings.lease_name);
  BERTH_TRY(listed);
  Roll roll;
  for (const Lease& lease : *listed) {
    const Duties duty = duties_in(lease, duty_annotation);
    if (!duty.empty() && lease.name == name_of(settings, *duty.begin())) {
      roll.duties[*duty.begin()] = lease;
    } else if (lease.name == name_of(settings, lease.holder)) {
      roll.members[lease.holder] = {.lease = lease,
                                    .member = {.partition_label = annotation_of(lease, partition_label_annotation),
                                               .awaits = duties_in(lease, awaits_annotation),
                                               .to_gather = duties_in(lease, gather_annotation)}};
    }
  }
  return roll;
}

std::string identity_of(std::string_view instance, Fence::Term term) {
  return fmt::format("{}{}{}", instance, term_mark, term);
}

bool is_peer(std::string_view identity) { return identity.contains(term_mark); }

Lease member_lease(Lease lease, const Settings& settings, const std::string& identity, const Member& member) {
  sign(lease, settings, identity);
  lease.name = name_of(settings, identity);
  lease.annotations[partition_label_annotation] = member.partition_label;
  lease.annotations[awaits_annotation] = duties_text(member.awaits);
  lease.annotations[gather_annotation] = duties_text(member.to_gather);
  return lease;
}

Lease duty_lease(Lease lease, const Settings& settings, const std::string& identity, const Duty& duty) {
  sign(lease, settings, identity);
  lease.name = name_of(settings, duty);
  lease.annotations[duty_annotation] = duties_text({duty});
  return lease;
}

}  // namespace berth::peers
