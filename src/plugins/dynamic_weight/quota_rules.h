#pragma once

#include <map>
#include <set>
#include <vector>

#include "plugins/dynamic_weight/tenants.h"

/// What a tenant's min means. Only the resources that it lists are guaranteed, and only they can be borrowed.
namespace berth::plugins {

/// Whether it has more than its min of anything. One with no min at all has borrowed whatever it has.
bool is_borrowing(const Tenant& tenant);

/// Whether an unplaced pod asks for something that its tenant's min lists, and the tenant stays within that with it
/// and with those that its gang needs beside it.
bool is_entitled(const CycleState& cycle, const PodRecord& pod);

/// The pods that got their nodes by preemption, as far as their tenant's min covers them, the most important first.
/// They never count as borrowed, whatever their tenant borrows later.
///
/// This is why evictions come to rest. Taking room back adds a pod to these, and one leaves them only for a more
/// important pod of its own tenant, so room is taken back a finite number of times. In between, only priority evicts.
class Reclaimed {
 public:
  /// Call when the state may have changed.
  void reset() { by_tenant_.clear(); }
  bool contains(const CycleState& cycle, PodId pod);

 private:
  std::map<const Tenant*, std::set<PodId>> by_tenant_;
};

/// Which of a tenant's pods on a node count as borrowed.
enum class Taking : std::uint8_t {
  whole,  ///< The least important, as long as the tenant keeps all of its min.
  /// The last of them may take it below. None may then fit in the min again, or it would at once claim its room back.
  /// The rest of a gang goes with the member that breaks it.
  rounded_up,
  largest,  ///< The same, but by size.
};

/// Of one node's pods, the most important first, removes the tenants' that are not borrowed. Those of the taker's own
/// tenant all stay if the taker would be within the min in their place, and so be as safe as they were.
void keep_borrowed(const CycleState& cycle, Taking taking, Reclaimed& reclaimed, std::vector<const PodInfo*>& pods);

/// Whether any tenant but this one may have a pod that counts as borrowed.
bool has_lent(const ClusterState& cluster, const Tenant& lender);

/// One resource that tenants ask for more of than is free.
struct Shortage {
  ResourceId resource{};
  Wide asked = 0;  ///< By waiting pods, as far as each tenant's max allows.
  Wide free = 0;
};

/// The scarcest of them, if there is a conflict.
std::optional<Shortage> find_shortage(const ClusterState& cluster);

}  // namespace berth::plugins
