#pragma once

#include <algorithm>
#include <chrono>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/ids.h"
#include "engine/changes.h"

namespace berth {

struct BindPod {
  PodId pod;
  NodeId node;
};

/// Sets or clears the pod's nominatedNodeName.
struct NominatePod {
  PodId pod;
  std::optional<NodeId> node;
};

struct EvictPod {
  PodId pod;
};

/// Sets a volume's claimRef. The state already assumes it.
struct BindVolume {
  std::string volume;
  std::string claim;
};

/// Asks for a claim to be provisioned for a node. The state already assumes it.
struct ProvisionClaim {
  std::string claim;
  NodeId node;
};

/// The binding that follows must wait until the pod's volumes are ready.
struct AwaitVolumes {
  std::chrono::seconds timeout;
};

/// Reserves a resource claim for the pod, before its binding. The state already assumes it.
struct ReserveClaim {
  std::string claim;
  bool allocates = false;  ///< It had no devices before.
  bool adds_consumer = false;
};

/// Takes a claim's devices back, since its pod cannot go where they are.
struct FreeClaim {
  std::string claim;
};

/// What must happen outside the engine for a decision to hold. `plan` plays these out; `serve` sends them.
using Write =
    std::variant<BindPod, NominatePod, EvictPod, BindVolume, ProvisionClaim, AwaitVolumes, ReserveClaim, FreeClaim>;

struct Preemption {
  NodeId node;
  std::vector<PodId> victims;  ///< The most important first. The members of a gang may be on other nodes.
};

/// What a post-filter makes of a pod that fits nowhere.
struct Remedy {
  std::optional<Preemption> preemption;
  std::vector<Preemption> candidates;  ///< In its place, where extenders are yet to vet them.
  std::string why_not;                 ///< Where there is none: the text that follows "preemption: ".
  bool drop_nomination = false;        ///< The room that the pod was waiting for will not do any more.
  bool waits = false;                  ///< Its victims have yet to go, and no more may be evicted for it meanwhile.
  std::string freed_claim;  ///< A resource claim that is to be allocated afresh. It goes with any of the others.

  /// Whether any later post-filter is to be spared the question.
  [[nodiscard]] bool is_final() const { return preemption || !candidates.empty() || waits; }
};

struct Companion;

struct Decision {
  std::optional<NodeId> node;

  // Where there is no node:
  std::string message;                       ///< The first sentence of kube-scheduler's.
  std::vector<std::string_view> refused_by;  ///< The plugins behind it, the one that refused most nodes first.
  Remedy remedy;
  Changes helped_by = Changes::none;
  bool is_error = false;     ///< A plugin could not judge it. More nodes would not help.
  bool is_deferred = false;  ///< It was not refused: its gang has started without it, and it is to be tried by itself.

  bool frees_nominated_room = false;  ///< A nomination has ended or moved, and no pod has taken its place.

  std::vector<Write> writes;          ///< In order.
  std::vector<Companion> companions;  ///< The other pods of its gang, for which this attempt has decided too.

  // Both count the companions.
  [[nodiscard]] bool has_writes() const;
  [[nodiscard]] std::vector<PodId> victims() const;
};

struct Companion {
  PodId pod{};
  Decision decision;
};

inline bool Decision::has_writes() const {
  return !writes.empty() ||
         std::ranges::any_of(companions, [](const Companion& one) { return one.decision.has_writes(); });
}

inline std::vector<PodId> Decision::victims() const {
  std::vector<PodId> all = remedy.preemption ? remedy.preemption->victims : std::vector<PodId>();
  for (const Companion& companion : companions) {
    std::ranges::copy(companion.decision.victims(), std::back_inserter(all));
  }
  return all;
}

}  // namespace berth
