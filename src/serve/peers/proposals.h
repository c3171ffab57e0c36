#pragma once

#include <map>
#include <set>

#include "serve/coordinator.h"
#include "serve/peers/partition_map.h"
#include "serve/peers/proposal.h"

namespace berth::peers {

/// Makes this peer's proposals, and follows every open one, whoever's it is, as a pod on its node.
class Proposals {
 public:
  using Stage = Proposal::Stage;

  /// A pod that has a proposal, or is about to.
  struct Case {
    std::optional<Proposal> stated;  ///< As the watch last had it.
    std::optional<Proposal> intent;  ///< What we are writing, or will once its volumes and claims are ready.
    /// The version that a write of ours names. Nothing is done until the watch shows another, which tells whether the
    /// write has landed or never will.
    std::string written_at;
    std::uint64_t ticket = 0;
    std::string round;            ///< Its key in rounds_.
    Instant since;                ///< When it could first have been answered.
    bool is_last_resort = false;  ///< Its node was one to avoid, so there is no better one to retract it for.
    std::pair<std::string, std::string> vetted;  ///< The round and the node for which we have checked it.
    unsigned setbacks = 0;

    [[nodiscard]] bool is_preparing() const { return intent && written_at.empty(); }
  };

  /// A pod leaves `set_aside` once it has a proposal.
  Proposals(LiveParts parts, PartitionMap& partition_map, std::set<PodId>& set_aside)
      : live_(parts), partition_map_(partition_map), set_aside_(set_aside) {}

  [[nodiscard]] Case& case_of(PodId id) { return cases_.at(id); }
  [[nodiscard]] const Case& case_of(PodId id) const { return cases_.at(id); }
  /// Assumed on a node for a proposal's sake, and not yet bound.
  [[nodiscard]] const std::set<PodId>& held() const { return held_; }
  /// Null for a round that is over.
  [[nodiscard]] const std::set<PodId>* members_of(const std::string& round) const { return find_in(rounds_, round); }
  [[nodiscard]] bool is_shard_to(PodId id) const {
    return partition_map_.is_shard_to(live_.cluster.pod(id).object.meta.namespace_name);
  }

  /// For the pods that a cycle has placed, unless they can all be bound here and now.
  void open_cases(const Decisions& decisions);
  /// For a pod that is ready to be bound. False if that is for us to do.
  bool propose(PodId id);
  void take_pod(PodId id, std::string_view annotation);
  void forget(PodId id);
  void note_withdrawn(PodId id);
  void note_ended(const event::BindEnded& ended);
  /// Makes the state agree with what the pod's annotation says.
  void follow(PodId id, Case& its);
  void write(PodId id, Case& its, Proposal proposal, Stage stage, std::string reason = "");
  void send(Case& its, command::Bind bind);

  /// What a ProposalReviewer has yet to look at.
  struct Unreviewed {
    std::set<PodId> pods;
    std::set<std::string> rounds;
  };
  void review_later(PodId id);
  Unreviewed unreviewed;
  bool has_let_go = false;  ///< Some pod has ceased to be held since this was last cleared.

 private:
  void hold(PodId id, Case& its, const Proposal& proposal);
  void release(PodId id, std::string failure);
  void close(PodId id);
  void file(PodId id, Case& its, const std::string& round);

  LiveParts live_;
  PartitionMap& partition_map_;
  std::set<PodId>& set_aside_;
  std::map<PodId, Case> cases_;
  std::set<PodId> held_;
  std::map<std::string, std::set<PodId>> rounds_;
};

}  // namespace berth::peers
