#include "serve/peers/lease_forms.h"

#include <fmt/format.h>

#include "base/stable_hash.h"
#include "base/text.h"

namespace berth::peers {
namespace {

constexpr const char* group_label = "berth.dev/peers";
constexpr const char* shard_lease_annotation = "berth.dev/duty";
constexpr const char* partition_label_annotation = "berth.dev/partition-label";
constexpr const char* awaits_annotation = "berth.dev/awaits";
constexpr const char* gather_annotation = "berth.dev/gather";
constexpr std::string_view term_mark = "_peer-";

std::string_view prefix_of(ShardLease::Kind kind) { return kind == ShardLease::Kind::shard ? "home/" : "partition/"; }

/// "partition/a,namespace shard/07". A label's value holds no comma.
std::string shard_leases_text(const ShardLeases& shard_leases) {
  std::string text;
  for (const ShardLease& shard_lease : shard_leases) {
    text += fmt::format("{}{}{}", text.empty() ? "" : ",", prefix_of(shard_lease.kind), shard_lease.name);
  }
  return text;
}

std::string annotation_of(const Lease& lease, const char* key) {
  const auto found = lease.annotations.find(key);
  return found == lease.annotations.end() ? "" : found->second;
}

ShardLeases shard_leases_in(const Lease& lease, const char* key) {
  ShardLeases shard_leases;
  for (const std::string& word : split(annotation_of(lease, key), ",")) {
    for (const ShardLease::Kind kind : {ShardLease::Kind::partition, ShardLease::Kind::shard}) {
      if (word.starts_with(prefix_of(kind))) {
        shard_leases.insert({.kind = kind, .name = word.substr(prefix_of(kind).size())});
      }
    }
  }
  return shard_leases;
}

// Identities and label values may hold what a name may not, so they are hashed.
std::string name_of(const Settings& settings, const std::string& identity) {
  return fmt::format("{}-peer-{:016x}", settings.lease_name, stable_hash(0, identity));
}

std::string name_of(const Settings& settings, const ShardLease& shard_lease) {
  return shard_lease.kind == ShardLease::Kind::shard
             ? fmt::format("{}-home-{}", settings.lease_name, shard_lease.name)
             : fmt::format("{}-partition-{:016x}", settings.lease_name, stable_hash(0, shard_lease.name));
}

void sign(Lease& lease, const Settings& settings, const std::string& identity) {
  lease.holder = identity;
  lease.duration = settings.lease_duration;
  lease.labels[group_label] = settings.lease_name;
}

}  // namespace

// A lease under any other name, such as a copy, would be a second lock on the same thing.
Result<LeaseList> read_roll(Leases& leases, const Settings& settings) {
  Result<std::vector<Lease>> listed = leases.list(group_label, settings.lease_name);
  BERTH_TRY(listed);
  LeaseList roll;
  for (const Lease& lease : *listed) {
    const ShardLeases shard_lease = shard_leases_in(lease, shard_lease_annotation);
    if (!shard_lease.empty() && lease.name == name_of(settings, *shard_lease.begin())) {
      roll.shard_leases[*shard_lease.begin()] = lease;
    } else if (lease.name == name_of(settings, lease.holder)) {
      roll.members[lease.holder] = {.lease = lease,
                                    .member = {.partition_label = annotation_of(lease, partition_label_annotation),
                                               .awaits = shard_leases_in(lease, awaits_annotation),
                                               .to_gather = shard_leases_in(lease, gather_annotation)}};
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
  lease.annotations[awaits_annotation] = shard_leases_text(member.awaits);
  lease.annotations[gather_annotation] = shard_leases_text(member.to_gather);
  return lease;
}

Lease shard_lease_lease(Lease lease, const Settings& settings, const std::string& identity,
                        const ShardLease& shard_lease) {
  sign(lease, settings, identity);
  lease.name = name_of(settings, shard_lease);
  lease.annotations[shard_lease_annotation] = shard_leases_text({shard_lease});
  return lease;
}

}  // namespace berth::peers
