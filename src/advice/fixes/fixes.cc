#include "advice/fixes/fixes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "advice/explain/diagnosis.h"
#include "advice/fixes/disruption.h"
#include "advice/fixes/workload_fixes.h"
#include "api/custom_workload.h"
#include "scheduler/explainer.h"
#include "sim/pod_template.h"

namespace berth {
namespace {

constexpr std::size_t most_nodes = 12;
constexpr std::size_t most_moves = 10;
constexpr std::size_t most_trials_per_node = 48;
constexpr std::size_t most_plays = 24;
constexpr std::size_t most_fixes = 4;

using Moves = std::vector<Move>;

int cost_of(const Moves& moves) {
  int cost = 0;
  for (const Move& move : moves) {
    cost += move.cost;
  }
  return cost;
}

std::set<std::string> words_of(const Moves& moves) {
  std::set<std::string> words;
  std::ranges::transform(moves, std::inserter(words, words.end()), &Move::words);
  return words;
}

/// How a new node differs from its model makes no other kind of fix.
std::set<std::string_view> kinds_of(const Moves& moves) {
  std::set<std::string_view> kinds;
  std::ranges::transform(moves, std::inserter(kinds, kinds.end()), &Move::kind);
  kinds.erase("shape");
  return kinds;
}

/// Adds what the node has that could stand in for a device which the pod asks for.
void add_substitutes(const ClusterState& cluster, PodId pod, NodeId node, std::vector<std::string_view>& names) {
  for (const Demand& demand : cluster.pod(pod).shape->demands) {
    if (!resource::is_scalar(demand.resource)) {
      continue;
    }
    for (const auto& [other, size] : cluster.nodes()[node].allocatable) {
      if (size != api::Quantity() && are_substitutes(cluster.resources().name(demand.resource), other)) {
        names.emplace_back(other);
      }
    }
  }
}

/// The nearest miss among each set of nodes that the same moves would open, those with the fewest refusals first.
std::vector<NodeId> promising_nodes(const ClusterState& cluster, PodId pod, const Explanation& explanation) {
  const auto distance = [](const NodeVerdict* verdict) {
    std::vector<std::int64_t> misses{std::ssize(verdict->refusals)};
    std::ranges::transform(verdict->refusals, std::back_inserter(misses), &Refusal::miss);
    return misses;
  };
  std::map<std::vector<std::string_view>, const NodeVerdict*> nearest;
  for (const NodeVerdict& verdict : explanation.nodes) {
    std::vector<std::string_view> kind;
    for (const Refusal& refusal : verdict.refusals) {
      const bool is_about_the_node =
          refusal.code == ReasonCode::untolerated_taint || refusal.code == ReasonCode::node_affinity;
      kind.emplace_back(is_about_the_node ? refusal.detail : refusal.reason);
    }
    add_substitutes(cluster, pod, verdict.node, kind);
    const NodeVerdict*& best = nearest.try_emplace(std::move(kind), &verdict).first->second;
    best = distance(&verdict) < distance(best) ? &verdict : best;
  }
  std::vector<const NodeVerdict*> ranked;
  ranked.reserve(nearest.size());
  for (const auto& [kind, verdict] : nearest) {
    ranked.push_back(verdict);
  }
  std::ranges::stable_sort(ranked, {}, distance);
  std::vector<NodeId> nodes;
  std::ranges::transform(std::span(ranked).first(std::min(ranked.size(), most_nodes)), std::back_inserter(nodes),
                         &NodeVerdict::node);
  return nodes;
}

bool are_alike(const std::vector<Refusal>& a, const std::vector<Refusal>& b) {
  return std::ranges::equal(a, b, [](const Refusal& x, const Refusal& y) {
    return std::tie(x.reason, x.detail, x.blocker) == std::tie(y.reason, y.detail, y.blocker);
  });
}

/// For a pod that only lacks room: a taint is then more likely to be meant than to be in the way.
void discourage_tolerations(Moves& moves) {
  constexpr int above_a_new_node = 9;
  for (Move& move : moves) {
    if (move.kind == "tolerate" && move.cost < above_a_new_node) {
      move.cost = above_a_new_node;
      move.caveat = "The taint may be there to keep those nodes for other work.";
    }
  }
}

/// To schedule the cohort afresh can be enough to place the pod, as when an autoscaler's nodes are then there from the
/// start. Any move would seem to help in that case, so the pods that have a node keep it.
FixSubjects without_luck(SimulatedCluster& simulated, Scheduler& scheduler, FixSubjects cast) {
  const auto is_placed = [&](PodId pod) { return simulated.state().pod(pod).node.has_value(); };
  const auto is_lucky = [&] {
    const Transaction undone(simulated.state().journal());
    return Trial(simulated, scheduler, cast).play({}).has_value();
  };
  if (std::ranges::any_of(cast.cohort, is_placed) && is_lucky()) {
    std::erase_if(cast.family, is_placed);
    std::erase_if(cast.cohort, is_placed);
  }
  return cast;
}

class FixFinder {
 public:
  /// `renewal` is a move that has been made already, and is the last step of every fix.
  FixFinder(SimulatedCluster& simulated, Scheduler& scheduler, const FixSubjects& cast, std::optional<Move> renewal)
      : simulated_(simulated),
        cluster_(simulated.state()),
        scheduler_(scheduler),
        cast_(cast),
        trial_(simulated, scheduler, cast),
        written_(written_spec(simulated, cast.pod)),
        original_(cluster_.pod(cast.pod).object.spec),
        renewal_(std::move(renewal)) {}

  std::vector<Fix> find(const Explanation& explanation) {
    lacks_only_room_ = !nodes_to_make_room_on(cluster_, cast_.pod, explanation).empty();
    if (renewal_ && explanation.decision.node) {
      found_.emplace_back();
    } else {
      search(explanation);
    }
    std::vector<Moves> candidates;
    candidates.reserve(found_.size());
    for (const Moves& moves : found_) {
      candidates.push_back(without_needless(moves));
    }
    std::ranges::stable_sort(candidates, {}, cost_of);
    std::vector<Fix> fixes = play(candidates);
    if (!renewal_ && explanation.was_tried) {
      for (const std::optional<Fix>& whole : {fix_by_moving_pods(simulated_, scheduler_, cast_, explanation),
                                              fix_by_scaling_down(simulated_, cast_, explanation)}) {
        whole ? fixes.push_back(*whole) : void();
      }
    }
    for (Fix& fix : fixes) {
      if (renewal_) {
        fix.moves.push_back(*renewal_);
      }
      fix.disruption = disruption_by(fix, simulated_, cast_);
    }
    std::ranges::stable_sort(fixes, {}, [](const Fix& fix) {
      return std::tuple(!fix.disruption.empty(), fix.is_harmful(), fix.family.size() - fix.outcome.placed, fix.cost());
    });
    std::vector<Fix> shown;
    for (Fix& fix : fixes) {
      const std::set<std::string_view> kinds = kinds_of(fix.moves);
      if (shown.size() < most_fixes && std::ranges::none_of(shown, [&](const Fix& better) {
            return std::ranges::includes(kinds, kinds_of(better.moves));
          })) {
        shown.push_back(std::move(fix));
      }
    }
    return shown;
  }

 private:
  /// One move on the way to a fix. It is undone with this object.
  class Step {
   public:
    Step(FixFinder& finder, const Move& move)
        : finder_(finder), undone_(finder.cluster_.journal()), is_taken_(finder.trial_.apply(move)) {
      finder.path_.push_back(move);
    }
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;
    ~Step() { finder_.path_.pop_back(); }

    explicit operator bool() const { return is_taken_; }

   private:
    FixFinder& finder_;
    Transaction undone_;
    bool is_taken_;
  };

  /// Keeps the moves so far, if they do.
  bool succeeds() {
    const bool fits = scheduler_.fits(cast_.pod);
    if (fits && !path_.empty()) {  // A pod may need no move of its own, and wait for its gang.
      found_.push_back(path_);
    }
    return fits;
  }

  void try_alone(const Move& move) {
    if (const Step step(*this, move); step) {
      succeeds();
    }
  }

  /// Goes on from a move that has changed the verdict on every node.
  void search_after(const Move& move) {
    if (const Step step(*this, move); step && !succeeds() && path_.size() < most_moves) {
      search(Explainer(scheduler_).explain(cast_.pod));
    }
  }

  void search(const Explanation& explanation) {
    if (!explanation.was_tried) {
      for (const Move& move : moves_against_hold(scheduler_, cluster_.pod(cast_.pod).object)) {
        search_after(move);
      }
      return;
    }
    for (const std::optional<Move>& move :
         {move_to_give_way(simulated_, cast_.pod), move_to_share_domains(simulated_, cast_.pod, *written_)}) {
      move ? try_alone(*move) : void();
    }
    for (const NodeId node : promising_nodes(cluster_, cast_.pod, explanation)) {
      trials_left_ =
          std::ranges::count(cast_.closed_nodes, cluster_.nodes().name(node)) == 0 ? most_trials_per_node : 0;
      open(node, false, {});
      const Move addition = move_to_add_node(cluster_, node);
      const Step step(*this, addition);
      trials_left_ = most_trials_per_node;
      open(cluster_.nodes().find(std::get<action::AddNode>(addition.action).name).value_or(node), true, {});
    }
  }

  /// Looks for the moves that open one node to the pod. `before` is what it had against it before the last move.
  void open(NodeId node, bool is_new, const std::vector<Refusal>& before) {
    if (succeeds()) {
      return;
    }
    const std::vector<Refusal> refusals = Explainer(scheduler_).refusals(cast_.pod, node);
    if (refusals.empty() || are_alike(refusals, before) || path_.size() >= most_moves) {
      return;
    }
    Moves moves = moves_against({.cluster = cluster_,
                                 .pod = cluster_.pod(cast_.pod),
                                 .written = *written_,
                                 .node = node,
                                 .is_node_new = is_new,
                                 .refusal = refusals.front()});
    if (lacks_only_room_) {
      discourage_tolerations(moves);
    }
    std::ranges::stable_sort(moves, {}, &Move::cost);
    for (const Move& move : moves) {
      if (trials_left_ == 0 || std::ranges::count(path_, move.words, &Move::words) > 0) {
        continue;
      }
      --trials_left_;
      if (const Step step(*this, move); step) {
        open(node, is_new, refusals);
      }
    }
  }

  Moves without_needless(Moves moves) {
    for (std::size_t position = moves.size(); moves.size() > 1 && position-- > 0;) {
      Moves fewer = moves;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(position));
      const auto [known, is_new] = suffices_.try_emplace(words_of(fewer), false);
      if (is_new) {
        const Transaction undone(cluster_.journal());
        known->second = trial_.apply(fewer) && scheduler_.fits(cast_.pod);
      }
      if (known->second) {
        moves = std::move(fewer);
      }
    }
    return moves;
  }

  /// The cheapest few of each kind.
  std::vector<Fix> play(const std::vector<Moves>& candidates) {
    constexpr std::size_t most_of_a_kind = 3;
    std::vector<Fix> fixes;
    std::set<std::set<std::string>> played;
    std::map<std::set<std::string_view>, std::size_t> by_kind;
    for (const Moves& moves : candidates) {
      if (played.size() >= most_plays || played.contains(words_of(moves)) ||
          ++by_kind[kinds_of(moves)] > most_of_a_kind) {
        continue;
      }
      played.insert(words_of(moves));
      if (const auto fix = play_one(moves)) {
        fixes.push_back(tuned(*fix));
        add_node_to(*fix, fixes);
      }
    }
    return fixes;
  }

  std::optional<Fix> play_one(const Moves& moves) {
    const Transaction undone(cluster_.journal());
    auto outcome = trial_.play(moves);
    return outcome ? std::optional(Fix{
                         .moves = moves, .outcome = std::move(*outcome), .family = cast_.family, .original = original_})
                   : std::nullopt;
  }

  /// With its request at the highest figure that places as many pods as half of it would.
  Fix tuned(Fix fix) {
    const auto request = std::ranges::find_if(fix.moves, [](const Move& move) { return move.room > 0; });
    if (request == fix.moves.end() || !fix.outcome.added_nodes.empty()) {
      return fix;
    }
    const auto with_room = [&, moves = fix.moves,
                            position = static_cast<std::size_t>(request - fix.moves.begin())](std::int64_t room) {
      Moves changed = moves;
      const std::optional<Move> resized = moves[position].resized(room);
      changed[position] = resized.value_or(moves[position]);
      return resized ? play_one(changed) : std::nullopt;
    };
    std::int64_t enough = request->room;
    std::int64_t too_much = saturate(Wide{2} * enough);
    if (auto halved = with_room(enough / 2); halved && halved->outcome.placed > fix.outcome.placed) {
      too_much = std::exchange(enough, enough / 2);
      fix = std::move(*halved);
    }
    while (too_much - enough > 1 + (enough >> 13U)) {
      const std::int64_t middle = enough + ((too_much - enough) / 2);
      if (auto better = with_room(middle); better && better->outcome.placed >= fix.outcome.placed) {
        enough = middle;
        fix = std::move(*better);
      } else {
        too_much = middle;
      }
    }
    return fix;
  }

  /// For a fix that opens too few nodes: the same, with more like the one that it opened.
  void add_node_to(const Fix& fix, std::vector<Fix>& fixes) {
    const auto model = cluster_.nodes().find(fix.outcome.node);
    if (model && fix.outcome.added_nodes.empty() && fix.outcome.placed < fix.family.size()) {
      Moves moves{move_to_add_node(cluster_, *model)};
      moves.insert(moves.end(), fix.moves.begin(), fix.moves.end());
      if (auto larger = play_one(moves); larger && larger->outcome.placed > fix.outcome.placed) {
        fixes.push_back(std::move(*larger));
      }
    }
  }

  SimulatedCluster& simulated_;
  ClusterState& cluster_;
  Scheduler& scheduler_;
  const FixSubjects& cast_;
  Trial trial_;
  Shared<api::PodSpec> written_;
  Shared<api::PodSpec> original_;
  std::optional<Move> renewal_;
  bool lacks_only_room_ = false;
  Moves path_;
  std::size_t trials_left_ = 0;
  std::vector<Moves> found_;
  std::map<std::set<std::string>, bool> suffices_;
};

}  // namespace

int Fix::cost() const { return cost_of(moves) + (std::max(0, static_cast<int>(outcome.added_nodes.size()) - 1) / 4); }

std::string Fix::summary() const {
  std::vector<std::string> traits;
  std::vector<std::string> steps;
  for (const Move& move : moves) {
    (move.kind == "node" || move.kind == "shape" ? traits : steps).push_back(move.words);
  }
  if (const std::size_t count = outcome.added_nodes.size(); count > 0) {
    steps.insert(steps.begin(), fmt::format("add {} {}", count == 1 ? "a node" : fmt::format("{} nodes", count),
                                            fmt::join(traits, ", ")));
  }
  std::string text = fmt::to_string(fmt::join(steps, ", and "));
  text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  return text;
}

std::vector<Fix> find_fixes(SimulatedCluster& simulated, Scheduler& scheduler, const FixSubjects& cast,
                            const Explanation& explanation) {
  const std::optional<Move> renewal = move_to_renew(simulated, cast.pod);
  if (!renewal) {
    return FixFinder(simulated, scheduler, without_luck(simulated, scheduler, cast), std::nullopt).find(explanation);
  }
  const Transaction undone(simulated.state().journal());
  if (!Trial(simulated, scheduler, cast).apply(*renewal)) {
    return {};
  }
  return FixFinder(simulated, scheduler, cast, renewal).find(Explainer(scheduler).explain(cast.pod));
}

WorkloadName edit_target(const SimulatedCluster& simulated, PodId pod) {
  const api::Meta& meta = simulated.state().pod(pod).object.meta;
  const auto written = simulated.written(pod);
  if (meta.part_of && (!written || written->is_template)) {
    return workload_of(meta);
  }
  const bool is_its_own = meta.owner->kind == api::WorkloadKind::other || (written && !written->is_template);
  const WorkloadName name =
      workload_of(is_its_own ? api::Meta{.name = meta.name, .namespace_name = meta.namespace_name} : meta);
  return name.owner.kind == api::WorkloadKind::replica_set ? top_owner(simulated, name) : name;
}

WorkloadName edit_target(const SimulatedCluster& simulated, PodId pod, const Fix& fix) {
  const api::Meta& meta = simulated.state().pod(pod).object.meta;
  const bool lifts_injected_gate = fix.outcome.spec->handling->gates != fix.original->handling->gates &&
                                   written_spec(simulated, pod)->handling->gates.empty();
  return lifts_injected_gate ? workload_of({.name = meta.name, .namespace_name = meta.namespace_name})
                             : edit_target(simulated, pod);
}

Shared<api::PodSpec> written_spec(const SimulatedCluster& simulated, PodId pod) {
  if (const api::Workload* workload = simulated.manifests().find_workload(edit_target(simulated, pod))) {
    return workload->part ? workload->part->written : workload->pod.spec;
  }
  const auto written = simulated.written(pod);
  return written ? written->spec : simulated.state().pod(pod).object.spec;
}

}  // namespace berth
