#pragma once

#include <map>
#include <set>

#include "sim/controllers/controller.h"
#include "sim/shortfalls.h"

namespace berth {

/// The pods that are yet to be made in place of displaced ones, for workloads that have no running Controller. Each
/// waits for room in a quota, for its Job's back-off or, in an ordered StatefulSet, for the pods before it to be ready.
class WaitingSuccessors {
 public:
  struct Successor {
    api::Pod pod;
    std::uint64_t arrival;
  };

  explicit WaitingSuccessors(ControllerClient& client) : client_(client) {}

  /// Whether it would wait even with no quota.
  [[nodiscard]] bool is_delayed(const api::Meta& pod) const {
    return pod.owner->kind == api::WorkloadKind::job || takes_turns(pod);
  }
  void add(Successor successor);
  /// For a workload whose controller has started, and makes its pods from now on.
  void forget(const WorkloadName& workload) { lines_.erase(workload); }

  void note_ready(const api::Meta& pod);
  void note_gone(const api::Meta& pod);
  /// Says whether any Job was backing off.
  bool end_back_off();
  /// One that can be made now, if there is any.
  std::optional<Successor> take_next();

  void report(std::vector<UncreatedPods>& not_created) const;

 private:
  struct Line {
    std::multimap<std::int64_t, Successor> by_ordinal;
    std::string refusal;
  };

  [[nodiscard]] bool takes_turns(const api::Meta& pod) const;
  [[nodiscard]] bool has_turn(const api::Meta& pod, std::int64_t ordinal) const;

  ControllerClient& client_;
  std::map<WorkloadName, Line> lines_;
  std::set<WorkloadName> stirred_;
  std::set<WorkloadName> backing_off_;
};

}  // namespace berth
