#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/live_scheduler.h"
#include "daemon/peers/proposal.h"
#include "daemon/peers/reach.h"
#include "daemon/peers/territory.h"

namespace berth {

/// What a LiveScheduler does differently as one of several peers. Every decision is still its engine's.
///
/// peering.cc follows the mandate and decides the pods of this peer's homes. peering_proposals.cc follows each
/// proposal, whoever's it is, and peering_answers.cc has what the holder and the home say to one.
class LiveScheduler::Peering {
 public:
  Peering(LiveScheduler& live, const peers::Settings& settings, std::vector<Profile>& profiles);

  /// Duties that it lacks end at once. True if it has new ones, which begin with note_listed() of its serial.
  bool take(const peers::Mandate& mandate);
  /// Everything has been listed since the mandate of this serial came, so the last holders' writes are known.
  void note_listed(std::uint64_t serial);
  /// Nothing if it is the same as the last.
  std::optional<peers::Report> take_report();

  [[nodiscard]] const peers::Duties& duties() const { return territory_.duties(); }
  /// Pods that wait for a home to be gathered, or for the answer to another pod's proposal.
  [[nodiscard]] std::size_t set_aside() const { return set_aside_.size(); }

 private:
  friend class LiveScheduler;
  using Proposal = peers::Proposal;
  using Stage = Proposal::Stage;
  using Refusals = std::map<PodId, std::string>;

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

  /// Where the proposals for a gang stand. A pod by itself is a round that is complete and agreed.
  struct Standing {
    bool is_complete = true;  ///< All are there to be judged together.
    bool is_agreed = true;    ///< All are accepted, or one is bound.
    bool is_broken = false;   ///< It can never be agreed.
  };

  /// Pods of one shape that wait for the same proposals.
  struct Line {
    std::vector<std::shared_ptr<const Tally>> relies_on;
    std::string group;
    std::deque<PodId> pods;
  };

  // peering.cc
  void set_duties(peers::Duties duties);
  [[nodiscard]] bool is_home_to(PodId id) const;
  std::optional<Attempt> schedule(PodId id);
  peers::Reach reach_of(PodId id);
  /// Has these homes go to the holder of the global lease while the pod waits. True if that is us, and they have.
  bool gather(PodId id, const peers::Duties& homes);
  [[nodiscard]] bool is_blocked(const Line& line) const;
  void admit_from_lines();
  void take_node(const api::Node& node, bool exists);
  void advance();
  void tick();
  [[nodiscard]] Instant next_deadline() const;

  // peering_proposals.cc
  /// For the pods that a decision has placed, unless they can all be bound here and now.
  void open_cases(PodId id, const Decision& decision);
  /// For a pod that is ready to be bound. False if that is for us to do.
  bool propose(PodId id);
  void take_pod(PodId id, std::string_view annotation);
  void forget(PodId id);
  void note_withdrawn(PodId id);
  void note_ended(const news::BindEnded& ended);
  /// Makes the state agree with what the pod's annotation says.
  void follow(PodId id, Case& its);
  void hold(PodId id, Case& its, const Proposal& proposal);
  void release(PodId id, std::string failure);
  void close(PodId id);
  void file(PodId id, Case& its, const std::string& round);
  void write(PodId id, Case& its, Proposal proposal, Stage stage, std::string reason = "");
  void send(Case& its, command::Bind bind);

  // peering_answers.cc
  void review_later(PodId id);
  void review();
  void review_round(std::vector<PodId> members);
  void review(PodId id, Standing standing, const Refusals& refusals);
  [[nodiscard]] Standing standing_of(const std::vector<PodId>& members) const;
  /// Whether its proposal is open, and no write of ours is due or on its way.
  [[nodiscard]] bool is_idle(PodId id) const;
  [[nodiscard]] bool needs_vetting(PodId id) const;
  /// Runs the filters for those that need it, as if the pods came to their nodes in this order.
  Refusals vet(const std::vector<PodId>& pods);
  bool has_gone_unanswered(Case& its, const Proposal& proposal, Standing standing);

  LiveScheduler& live_;
  peers::Settings settings_;
  peers::Territory territory_;
  Instant next_tick_;

  peers::Mandate mandate_;
  std::uint64_t listing_for_ = 0;
  std::set<std::uint64_t> open_tickets_;
  std::uint64_t last_ticket_before_drop_ = 0;
  peers::Report report_;
  bool is_report_new_ = true;

  std::set<PodId> set_aside_;
  std::map<PodId, peers::Duties> far_reaching_;  ///< With the homes that each needs, until it is bound.
  std::map<peers::Duty, Instant> gathered_until_;
  std::map<std::uint64_t, Line> lines_;  ///< By the shape's serial.
  bool may_lines_move_ = false;

  std::map<PodId, Case> cases_;
  std::set<PodId> held_;  ///< Assumed on a node for a proposal's sake, and not yet bound.
  std::map<std::string, std::set<PodId>> rounds_;
  std::set<PodId> pods_to_review_;
  std::set<std::string> rounds_to_review_;
};

}  // namespace berth
