// How a peer follows its mandate, and decides the pods of its homes.

#include "daemon/peers/peering.h"

#include <algorithm>

namespace berth {
namespace {

/// Moving a home costs a list of the cluster, so one that was gathered stays for this many lease durations.
constexpr int gathered_for = 10;
constexpr int ticks_per_retry_period = 4;

}  // namespace

LiveScheduler::Peering::Peering(LiveScheduler& live, const peers::Settings& settings, std::vector<Profile>& profiles)
    : live_(live), settings_(settings), territory_(settings) {
  territory_.steer(profiles);
}

bool LiveScheduler::Peering::take(const peers::Mandate& mandate) {
  const bool has_gained = !std::ranges::includes(mandate_.duties, mandate.duties);
  mandate_ = mandate;
  listing_for_ = has_gained ? mandate.serial : listing_for_;
  peers::Duties kept;
  std::ranges::set_intersection(duties(), mandate.duties, std::inserter(kept, kept.end()));
  if (kept != duties()) {
    last_ticket_before_drop_ = live_.tickets_;
    set_duties(std::move(kept));
  }
  return has_gained;
}

void LiveScheduler::Peering::note_listed(std::uint64_t serial) {
  if (serial == listing_for_) {
    set_duties(mandate_.duties);
  }
}

void LiveScheduler::Peering::set_duties(peers::Duties duties) {
  const peers::Duties before = territory_.duties();
  territory_.set_duties(std::move(duties));
  // Nobody else can know of a pod that is still waiting for its volumes or claims.
  for (const PodId id : std::set(held_)) {
    const peers::Duties* homes = find_in(far_reaching_, id);
    if (cases_.at(id).is_preparing() &&
        (!is_home_to(id) || (homes != nullptr && !std::ranges::includes(territory_.duties(), *homes)))) {
      live_.unassume(id);
      note_withdrawn(id);
      live_.enqueue(id);
    }
    review_later(id);
  }
  for (const PodId id : live_.cluster_.all_pods()) {
    const PodRecord& pod = live_.cluster_.pod(id);
    if (pod.node) {
      continue;
    }
    const bool was_home = before.contains(peers::home_of(pod.object.meta.namespace_name));
    if (was_home && !is_home_to(id)) {
      live_.commands_.emplace_back(command::DropStatus{live_.reference_to(id)});
    }
    if (set_aside_.erase(id) > 0 || was_home != is_home_to(id)) {
      live_.enqueue(id);
    }
  }
  lines_.clear();
}

std::optional<peers::Report> LiveScheduler::Peering::take_report() {
  if (open_tickets_.empty() || *open_tickets_.begin() > last_ticket_before_drop_) {
    is_report_new_ = std::exchange(report_.settled, mandate_.serial) != mandate_.serial || is_report_new_;
  }
  if (!std::exchange(is_report_new_, false)) {
    return std::nullopt;
  }
  report_.partitions = territory_.partitions();
  report_.to_gather.clear();
  for (const auto& [home, until] : gathered_until_) {
    report_.to_gather.insert(home);
  }
  return report_;
}

bool LiveScheduler::Peering::is_home_to(PodId id) const {
  return territory_.is_home_to(live_.cluster_.pod(id).object.meta.namespace_name);
}

std::optional<LiveScheduler::Attempt> LiveScheduler::Peering::schedule(PodId id) {
  set_aside_.erase(id);
  if (!is_home_to(id) || held_.contains(id)) {
    live_.queue_.remove(id);
    return std::nullopt;
  }
  const PodShape& shape = *live_.cluster_.pod(id).shape;
  peers::Reach reach = reach_of(id);
  if (!reach.homes.empty() && !gather(id, reach.homes)) {
    set_aside_.insert(id);
    return std::nullopt;
  }
  if (Line line{.relies_on = std::move(reach.relies_on), .group = shape.group}; is_blocked(line)) {
    lines_.try_emplace(shape.serial, std::move(line)).first->second.pods.push_back(id);
    set_aside_.insert(id);
    return std::nullopt;
  }
  Decision decision;
  {
    Transaction transaction(live_.cluster_.journal());
    decision = live_.scheduler_.schedule(id);
    // Victims, their budgets and their quotas are in any namespace, so only one peer preempts.
    if (!decision.victims().empty() && !gather(id, {peers::home_of(shape.namespace_name)})) {
      set_aside_.insert(id);
      return std::nullopt;
    }
    transaction.commit();
  }
  open_cases(id, decision);
  return live_.conclude(id, std::move(decision), live_.now_);
}

peers::Reach LiveScheduler::Peering::reach_of(PodId id) {
  const std::optional<Gang> gang = live_.scheduler_.gang_of(id);
  peers::Reach all;
  std::set<const PodShape*> shapes;
  for (const PodId member : gang ? gang->members : std::vector{id}) {
    if (const PodShape* shape = live_.cluster_.pod(member).shape; shapes.insert(shape).second) {
      peers::Reach own = peers::reach_of(*shape, live_.scheduler_.dependences(member), settings_.partition_label);
      all.homes.merge(own.homes);
      std::ranges::move(own.relies_on, std::back_inserter(all.relies_on));
    }
  }
  return all;
}

bool LiveScheduler::Peering::gather(PodId id, const peers::Duties& homes) {
  far_reaching_[id].insert(homes.begin(), homes.end());
  for (const peers::Duty& home : homes) {
    const Instant until = live_.now_ + (gathered_for * settings_.lease_duration);
    is_report_new_ = gathered_until_.insert_or_assign(home, until).second || is_report_new_;
  }
  return duties().contains(peers::global_duty()) && std::ranges::includes(duties(), homes);
}

// The rest of a gang waits too, or it would count on members that are about to be retracted.
bool LiveScheduler::Peering::is_blocked(const Line& line) const {
  if (line.relies_on.empty() && line.group.empty()) {
    return false;
  }
  return std::ranges::any_of(held_, [&](PodId other) {
    const PodShape& shape = *live_.cluster_.pod(other).shape;
    return (!line.group.empty() && shape.group == line.group && !cases_.at(other).round.empty()) ||
           std::ranges::any_of(line.relies_on, [&](const auto& pods) { return shape.is_selected_by(*pods); });
  });
}

// One at a time, since each is likely to block the next.
void LiveScheduler::Peering::admit_from_lines() {
  may_lines_move_ = false;
  for (auto entry = lines_.begin(); entry != lines_.end();) {
    Line& line = entry->second;
    if (!is_blocked(line)) {
      if (set_aside_.erase(line.pods.front()) > 0) {
        live_.enqueue(line.pods.front());
      }
      line.pods.pop_front();
      may_lines_move_ = true;
    }
    entry = line.pods.empty() ? lines_.erase(entry) : std::next(entry);
  }
}

void LiveScheduler::Peering::take_node(const api::Node& node, bool exists) {
  if (territory_.take(node, exists, live_.now_)) {
    is_report_new_ = true;
    next_tick_ = Instant();
  }
}

void LiveScheduler::Peering::advance() {
  if (live_.now_ >= next_tick_) {
    tick();
  }
  review();
  if (may_lines_move_) {
    admit_from_lines();
  }
}

void LiveScheduler::Peering::tick() {
  const Instant now = live_.now_;
  next_tick_ = now + (settings_.retry_period / ticks_per_retry_period);
  territory_.advance(now);
  for (const auto& [id, homes] : far_reaching_) {
    for (const peers::Duty& home : homes) {
      gathered_until_[home] = now + (gathered_for * settings_.lease_duration);
    }
  }
  is_report_new_ =
      std::erase_if(gathered_until_, [&](const auto& entry) { return now >= entry.second; }) > 0 || is_report_new_;
  for (const PodId id : std::set(held_)) {
    follow(id, cases_.at(id));  // Its node may have come.
    review_later(id);
  }
  may_lines_move_ = true;  // A pod in the way may have changed its labels.
}

Instant LiveScheduler::Peering::next_deadline() const {
  return may_lines_move_ || !pods_to_review_.empty() || !rounds_to_review_.empty() ? Instant() : next_tick_;
}

}  // namespace berth
