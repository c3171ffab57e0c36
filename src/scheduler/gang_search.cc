#include "scheduler/gang_search.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <map>

namespace berth {
namespace {

/// Members may differ in their labels and claims, and so in their shapes, without that.
bool need_the_same(const PodShape& one, const PodShape& other) {
  const auto needs = [](const api::PodSpec& spec) {
    return std::tie(spec.containers, spec.node_rules, spec.tolerations, spec.handling);
  };
  return needs(*one.spec) == needs(*other.spec);
}

/// The largest share that it asks of what the cluster has of a resource.
double size_of(const ClusterState& cluster, const PodShape& shape) {
  double most = 0;
  for (const Demand& demand : shape.demands) {
    const auto all = static_cast<double>(cluster.resources()[demand.resource].total_allocatable);
    most =
        std::max(most, demand.resource != resource::pods ? static_cast<double>(demand.asked) / std::max(1.0, all) : 0);
  }
  return most;
}

}  // namespace

// Again while any is placed, since one member may need another beside it.
std::size_t place_greedily(SchedulingCycle& steps, Decisions& members, std::size_t needed) {
  std::size_t placed = 0;
  for (bool has_placed = true; has_placed;) {
    has_placed = false;
    for (Decision& member : members) {
      if (member.node || placed == needed) {
        continue;
      }
      const CycleState cycle = steps.begin(member.pod);
      member = {};
      if (const Profile* profile = steps.judge(cycle, member, PostFilters::none); member.node) {
        steps.assume(cycle, *profile, *member.node, member);
      }
      has_placed = has_placed || member.node.has_value();
      placed += member.node ? 1U : 0U;
    }
  }
  return placed;
}

NodeSet nodes_of_domain(const ClusterState& cluster, const std::string& key, const std::string& value) {
  const Topology& topology = cluster.nodes().topology(key);
  NodeSet nodes(cluster.nodes().capacity());
  if (const std::optional<Domain> domain = topology.find(value)) {
    nodes |= topology.nodes_in(*domain);
  }
  return nodes;
}

bool GangSearch::is_mixed(const ClusterState& cluster, std::span<const PodId> pods) {
  return std::ranges::any_of(
      pods, [&](PodId pod) { return !need_the_same(*cluster.pod(pod).shape, *cluster.pod(pods.front()).shape); });
}

GangSearch::GangSearch(SchedulingCycle& steps, Decisions& members)
    : steps_(steps), cluster_(steps.cluster()), members_(members) {
  for (const Decision& member : members) {
    const PodShape& shape = *cluster_.pod(member.pod).shape;
    const auto known =
        std::ranges::find_if(classes_, [&](const Class& one) { return need_the_same(*one.shape, shape); });
    if (known != classes_.end()) {
      ++known->count;
      continue;
    }
    const CycleState cycle = steps.begin(member.pod);
    Decision unused;
    const bool was_tried = steps.run_filters(cycle, unused) != nullptr;
    classes_.push_back({.shape = &shape,
                        .suitable = was_tried ? steps.results().suitable() : NodeSet(cluster_.nodes().capacity()),
                        .count = 1});
    for (const Demand& demand : shape.demands) {
      // A resource that no node lists is a plugin's or an extender's to find.
      if (demand.asked > 0 && cluster_.resources()[demand.resource].total_allocatable > 0 &&
          std::ranges::count(resources_, demand.resource) == 0) {
        resources_.push_back(demand.resource);
      }
    }
  }
  std::ranges::stable_sort(classes_, std::greater{}, [&](const Class& one) { return size_of(cluster_, *one.shape); });
}

std::size_t GangSearch::room_on(NodeId node, const Class& kind) const {
  std::int64_t room = kind.suitable.contains(node) ? INT32_MAX : 0;
  for (const ResourceId resource : resources_) {
    const ResourceColumns& columns = cluster_.resources()[resource];
    if (const std::int64_t asked = demand_for(kind.shape->demands, resource).asked;
        asked > 0 && room > 0 && columns.free[index(node)] >= asked) {
      room = std::min(room, columns.free[index(node)] / asked);
    }
  }
  return static_cast<std::size_t>(room);
}

// These are bounds: a search that passes them may still fail.
bool GangSearch::has_enough_in_sum(std::size_t needed, const NodeSet& nodes) const {
  std::size_t most = 0;
  for (const Class& kind : classes_) {
    std::size_t room = 0;
    for (const NodeId node : nodes& kind.suitable) {
      room += room_on(node, kind);
    }
    most += std::min(room, kind.count);
  }
  return most >= needed;
}

std::vector<GangSearch::Room> GangSearch::rooms(const Level& level) const {
  NodeSet labelled = cluster_.nodes().present();
  std::vector<const Topology*> path;
  for (const std::string& key : level.keys) {
    labelled &= path.emplace_back(&cluster_.nodes().topology(key))->labelled();
  }
  path.resize(level.position + 1);
  std::vector<Room> all;
  absl::flat_hash_map<absl::InlinedVector<std::size_t, 4>, std::size_t> positions;
  for (const NodeId node : labelled) {
    absl::InlinedVector<std::size_t, 4> domains;
    std::ranges::transform(path, std::back_inserter(domains),
                           [&](const Topology* one) { return index(one->domain_of(node).value_or(Domain{})); });
    const auto [position, is_new] = positions.try_emplace(std::move(domains), all.size());
    if (is_new) {
      all.push_back({.value = path.back()->value(path.back()->domain_of(node).value_or(Domain{}))});
    }
    all[position->second].pods += classes_.empty() ? 0 : room_on(node, classes_.front());
    all[position->second].nodes.push_back(node);
  }
  std::ranges::stable_sort(all, {}, [](const Room& room) { return std::tie(room.pods, room.value); });
  return all;
}

NodeSet GangSearch::nodes_of(const Room& room) const {
  NodeSet nodes(cluster_.nodes().capacity());
  std::ranges::for_each(room.nodes, [&](NodeId node) { nodes.insert(node); });
  return nodes;
}

std::optional<GangSearch::Room> GangSearch::roomiest(const Level& level) {
  const std::vector<Room> all = rooms(level);
  if (all.empty()) {
    return std::nullopt;
  }
  const Room& most = *std::ranges::max_element(all, {}, &Room::pods);
  const NodeSet nodes = nodes_of(most);
  const Confinement confined(steps_, &nodes);
  const Transaction undone(cluster_.journal());
  Decisions trial = members_;
  return Room{.value = most.value, .pods = place_greedily(steps_, trial, trial.size())};
}

bool GangSearch::place_in_a_domain(const Level& level, std::size_t needed) {
  // The members beyond those needed may be the largest ones.
  const std::size_t optional = members_.size() - needed;
  const std::size_t least_room =
      classes_.empty() ? 0 : classes_.front().count - std::min(optional, classes_.front().count);
  return std::ranges::any_of(rooms(level), [&](const Room& room) {
    if (room.pods < least_room) {
      return false;
    }
    const NodeSet nodes = nodes_of(room);
    return place(needed, &nodes);
  });
}

bool GangSearch::place(std::size_t needed, const NodeSet* within) {
  constexpr std::size_t deepest = 500;
  if (!has_enough_in_sum(needed, within != nullptr ? *within : cluster_.nodes().present())) {
    return false;
  }
  const Confinement confined(steps_, within);
  if (try_order(members_, needed, false)) {
    return true;
  }
  if (classes_.size() == 1) {
    return false;
  }
  Decisions order = members_;
  std::ranges::stable_sort(order, std::greater{},
                           [&](const Decision& one) { return size_of(cluster_, *cluster_.pod(one.pod).shape); });
  return try_order(order, needed, false) || (order.size() <= deepest && try_order(order, needed, true)) ||
         (needed < order.size() && try_order({order.rbegin(), order.rend()}, needed, false));
}

bool GangSearch::try_order(Decisions order, std::size_t needed, bool backtracks) {
  Transaction transaction(cluster_.journal());
  if (!(backtracks ? descend(order, needed) : place_greedily(steps_, order, needed) == needed)) {
    return false;
  }
  transaction.commit();
  members_ = std::move(order);
  return true;
}

// Two nodes that suit the same members and have the same amounts free lead to the same end.
std::vector<NodeId> GangSearch::distinct_nodes(const PodShape& shape, const NodeSet& feasible) const {
  std::map<std::vector<std::int64_t>, NodeId> by_room;
  for (const NodeId node : feasible) {
    std::vector<std::int64_t> room{INT64_MAX};  // The first is for the order: the tightest fit comes first.
    for (const ResourceId resource : resources_) {
      const std::int64_t free = room.emplace_back(cluster_.resources()[resource].free[index(node)]);
      if (const std::int64_t asked = demand_for(shape.demands, resource).asked; asked > 0) {
        room.front() = std::min(room.front(), saturate(Wide{free} * 1000 / asked));
      }
    }
    std::ranges::transform(classes_, std::back_inserter(room),
                           [&](const Class& kind) { return kind.suitable.contains(node) ? 1 : 0; });
    by_room.try_emplace(std::move(room), node);
  }
  std::vector<NodeId> nodes(by_room.size());
  std::ranges::transform(by_room, nodes.begin(), [](const auto& entry) { return entry.second; });
  return nodes;
}

bool GangSearch::descend(std::span<Decision> rest, std::size_t needed) {
  if (needed == 0 || rest.size() < needed || steps_left_ == 0) {
    return needed == 0;
  }
  Decision& member = rest.front();
  const PodId pod = member.pod;
  const CycleState cycle = steps_.begin(pod);
  const Profile* profile = steps_.run_filters(cycle, member);
  for (const NodeId node :
       profile != nullptr ? distinct_nodes(cycle.shape, steps_.results().feasible()) : std::vector<NodeId>()) {
    if (steps_left_ == 0) {
      break;
    }
    --steps_left_;
    Transaction transaction(cluster_.journal());
    member = {.pod = pod, .node = node};
    steps_.run_filters(cycle, member);  // The plugins reserve what they found for the last pod that they filtered.
    steps_.assume(cycle, *profile, node, member);
    if (member.node && descend(rest.subspan(1), needed - 1)) {
      transaction.commit();
      return true;
    }
  }
  member = {.pod = pod};
  return descend(rest.subspan(1), needed);
}

}  // namespace berth
