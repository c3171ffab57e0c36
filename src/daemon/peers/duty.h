#pragma once

#include <chrono>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "daemon/fence.h"

/// Replicas that all schedule at once. docs/peers.md has the design, and why it keeps the hard rules.
namespace berth::peers {

/// Something that only one peer at a time may do. A Lease says which.
struct Duty {
  enum class Kind : std::uint8_t {
    partition,  ///< To bind pods to the nodes that have one value of the partition label, or none.
    home,       ///< To decide the pods of the namespaces that hash to one number.
    global,     ///< To preempt, to allocate devices, and to be home to pods whose rules cross namespaces.
  };

  Kind kind = Kind::global;
  std::string name;

  auto operator<=>(const Duty&) const = default;
};

using Duties = std::set<Duty>;

inline Duty global_duty() { return {.kind = Duty::Kind::global}; }
inline Duty partition_named(std::string value) { return {.kind = Duty::Kind::partition, .name = std::move(value)}; }
/// Peers of different releases must agree on this and on all_homes().
const Duty& home_of(std::string_view namespace_name);
const Duties& all_homes();

std::size_t count_of(Duty::Kind kind, const Duties& duties);
/// "1 partition (a), 11 homes and the global lease".
std::string describe(const Duties& duties);

/// What the leases let a peer do.
struct Mandate {
  Fence::Term term = Fence::no_term;
  std::uint64_t serial = 0;  ///< Counts up with each change.
  Duties duties;
};

/// What a peer's scheduler has to say about the leases.
struct Report {
  Duties partitions;          ///< Those that have a node.
  Duties to_gather;           ///< Homes that the holder of the global lease should have.
  std::uint64_t settled = 0;  ///< No write is on its way under a duty that the mandate of this serial lacks.

  bool operator==(const Report&) const = default;
};

struct Settings {
  std::string partition_label;
  std::string lease_name;  ///< Of the global lease. The names of the others begin with it.
  std::chrono::seconds lease_duration{};
  std::chrono::milliseconds renew_deadline{};
  std::chrono::milliseconds retry_period{};
};

}  // namespace berth::peers
