#pragma once

#include <span>
#include <vector>

#include "advice/fixes/move.h"

namespace berth {

/// The pods that a fix is tried on.
struct FixSubjects {
  PodId pod;
  std::vector<PodId> family;              ///< It, and the unbound pods that a change to their template changes with it.
  std::vector<PodId> cohort;              ///< Those and any others that would compete for the room, in queue order.
  std::vector<std::string> closed_nodes;  ///< The question is what happens without them, so no fix opens one.
  std::size_t displaced = 0;  ///< How many of the family are running, and have lost their node only in a what-if.
  bool is_what_if = false;    ///< The real cluster is not like this one, so no fix may evict or delete there.
};

/// How a set of moves turned out.
struct Outcome {
  std::string node;
  std::size_t placed = 0;  ///< Of the family.
  Shared<api::PodSpec> spec;
  std::vector<api::Node> added_nodes;
  bool has_room_for_one_more = false;
};

/// Carries out moves on the cluster. Nothing here undoes them: that is for the caller's Transaction.
class Trial {
 public:
  Trial(SimulatedCluster& simulated, Scheduler& scheduler, const FixSubjects& cast)
      : simulated_(simulated), cluster_(simulated.state()), scheduler_(scheduler), cast_(cast) {}

  /// False if it cannot be done, or the API server would refuse it.
  bool apply(const Move& move);
  bool apply(std::span<const Move> moves);

  /// Applies the moves and schedules the cohort afresh. If they add a node, more like it are added for as long as
  /// each takes another of the family. Nothing if the pod itself is not placed.
  std::optional<Outcome> play(std::span<const Move> moves);

 private:
  bool perform(const action::EditPod& action);
  bool perform(const action::LabelNode& action);
  bool perform(const action::Uncordon& action);
  bool perform(const action::AddNode& action);
  bool perform(const action::ShapeNode& action);
  bool perform(const action::DeletePod& action);
  bool perform(const action::GiveWay& action);
  bool perform(const action::RenewPods& action);
  bool perform(const action::CreateClaim& action);
  bool perform(const action::CreateVolume& action);
  bool perform(const action::RenewClaim& action);
  static bool perform(const action::ScaleDown& /*action*/) { return false; }
  static bool perform(const action::MovePods& /*action*/) { return false; }
  bool remove(const std::string& pod);
  bool has_room_for_one_more();
  void add_more(const action::AddNode& first, Outcome& outcome);

  SimulatedCluster& simulated_;
  ClusterState& cluster_;
  Scheduler& scheduler_;
  const FixSubjects& cast_;
};

}  // namespace berth
