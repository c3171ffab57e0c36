#pragma once

#include <deque>
#include <map>
#include <set>

#include "serve/peers/proposal_reviewer.h"
#include "serve/peers/rule_scope.h"

namespace berth::peers {

/// The Coordinator of one of several peers. It follows the assignment, and decides the pods of this peer's namespace
/// shards. It decides and binds nothing until it has been given an assignment.
class PeerCoordinator final : public Coordinator {
 public:
  PeerCoordinator(LiveParts parts, const Settings& settings);

  /// Shard leases that it lacks end at once. True if it has new ones, which begin with note_listed() of its serial.
  bool take(const Assignment& assignment);
  /// Everything has been listed since the assignment of this serial came, so the last holders' writes are known.
  void note_listed(std::uint64_t serial);
  /// Nothing if it is the same as the last.
  std::optional<Report> take_report();

  [[nodiscard]] const ShardLeases& shard_leases() const { return partition_map_.shard_leases(); }
  /// Pods that wait for a namespace shard to be gathered, or for the answer to another pod's proposal.
  [[nodiscard]] std::size_t set_aside() const { return set_aside_.size(); }

  [[nodiscard]] bool owns(PodId id) const override { return proposals_.is_shard_to(id); }
  std::optional<Decisions> decide(PodId id) override;
  bool hands_over(PodId id) override { return proposals_.propose(id); }
  void pod_stored(PodId id, std::string_view proposal) override;
  void pod_removed(PodId id) override;
  void pod_withdrawn(PodId id) override { proposals_.note_withdrawn(id); }
  void node_stored(const api::Node& node, bool exists) override;
  void binding_ended(const event::BindEnded& ended) override { proposals_.note_ended(ended); }
  void advance() override;
  [[nodiscard]] Instant next_deadline() const override;

 private:
  /// Pods of one shape that wait for the same proposals.
  struct Line {
    std::vector<std::shared_ptr<const SelectorCounts>> relies_on;
    std::string group;
    std::deque<PodId> pods;
  };

  void set_shard_leases(ShardLeases shard_leases);
  RuleScope reach_of(PodId id);
  /// Has these namespace shards go to the holder of the global lease while the pod waits. True if that is us, and they
  /// have.
  bool gather(PodId id, const ShardLeases& shards);
  [[nodiscard]] bool is_blocked(const Line& line) const;
  void admit_from_lines();
  void tick();

  LiveParts live_;
  Settings settings_;
  PartitionMap partition_map_;
  Instant next_tick_;

  Assignment assignment_;
  std::uint64_t listing_for_ = 0;
  std::uint64_t last_ticket_before_drop_ = 0;
  Report report_;
  bool is_report_new_ = true;

  std::set<PodId> set_aside_;
  std::map<PodId, ShardLeases> far_reaching_;  ///< With the namespace shards that each needs, until it is bound.
  std::map<ShardLease, Instant> gathered_until_;
  std::map<std::uint64_t, Line> lines_;  ///< By the shape's serial.
  bool may_lines_move_ = false;

  Proposals proposals_{live_, partition_map_, set_aside_};
  ProposalReviewer reviewer_{live_, partition_map_, proposals_, settings_.retry_period};
};

}  // namespace berth::peers
