#pragma once

#include "serve/peers/proposals.h"

namespace berth::peers {

/// Answers the proposals for this peer's nodes, and retracts those of its own that are getting nowhere.
class ProposalReviewer {
 public:
  ProposalReviewer(LiveParts parts, PartitionMap& partition_map, Proposals& proposals,
                   std::chrono::milliseconds retry_period)
      : live_(parts), partition_map_(partition_map), proposals_(proposals), retry_period_(retry_period) {}

  /// Looks at all that are unreviewed.
  void review();

 private:
  using Case = Proposals::Case;
  using Stage = Proposal::Stage;
  using Refusals = std::map<PodId, std::string>;

  /// Where the proposals for a gang stand. A pod by itself is a round that is complete and agreed.
  struct RoundStatus {
    bool is_complete = true;  ///< All are there to be judged together.
    bool is_agreed = true;    ///< All are accepted, or one is bound.
    bool is_broken = false;   ///< It can never be agreed.
  };

  void review_round(std::vector<PodId> members);
  void review(PodId id, RoundStatus standing, const Refusals& refusals);
  [[nodiscard]] RoundStatus standing_of(const std::vector<PodId>& members) const;
  /// Whether its proposal is open, and no write of ours is due or on its way.
  [[nodiscard]] bool is_idle(PodId id) const;
  [[nodiscard]] bool needs_vetting(PodId id) const;
  /// Runs the filters for those that need it, as if the pods came to their nodes in this order.
  Refusals vet(const std::vector<PodId>& pods);
  bool has_gone_unanswered(Case& its, const Proposal& proposal, RoundStatus standing);

  LiveParts live_;
  PartitionMap& partition_map_;
  Proposals& proposals_;
  std::chrono::milliseconds retry_period_;
};

}  // namespace berth::peers
