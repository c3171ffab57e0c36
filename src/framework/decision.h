#pragma once

#include <algorithm>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/ids.h"
#include "framework/binding.h"
#include "framework/cluster_event.h"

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

/// What must happen outside the scheduler for a decision to hold. A ClusterWriter carries them out.
using Write = std::variant<BindPod, NominatePod, EvictPod, std::shared_ptr<const ClaimRelease>>;

struct Preemption {
  NodeId node;
  std::vector<PodId> victims;  ///< The most important first. The members of a gang may be on other nodes.
};

/// What a post-filter makes of a pod that fits nowhere.
struct PostFilterResult {
  std::optional<Preemption> preemption;
  std::vector<Preemption> candidates;  ///< In its place, where extenders are yet to vet them.
  std::string why_not;                 ///< Where there is none: the text that follows "preemption: ".
  bool drop_nomination = false;        ///< The room that the pod was waiting for will not do any more.
  bool waits = false;                  ///< Its victims have yet to go, and no more may be evicted for it meanwhile.
  std::shared_ptr<const ClaimRelease> release;  ///< It goes with any of the others.

  /// Whether any later post-filter is to be spared the question.
  [[nodiscard]] bool is_final() const { return preemption || !candidates.empty() || waits; }
};

/// On one pod.
struct Decision {
  PodId pod{};
  std::optional<NodeId> node;

  // Where there is no node:
  std::string message;                       ///< The first sentence of kube-scheduler's.
  std::string gang_summary;                  ///< The part of it that is about the whole gang, if any is.
  std::vector<std::string_view> refused_by;  ///< The plugins behind it, the one that refused most nodes first.
  PostFilterResult post_filter;
  EventSet requeue_on;
  bool is_error = false;     ///< A plugin could not judge it. More nodes would not help.
  bool is_deferred = false;  ///< It was not refused: its gang has started without it, and it is to be tried by itself.
  bool backs_off = false;    ///< It is to be tried again after its back-off, whatever happens meanwhile.

  bool frees_nominated_room = false;  ///< A nomination has ended or moved, and no pod has taken its place.

  std::vector<std::shared_ptr<PreBindWork>> pre_bind;
  std::vector<Write> writes;  ///< In order.
};

/// What one cycle has decided: on the pod whose turn it was, and then on the others of its gang.
using Decisions = std::vector<Decision>;

inline std::vector<PodId> victims_of(const Decisions& decisions) {
  std::vector<PodId> victims;
  for (const Decision& decision : decisions) {
    if (const std::optional<Preemption>& preemption = decision.post_filter.preemption) {
      std::ranges::copy(preemption->victims, std::back_inserter(victims));
    }
  }
  return victims;
}

}  // namespace berth
