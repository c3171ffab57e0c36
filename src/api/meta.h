#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "api/selector.h"
#include "base/shared.h"

namespace berth::api {

/// Seconds since 1970.
using Time = std::int64_t;
/// Stands for a missing time, and sorts after every real one.
inline constexpr Time not_yet = std::numeric_limits<Time>::max();
/// The end of the year 9999. No real time is later, so sums of times and durations cannot overflow.
inline constexpr Time last_time = 253'402'300'799;

/// Of two resourceVersions. They are numbers, as kube-scheduler too assumes.
inline bool is_older(const std::string& version, const std::string& other) {
  return version.size() != other.size() ? version.size() < other.size() : version < other;
}

/// The kinds whose controllers make pods.
enum class WorkloadKind : std::uint8_t {
  other,
  deployment,
  replica_set,
  replication_controller,
  stateful_set,
  daemon_set,
  job,
  cron_job
};

/// The owner reference that has `controller: true`. Its name is empty if there is none.
struct Owner {
  WorkloadKind kind = WorkloadKind::other;
  std::string kind_name;
  std::string name;
  std::string part;  ///< Only in Meta::part_of, for a custom resource that has several.

  /// A static pod is its node's.
  [[nodiscard]] bool is_node() const { return kind_name == "Node"; }
  /// Whether its pod is made for one node, and can run on no other.
  [[nodiscard]] bool ties_to_node() const { return kind == WorkloadKind::daemon_set || is_node(); }

  auto operator<=>(const Owner&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Owner& owner) {
    return H::combine(std::move(state), owner.kind_name, owner.name);
  }
};

/// When Helm or Argo CD makes an object that is one of its hooks.
enum class Hook : std::uint8_t {
  none,    ///< It is no hook.
  before,  ///< Before the rest is applied.
  after,
  before_install,  ///< As those two, but not in an upgrade.
  after_install,
  after_install_or_before,  ///< After an install, and before an upgrade.
  never,                    ///< Only in a test, a rollback, a deletion or a failure.
};

struct Meta {
  std::string name;
  std::string namespace_name;  ///< Empty for a kind that has none.
  std::string uid;             ///< Empty for an object that is being applied.
  Shared<Labels> labels;
  Shared<Owner> owner;
  Time created = not_yet;
  bool terminating = false;
  Hook hook = Hook::none;  ///< Read only from an object that is being applied.
  /// For a part of a custom resource, and for its pods and workloads. The `kind` is that which it behaves like.
  Shared<Owner> part_of;

  /// "namespace/name", or the name alone.
  [[nodiscard]] std::string key() const { return namespace_name.empty() ? name : namespace_name + "/" + name; }
  bool operator==(const Meta&) const = default;
};

}  // namespace berth::api
