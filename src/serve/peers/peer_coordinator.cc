#include "serve/peers/peer_coordinator.h"

#include <algorithm>

#include "serve/binding_cycle.h"

namespace berth::peers {
namespace {

/// Moving a namespace shard costs a list of the cluster, so one that was gathered stays for this many lease durations.
constexpr int gathered_for = 10;
constexpr int ticks_per_retry_period = 4;

}  // namespace

PeerCoordinator::PeerCoordinator(LiveParts parts, const Settings& settings)
    : live_(parts), settings_(settings), partition_map_(settings) {
  partition_map_.steer(parts.scheduler.cycle().profiles());
  parts.scheduler.cycle().favour_in_ties(
      [this](const NodeTable& nodes) -> const NodeSet& { return partition_map_.own_nodes(nodes); });
}

bool PeerCoordinator::take(const Assignment& assignment) {
  const bool has_gained = !std::ranges::includes(assignment_.shard_leases, assignment.shard_leases);
  assignment_ = assignment;
  listing_for_ = has_gained ? assignment.serial : listing_for_;
  ShardLeases kept;
  std::ranges::set_intersection(shard_leases(), assignment.shard_leases, std::inserter(kept, kept.end()));
  if (kept != shard_leases()) {
    last_ticket_before_drop_ = live_.binding.last_ticket();
    set_shard_leases(std::move(kept));
  }
  return has_gained;
}

void PeerCoordinator::note_listed(std::uint64_t serial) {
  if (serial == listing_for_) {
    set_shard_leases(assignment_.shard_leases);
  }
}

void PeerCoordinator::set_shard_leases(ShardLeases shard_leases) {
  const ShardLeases before = partition_map_.shard_leases();
  partition_map_.set_shard_leases(std::move(shard_leases));
  // Nobody else can know of a pod that is still waiting for its volumes or claims.
  for (const PodId id : std::set(proposals_.held())) {
    const ShardLeases* shards = find_in(far_reaching_, id);
    if (proposals_.case_of(id).is_preparing() &&
        (!owns(id) || (shards != nullptr && !std::ranges::includes(partition_map_.shard_leases(), *shards)))) {
      live_.binding.unassume(id);
      proposals_.note_withdrawn(id);
      live_.pods.enqueue(id);
    }
    proposals_.review_later(id);
  }
  for (const PodId id : live_.cluster.all_pods()) {
    const PodRecord& pod = live_.cluster.pod(id);
    if (pod.node) {
      continue;
    }
    const bool was_shard = before.contains(shard_of(pod.object.meta.namespace_name));
    if (was_shard && !owns(id)) {
      live_.binding.drop_status(id);
    }
    if (set_aside_.erase(id) > 0 || was_shard != owns(id)) {
      live_.pods.enqueue(id);
    }
  }
  lines_.clear();
}

std::optional<Report> PeerCoordinator::take_report() {
  if (const std::set<std::uint64_t>& open = live_.binding.open_tickets();
      open.empty() || *open.begin() > last_ticket_before_drop_) {
    is_report_new_ = std::exchange(report_.settled, assignment_.serial) != assignment_.serial || is_report_new_;
  }
  if (!std::exchange(is_report_new_, false)) {
    return std::nullopt;
  }
  report_.partitions = partition_map_.partitions();
  report_.to_gather.clear();
  for (const auto& [shard, until] : gathered_until_) {
    report_.to_gather.insert(shard);
  }
  return report_;
}

std::optional<Decisions> PeerCoordinator::decide(PodId id) {
  set_aside_.erase(id);
  if (!owns(id) || proposals_.held().contains(id)) {
    live_.loop.queue().remove(id);
    return std::nullopt;
  }
  const PodShape& shape = *live_.cluster.pod(id).shape;
  RuleScope reach = reach_of(id);
  if (!reach.shards.empty() && !gather(id, reach.shards)) {
    set_aside_.insert(id);
    return std::nullopt;
  }
  if (Line line{.relies_on = std::move(reach.relies_on), .group = shape.group}; is_blocked(line)) {
    lines_.try_emplace(shape.serial, std::move(line)).first->second.pods.push_back(id);
    set_aside_.insert(id);
    return std::nullopt;
  }
  Decisions decisions;
  {
    Transaction transaction(live_.cluster.journal());
    decisions = live_.scheduler.schedule(id);
    // Victims, and what protects them, are in any namespace, so only one peer preempts.
    if (!victims_of(decisions).empty() && !gather(id, {shard_of(shape.namespace_name)})) {
      set_aside_.insert(id);
      return std::nullopt;
    }
    transaction.commit();
  }
  proposals_.open_cases(decisions);
  return decisions;
}

void PeerCoordinator::pod_stored(PodId id, std::string_view proposal) {
  if (!live_.cluster.pod(id).object.node_name.empty()) {
    far_reaching_.erase(id);
  }
  proposals_.take_pod(id, proposal);
}

void PeerCoordinator::pod_removed(PodId id) {
  far_reaching_.erase(id);
  proposals_.forget(id);
}

RuleScope PeerCoordinator::reach_of(PodId id) {
  const std::optional<Gang> gang = live_.scheduler.gang_of(id);
  RuleScope all;
  std::set<const PodShape*> shapes;
  for (const PodId member : gang ? gang->members : std::vector{id}) {
    if (const PodShape* shape = live_.cluster.pod(member).shape; shapes.insert(shape).second) {
      RuleScope own = peers::reach_of(*shape, live_.scheduler.cross_node_rules(member), settings_.partition_label);
      all.shards.merge(own.shards);
      std::ranges::move(own.relies_on, std::back_inserter(all.relies_on));
    }
  }
  return all;
}

bool PeerCoordinator::gather(PodId id, const ShardLeases& shards) {
  far_reaching_[id].insert(shards.begin(), shards.end());
  for (const ShardLease& shard : shards) {
    const Instant until = live_.now + (gathered_for * settings_.lease_duration);
    is_report_new_ = gathered_until_.insert_or_assign(shard, until).second || is_report_new_;
  }
  return shard_leases().contains(global_shard_lease()) && std::ranges::includes(shard_leases(), shards);
}

// The rest of a gang waits too, or it would count on members that are about to be retracted.
bool PeerCoordinator::is_blocked(const Line& line) const {
  if (line.relies_on.empty() && line.group.empty()) {
    return false;
  }
  return std::ranges::any_of(proposals_.held(), [&](PodId other) {
    const PodShape& shape = *live_.cluster.pod(other).shape;
    return (!line.group.empty() && shape.group == line.group && !proposals_.case_of(other).round.empty()) ||
           std::ranges::any_of(line.relies_on, [&](const auto& pods) { return shape.is_selected_by(*pods); });
  });
}

// One at a time, since each is likely to block the next.
void PeerCoordinator::admit_from_lines() {
  may_lines_move_ = false;
  for (auto entry = lines_.begin(); entry != lines_.end();) {
    Line& line = entry->second;
    if (!is_blocked(line)) {
      if (set_aside_.erase(line.pods.front()) > 0) {
        live_.pods.enqueue(line.pods.front());
      }
      line.pods.pop_front();
      may_lines_move_ = true;
    }
    entry = line.pods.empty() ? lines_.erase(entry) : std::next(entry);
  }
}

void PeerCoordinator::node_stored(const api::Node& node, bool exists) {
  if (partition_map_.take(node, exists, live_.now)) {
    is_report_new_ = true;
    next_tick_ = Instant();
  }
}

void PeerCoordinator::advance() {
  if (live_.now >= next_tick_) {
    tick();
  }
  reviewer_.review();
  if (std::exchange(proposals_.has_let_go, false) || may_lines_move_) {
    admit_from_lines();
  }
}

void PeerCoordinator::tick() {
  const Instant now = live_.now;
  next_tick_ = now + (settings_.retry_period / ticks_per_retry_period);
  partition_map_.advance(now);
  for (const auto& [id, shards] : far_reaching_) {
    for (const ShardLease& shard : shards) {
      gathered_until_[shard] = now + (gathered_for * settings_.lease_duration);
    }
  }
  is_report_new_ =
      std::erase_if(gathered_until_, [&](const auto& entry) { return now >= entry.second; }) > 0 || is_report_new_;
  for (const PodId id : std::set(proposals_.held())) {
    proposals_.follow(id, proposals_.case_of(id));  // Its node may have come.
    proposals_.review_later(id);
  }
  may_lines_move_ = true;  // A pod in the way may have changed its labels.
}

Instant PeerCoordinator::next_deadline() const {
  const Proposals::Unreviewed& unreviewed = proposals_.unreviewed;
  return may_lines_move_ || proposals_.has_let_go || !unreviewed.pods.empty() || !unreviewed.rounds.empty()
             ? Instant()
             : next_tick_;
}

}  // namespace berth::peers
