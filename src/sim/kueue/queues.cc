#include "sim/kueue/queues.h"

#include <fmt/ranges.h>

#include <ranges>

#include "sim/kueue/preemption.h"

namespace berth::kueue {

Result<> Queues::set_up(const api::Input& input) {
  BERTH_TRY(tree_.read(input));
  entries_.read(input);
  return {};
}

void Queues::hold(PodId pod, const std::string& reason) {
  api::Pod object = cluster_.state().pod(pod).object;
  revise(object.spec, [&](api::PodSpec& spec) {
    revise(spec.handling, [&](api::SchedulingSpec& handling) { handling.queue_hold = reason; });
  });
  cluster_.state().update_pod(pod, std::move(object));
}

void Queues::intercept(PodId pod, const api::Workload* maker) {
  const api::Pod& object = cluster_.state().pod(pod).object;
  const std::string queue = entries_.queue_of(object.meta, maker);
  if (queue.empty()) {
    return;
  }
  const WorkloadName workload = workload_of(object.meta);
  if (tree_.local_queues.empty()) {
    unjudged_[workload] = fmt::format("it waits in Kueue's queue {:.253}, and the input has no LocalQueue", queue);
    return;
  }
  const Entry& entry = entries_.add(pod, maker);
  if (const ClusterQueue* own = find_in(tree_.cluster_queues, entry.cluster_queue);
      own != nullptr && !own->why_not_judged.empty()) {
    unjudged_[workload] = fmt::format("its ClusterQueue {} {}", entry.cluster_queue, own->why_not_judged);
  } else if (entries_.lacks_workloads()) {
    unjudged_[workload] = "pods of Kueue's queues run, and the input has no Workload to tell which quota they hold";
  } else if (object.spec->handling->gang.has_slices) {
    unjudged_[workload] = "berth does not place the slices of a pod set";
  }
  hold(pod, "Kueue has yet to admit it");
}

void Queues::park(Entry& entry, const std::string& reason, Step& step) {
  entry.state = Entry::State::parked;
  for (const PodId pod : entry.held) {
    if (cluster_.state().pod(pod).object.spec->handling->queue_hold != reason) {
      hold(pod, reason);
      step.changed.push_back(pod);
    }
  }
}

std::map<std::string, Queues::Line> Queues::line_up(Step& step) {
  const std::uint64_t version = cluster_.state().nodes().version();
  const bool tries_again = std::exchange(nodes_version_, version) != version || has_more_room_;
  has_more_room_ = false;
  preemptible_.clear();
  std::map<std::string, Line> lines;
  for (Entry& entry : std::views::values(entries_.all())) {
    using enum Entry::State;
    const ClusterQueue* queue = find_in(tree_.cluster_queues, entry.cluster_queue);
    if (entry.state == admitted && entry.reserved != api::not_yet) {
      preemptible_.push_back(&entry);
    } else if (entry.state == waiting && !entry.flaw.empty()) {
      park(entry, "Kueue does not admit it: " + entry.flaw, step);
    } else if (!entry.held.empty() && std::ssize(entry.pods) < entry.least_pods) {
      park(entry,
           fmt::format("Kueue does not admit it: its pod group has {} of {} pods", entry.pods.size(), entry.least_pods),
           step);
    } else if (entry.flaw.empty() &&
               (entry.state == waiting || (entry.state == parked && (tries_again || queue->is_strict_fifo)))) {
      lines[entry.cluster_queue].push_back(&entry);
    }
  }
  for (Line& line : std::views::values(lines)) {
    std::ranges::sort(line, std::greater{}, &Entry::turn);
  }
  return lines;
}

// One that only the cluster knows of would have preempted there already.
Queues::Bid Queues::bid_of(Entry& entry) {
  Bid bid{.entry = &entry, .pod_sets = entries_.pod_sets_of(entry)};
  bid.assignment =
      assign_flavors(tree_, tree_.cluster_queues.at(entry.cluster_queue), bid.pod_sets, [&](const Usage& usage) {
        return !entry.held.empty() && !find_victims(tree_, entry, usage, preemptible_).empty();
      });
  return bid;
}

// One that need not borrow goes first.
std::vector<Entry*> Queues::heads_of(const std::map<std::string, Line>& lines) {
  std::vector<std::pair<int, Entry*>> levels;
  levels.reserve(lines.size());
  for (const Line& line : std::views::values(lines)) {
    Entry* head = line.back();
    levels.emplace_back(lines.size() > 1 && !head->goes_first ? bid_of(*head).assignment.borrowing_level : 0, head);
  }
  std::ranges::sort(levels, {}, [](const auto& one) { return std::pair(one.first, one.second->turn()); });
  const auto heads = std::views::values(levels);
  return {heads.begin(), heads.end()};
}

void Queues::move_up(const Entry& head, std::map<std::string, Line>& lines, Step& step) {
  Line& line = lines.at(head.cluster_queue);
  line.pop_back();
  if (head.state == Entry::State::parked && tree_.cluster_queues.at(head.cluster_queue).is_strict_fifo) {
    for (Entry* behind : std::exchange(line, {})) {
      park(*behind,
           fmt::format("Kueue does not admit it: the ClusterQueue {} is StrictFIFO, and {} is ahead of it and cannot "
                       "be admitted",
                       head.cluster_queue, head.subject.to_string()),
           step);
    }
  }
  if (line.empty()) {
    lines.erase(head.cluster_queue);
  }
}

// As in Kueue's own cycle, each ClusterQueue has one turn before any has a second.
Queues::Step Queues::admit() {
  Step step;
  std::map<std::string, Line> lines = line_up(step);
  bool has_released = false;
  const auto take_turn = [&](Entry* head) {
    // One that runs asks for all its pods again, and keeps the quota that it had if it is refused.
    const Usage before = head->usage;
    entries_.release_quota(*head);
    const Bid bid = bid_of(*head);
    const bool must_stop = (has_released && needs_topology(bid.assignment)) || settle(bid, step);
    if (head->state != Entry::State::admitted) {
      head->usage = before;
      tree_.node(head->cluster_queue).reserve(before, 1);
    }
    has_released = has_released || (head->state == Entry::State::admitted && !head->pods.empty());
    must_stop ? void() : move_up(*head, lines, step);
    return !must_stop;
  };
  while (!lines.empty() && std::ranges::all_of(heads_of(lines), take_turn)) {
  }
  // Those that this round did not get to keep their turn for the next.
  for (const Line& line : std::views::values(lines)) {
    std::ranges::for_each(line, [](Entry* entry) {
      entry->state = entry->state == Entry::State::parked ? Entry::State::waiting : entry->state;
    });
  }
  return step;
}

Result<Ties> Queues::try_topology(const Bid& bid, std::span<Entry* const> victims) {
  if (!needs_topology(bid.assignment)) {
    return {};
  }
  const Transaction undone(cluster_.state().journal());
  for (const Entry* victim : victims) {
    std::ranges::for_each(victim->pods, [&](PodId pod) { cluster_.state().unplace(pod); });
  }
  release(bid, {});
  return assign_topology(cluster_.scheduler(), tree_, bid.pod_sets, bid.assignment);
}

bool Queues::settle(const Bid& bid, Step& step) {
  Entry& entry = *bid.entry;
  const Assignment& assignment = bid.assignment;
  const std::vector<Entry*> victims = assignment.mode == Assignment::Mode::preempt
                                          ? find_victims(tree_, entry, assignment.usage, preemptible_)
                                          : std::vector<Entry*>();
  if (assignment.mode != Assignment::Mode::fit && victims.empty()) {
    park(entry,
         fmt::format("Kueue does not admit it to the ClusterQueue {}: {}", entry.cluster_queue,
                     assignment.refusal.empty() ? "the workloads that it may preempt do not free enough quota"
                                                : assignment.refusal),
         step);
    return false;
  }
  const auto ties = try_topology(bid, victims);
  if (!ties) {
    park(entry,
         fmt::format("It is admitted by the quota of the ClusterQueue {}, but {}", entry.cluster_queue,
                     ties.error().message),
         step);
    return false;
  }
  for (Entry* victim : victims) {
    entries_.release_quota(*victim);
    victim->state = Entry::State::preempted;
    const api::Meta* sample = victim->pods.empty() ? nullptr : &cluster_.state().pod(*victim->pods.begin()).object.meta;
    preempted_.push_back(
        {.workload = sample != nullptr ? workload_of(*sample) : victim->subject,
         .count = std::max<std::size_t>(1, victim->pods.size()),
         .refusal = fmt::format("Kueue preempts it for {}, and it goes back to its queue", entry.subject.to_string())});
    std::ranges::for_each(
        victim->pods, [&](PodId pod) { step.evictions.push_back({.victim = pod, .preemptor = *entry.held.begin()}); });
  }
  std::ranges::copy(entry.held, std::back_inserter(step.changed));
  if (!victims.empty()) {  // It is admitted once they have gone.
    entry.goes_first = has_more_room_ = true;
    return true;
  }
  release(bid, *ties);
  entry.held.clear();
  entry.state = Entry::State::admitted;
  entry.usage = assignment.usage;
  tree_.node(entry.cluster_queue).reserve(entry.usage, 1);
  return !ties->empty();
}

void Queues::release(const Bid& bid, const Ties& ties) {
  for (std::size_t position = 0; position < bid.pod_sets.size(); ++position) {
    for (const PodId pod : bid.pod_sets[position].pods) {
      if (!bid.entry->held.contains(pod)) {
        continue;
      }
      api::Pod object = cluster_.state().pod(pod).object;
      revise(object.spec, [&](api::PodSpec& spec) {
        apply_flavors(bid.assignment.flavors[position], spec);
        revise(spec.handling, [](api::SchedulingSpec& handling) { handling.queue_hold.clear(); });
        if (const Tie* tie = find_in(ties, pod)) {
          apply_tie(*tie, spec);
        }
      });
      cluster_.state().update_pod(pod, std::move(object));
    }
  }
}

std::optional<Queues::Headroom> Queues::headroom(const api::Workload* workload, std::span<const PodId> replica) {
  const Entry* entry = replica.empty() ? nullptr : entries_.of(replica.front());
  if (entry == nullptr && workload != nullptr && workload->kind != api::WorkloadKind::daemon_set &&
      workload->queue_labels->contains(api::queue_name_label)) {
    unjudged_.try_emplace(name_of(*workload),
                          "it is in one of Kueue's queues, and no admitted pod shows which quota it gets");
  }
  if (entry == nullptr || entry->state != Entry::State::admitted) {
    return std::nullopt;
  }
  api::ResourceList requests;
  for (const PodId pod : replica) {
    for (const auto& [resource, amount] : quota_requests_of(*cluster_.state().pod(pod).object.spec)) {
      requests[resource] += amount;
    }
  }
  std::optional<Headroom> least;
  for (const FlavorResource& what : std::views::keys(entry->usage)) {
    const Wide each = requests.value_or(what.resource, {}).exact_millis();
    const Wide unused = std::max<Wide>(0, tree_.node(entry->cluster_queue).available(what));
    if (const auto copies = static_cast<std::size_t>(each > 0 ? saturate(unused / each) : INT64_MAX);
        !least || copies < least->copies) {
      least = {.copies = copies,
               .limit = fmt::format("the quota of the ClusterQueue {} for {} of the flavor {}", entry->cluster_queue,
                                    what.resource, what.flavor)};
    }
  }
  return least;
}

void Queues::report(std::vector<UncreatedPods>& not_created) const {
  std::ranges::copy(preempted_, std::back_inserter(not_created));
}

std::string Queues::admission_of(PodId pod) const {
  const Entry* entry = entries_.of(pod);
  if (entry == nullptr || entry->state != Entry::State::admitted) {
    return "";
  }
  std::set<std::string> flavors;
  bool borrows = false;
  for (const FlavorResource& what : std::views::keys(entry->usage)) {
    flavors.insert(what.flavor);
    borrows = borrows || tree_.node(entry->cluster_queue).borrowing_level(what, 0) > 0;
  }
  return fmt::format("Kueue admits it to the ClusterQueue {}{}{}{}.", entry->cluster_queue,
                     flavors.empty() ? "" : ", with the flavor ", fmt::join(flavors, " and "),
                     borrows ? ". That queue borrows from its cohort" : "");
}

}  // namespace berth::kueue
