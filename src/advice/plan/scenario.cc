#include "advice/plan/scenario.h"

#include <algorithm>

#include "base/text.h"
#include "sim/autoscalers/node_autoscaling.h"
#include "sim/node_changes.h"
#include "sim/scaled_parts.h"

namespace berth {
namespace {

constexpr std::int64_t most_added_nodes = 10'000;

/// "NAME=COUNT". Without a count it is `usual`.
std::pair<std::string, std::optional<std::int64_t>> with_count(const std::string& text,
                                                               std::optional<std::int64_t> usual) {
  const std::size_t sign = text.find('=');
  return {text.substr(0, sign), sign == std::string::npos ? usual : parse_integer(text.substr(sign + 1))};
}

/// The manifest by which the workload is applied: the input's own, or else a copy of its present state.
api::Workload* applied_workload(api::Input& input, const WorkloadName& name) {
  api::Manifest* found = nullptr;
  for (api::Manifest& manifest : input.manifests) {
    const auto* workload = std::get_if<api::Workload>(&manifest.object);
    if (workload != nullptr && name_of(*workload) == name &&
        (found == nullptr || manifest.is_applied() || !found->is_applied())) {
      found = &manifest;
    }
  }
  if (found == nullptr) {
    return nullptr;
  }
  auto& workload =
      std::get<api::Workload>((found->is_applied() ? *found : input.manifests.emplace_back(*found)).object);
  workload.meta.uid.clear();
  return &workload;
}

std::vector<std::string_view> neighbours_of(const api::Input& input, const WorkloadName& name) {
  std::vector<std::string_view> names;
  for (const api::Manifest& manifest : input.manifests) {
    const auto* other = std::get_if<api::Workload>(&manifest.object);
    if (other != nullptr && other->meta.namespace_name == name.namespace_name &&
        name_of(*other).owner.kind == name.owner.kind) {
      names.push_back(other->meta.name);
    }
  }
  return names;
}

/// Those of a custom resource that the text names, each as it is being applied.
std::vector<api::Workload*> applied_parts(api::Input& input, const std::string& text,
                                          const std::string& default_namespace) {
  std::set<WorkloadName> names;
  for (const api::Manifest& manifest : input.manifests) {
    const auto* workload = std::get_if<api::Workload>(&manifest.object);
    if (workload != nullptr && workload->part && api::names_part(text, default_namespace, *workload)) {
      names.insert(name_of(*workload));
    }
  }
  std::vector<api::Workload*> parts(names.size());
  std::ranges::transform(names, parts.begin(), [&](const WorkloadName& name) { return applied_workload(input, name); });
  return parts;
}

Result<> scale(api::Input& input, const std::string& text, const std::string& default_namespace) {
  const auto [target, count] = with_count(text, std::nullopt);
  const auto name = parse_workload_name(target, default_namespace);
  const Result<std::vector<api::Workload*>> parts = scaled_together(applied_parts(input, target, default_namespace));
  BERTH_TRY(parts);
  if ((!name && parts->empty()) || !count || *count < 0 || *count > SimulatedCluster::most_made_pods) {
    return fail("--scale takes a workload and up to {} replicas, as in deploy/web=10",
                SimulatedCluster::most_made_pods);
  }
  for (api::Workload* part : *parts) {
    part->replicas = *count * part->part->pods_per_replica;
    part->states_replicas = true;
  }
  if (!parts->empty() || !name) {
    return {};
  }
  if (name->owner.kind == api::WorkloadKind::daemon_set) {
    return fail("--scale: a DaemonSet has a pod for each node, and no count");
  }
  api::Workload* workload = applied_workload(input, *name);
  if (workload == nullptr) {
    return fail("--scale: no {} is in the input{}", name->to_string(),
                did_you_mean(name->owner.name, neighbours_of(input, *name)));
  }
  workload->replicas = *count;
  workload->states_replicas = true;
  return {};
}

Result<> restart(api::Input& input, const std::string& text, const std::string& default_namespace) {
  if (text == "applied") {
    for (api::Manifest& manifest : input.manifests) {
      if (auto* workload = std::get_if<api::Workload>(&manifest.object)) {
        workload->restarted = workload->restarted || manifest.is_applied();
      }
    }
    return {};
  }
  if (const std::vector<api::Workload*> parts = applied_parts(input, text, default_namespace); !parts.empty()) {
    if (std::ranges::all_of(parts, [](const api::Workload* part) { return part->kind == api::WorkloadKind::job; })) {
      return fail("--restart: {} runs as a job, which has no rollout", text);
    }
    std::ranges::for_each(parts, [](api::Workload* part) { part->restarted = true; });
    return {};
  }
  const auto name = parse_workload_name(text, default_namespace);
  api::Workload* workload = name ? applied_workload(input, *name) : nullptr;
  if (workload == nullptr) {
    return fail("--restart takes a workload that is in the input, as in deploy/web, or the word applied");
  }
  workload->restarted = true;
  return {};
}

Result<std::vector<NodeId>> add_nodes(ClusterState& cluster, const std::vector<std::string>& requests) {
  std::vector<NodeId> copies;
  std::int64_t left = most_added_nodes;
  for (const std::string& text : requests) {
    const auto [name, count] = with_count(text, 1);
    if (!count || *count < 0 || *count > left) {
      return fail("--add-node takes a node and a count, as in n1=3, for up to {} nodes in all", most_added_nodes);
    }
    left -= *count;
    const auto models = find_nodes(cluster, name);
    BERTH_TRY(models);
    if (models->count() > 1) {
      return fail("--add-node takes one node to copy, and {} is {}", name, counted(models->count(), "node"));
    }
    const NodeId model = *models->begin();
    for (std::int64_t number = 1; number <= *count; ++number) {
      copies.push_back(copy_node(cluster, model, name_for_copy(cluster, cluster.nodes().name(model), number)));
    }
  }
  return copies;
}

/// A copy is taken only by its name, so that a selector can give up a pool for copies of its nodes.
Result<NodeSet> find_departing(const ClusterState& cluster, const std::vector<std::string>& texts,
                               const std::vector<NodeId>& copies) {
  NodeSet all(cluster.nodes().capacity());
  for (const std::string& text : texts) {
    auto nodes = find_nodes(cluster, text);
    BERTH_TRY(nodes);
    const std::vector<std::string> words = split(text, ",");
    for (const NodeId copy : copies) {
      const std::string name(cluster.nodes().name(copy));
      if (std::ranges::count(words, name) + std::ranges::count(words, "node/" + name) == 0) {
        nodes->erase(copy);
      }
    }
    if (nodes->empty()) {
      return fail("{} selects only nodes that --add-node adds; give those by name", text);
    }
    all |= *nodes;
  }
  return all;
}

/// A DaemonSet gives up a Pending pod whose node goes, or would evict it.
void delete_idle_daemons(SimulatedCluster& cluster, const NodeSet& removed, const NodeSet& tainted) {
  const ClusterState& state = cluster.state();
  for (const PodId id : removed.empty() && tainted.empty() ? std::vector<PodId>() : state.all_pods()) {
    const PodRecord& pod = state.pod(id);
    const bool is_waiting = !pod.node && pod.object.meta.owner->kind == api::WorkloadKind::daemon_set;
    const std::optional<NodeId> node = is_waiting ? node_of_daemon(state, id) : std::nullopt;
    if (node && (removed.contains(*node) ||
                 (tainted.contains(*node) &&
                  api::seconds_until_evicted(*pod.object.spec->tolerations, state.nodes()[*node].taints) == 0))) {
      cluster.destroy(id, ControllerClient::Grace::awaited);
    }
  }
}

/// Returns the nodes that were meant.
Result<NodeSet> edit_all(ClusterState& cluster, const std::vector<WhatIf::NodeChange>& changes,
                         Result<NodeEdit> (*parse)(const std::string&)) {
  NodeSet all(cluster.nodes().capacity());
  for (const auto& [which, change] : changes) {
    const auto edit = parse(change);
    BERTH_TRY(edit);
    const auto nodes = find_nodes(cluster, which);
    BERTH_TRY(nodes);
    const std::uint64_t before = cluster.nodes().version();
    for (const NodeId node : *nodes) {
      edit_node(cluster, node, *edit);
    }
    if (change.ends_with('-') && cluster.nodes().version() == before) {
      return fail("there is no {} to remove from {}", change.substr(0, change.size() - 1), which);
    }
    all |= *nodes;
  }
  return all;
}

}  // namespace

std::size_t ScenarioResult::lost() const {
  return static_cast<std::size_t>(std::ranges::count(displaced, EvictionOutcome::lost, &Displaced::eviction_outcome));
}

Result<> Scenario::amend(api::Input& input, const std::string& default_namespace) const {
  for (const std::string& text : what_if_.scaled) {
    BERTH_TRY(scale(input, text, default_namespace));
  }
  for (const std::string& text : what_if_.restarted) {
    BERTH_TRY(restart(input, text, default_namespace));
  }
  const bool lifts_a_taint = std::ranges::any_of(
      what_if_.taints, [](const WhatIf::NodeChange& change) { return change.second.ends_with('-'); });
  std::vector<WorkloadName> daemon_sets;
  for (const api::Manifest& manifest : input.manifests) {
    const auto* workload = std::get_if<api::Workload>(&manifest.object);
    if (workload != nullptr && workload->kind == api::WorkloadKind::daemon_set &&
        (lifts_a_taint || (!what_if_.labels.empty() && workload->pod.spec->node_rules))) {
      daemon_sets.push_back(name_of(*workload));
    }
  }
  for (const WorkloadName& name : daemon_sets) {
    applied_workload(input, name);
  }
  return {};
}

Result<> Scenario::begin() {
  ClusterState& state = cluster_.state();
  if (!what_if_.drained.empty()) {
    drain_.emplace(cluster_);
  }
  const auto copies = add_nodes(state, what_if_.added);
  BERTH_TRY(copies);
  BERTH_TRY(edit_all(state, what_if_.labels, parse_label_change));
  const auto tainted = edit_all(state, what_if_.taints, parse_taint_change);
  BERTH_TRY(tainted);
  const auto removed = find_departing(state, what_if_.removed, *copies);
  BERTH_TRY(removed);
  const auto drained = find_departing(state, what_if_.drained, *copies);
  BERTH_TRY(drained);

  const auto lost = lose_nodes();
  BERTH_TRY(lost);
  if (lost->intersects(*removed) || lost->intersects(*drained)) {
    return fail("--lose names a node that --remove-node or --drain names too");
  }

  delete_idle_daemons(cluster_, *removed, *tainted);
  for (const NodeId node : *removed) {
    for (const PodId pod : state.pods_on(node)) {
      displace(pod, "removed", 0);
    }
    state.remove_node(std::string(state.nodes().name(node)));
  }
  for (const NodeId node : *tainted - *removed - *lost) {
    evict_for_taints(node);
  }
  for (const NodeId node : *drained - *removed) {
    edit_node(state, node, cordon);
    drained_nodes_.push_back(state.nodes().name(node));
    for (const PodId pod : state.pods_on(node)) {
      if (drain_ && eviction_outcome_of(state.pod(pod).object.meta) != EvictionOutcome::tied) {
        drain_->add(pod);
      }
    }
  }
  return {};
}

Result<NodeSet> Scenario::lose_nodes() {
  ClusterState& state = cluster_.state();
  Result<NodeSet> lost = find_departing(state, what_if_.lost, {});
  BERTH_TRY(lost);
  for (const std::string& text : what_if_.lost) {
    if (std::optional<api::Selector> outage = selector_in(state, text)) {
      cluster_.autoscaling().fleet().lose(std::move(*outage));
    }
  }
  for (const NodeId node : *lost) {
    lost_nodes_.push_back(state.nodes().name(node));
    edit_node(state, node, make_unreachable);
    std::ranges::for_each(state.pods_on(node), [&](PodId pod) { leave_lost_node(pod, node); });
  }
  return lost;
}

void Scenario::leave_lost_node(PodId pod, NodeId node) {
  const PodRecord& stopped = cluster_.state().pod(pod);
  if (!scaling::must_move(stopped)) {
    return;
  }
  if (!api::seconds_until_evicted(*stopped.shape->spec->tolerations, cluster_.state().nodes()[node].taints)) {
    record(pod, "lost", 0);
    displaced_.back().eviction_outcome = EvictionOutcome::lost;
    displaced_.back().outlasts_node = true;
  } else if (stopped.object.meta.owner->kind == api::WorkloadKind::stateful_set) {
    awaiting_deletion_.push_back(pod);
  } else {
    displace(pod, "lost", 0);
  }
}

bool Scenario::delete_lost_nodes() {
  ClusterState& state = cluster_.state();
  if (awaiting_deletion_.empty()) {
    return false;
  }
  const std::set<PodId> waiting(awaiting_deletion_.begin(), awaiting_deletion_.end());
  for (const std::string& name : lost_nodes_) {
    for (const PodId pod : state.pods_on(state.nodes().find(name).value())) {
      if (waiting.contains(pod)) {
        displace(pod, "lost", 0);
      }
    }
    state.remove_node(name);
  }
  awaiting_deletion_.clear();
  return true;
}

void Scenario::evict_for_taints(NodeId node) {
  const ClusterState& state = cluster_.state();
  for (const PodId id : state.pods_on(node)) {
    const api::Pod& pod = state.pod(id).object;
    const auto seconds = api::seconds_until_evicted(*pod.spec->tolerations, state.nodes()[node].taints);
    if (!seconds || pod.meta.owner->is_node()) {  // Deleting a static pod's mirror stops nothing.
      continue;
    }
    if (*seconds == 0) {
      displace(id, "tainted", 0);
    } else {
      expiring_[*seconds].push_back(pod.meta.key());
    }
  }
}

EvictionOutcome Scenario::record(PodId pod, std::string_view cause, std::int64_t after_seconds) {
  const api::Pod& object = cluster_.state().pod(pod).object;
  // A DaemonSet puts its pod back on a node whose taint it tolerates at all, and after preemption.
  const bool comes_back = (after_seconds > 0 || cause == "preempted") && !object.meta.owner->is_node();
  const EvictionOutcome eviction_outcome = comes_back && eviction_outcome_of(object.meta) == EvictionOutcome::tied
                                               ? EvictionOutcome::replaced
                                               : eviction_outcome_of(object.meta);
  if (eviction_outcome != EvictionOutcome::departing &&
      (eviction_outcome != EvictionOutcome::tied || cause != "removed")) {
    displaced_.push_back({.pod = object.meta.key(),
                          .node = object.node_name,
                          .cause = cause,
                          .after_seconds = after_seconds,
                          .eviction_outcome = eviction_outcome,
                          .loses_local_data = object.eviction_blockers.has_empty_dir});
  }
  return eviction_outcome;
}

void Scenario::displace(PodId pod, std::string_view cause, std::int64_t after_seconds) {
  const bool is_replaced = record(pod, cause, after_seconds) == EvictionOutcome::replaced;
  if (cause != "removed" && cause != "lost") {
    cluster_.evict(pod, is_replaced);
  } else {
    is_replaced ? cluster_.replace(pod) : cluster_.discard(pod);
  }
}

void Scenario::note_victim(PodId pod) {
  record(pod, "preempted", 0);
  for (const std::string& budget : cluster_.disruptions().broken_by(pod)) {
    broken_budgets_[budget].push_back(cluster_.state().pod(pod).object.meta.key());
  }
}

bool Scenario::advance() {
  if (delete_lost_nodes()) {
    return true;
  }
  if (const std::vector<PodId> pods = drain_ ? drain_->take_evictable() : std::vector<PodId>(); !pods.empty()) {
    for (const PodId pod : pods) {
      displace(pod, "drained", 0);
    }
    cluster_.disruptions().update_statuses();  // The Eviction API charges a budget at once, and preemption sees that.
    return true;
  }
  if (expiring_.empty()) {
    return false;
  }
  const auto due = expiring_.extract(expiring_.begin());
  for (const std::string& key : due.mapped()) {
    if (const auto pod = find_running(cluster_.state(), key)) {
      displace(*pod, "tainted", due.key());
    }
  }
  return true;
}

ScenarioResult Scenario::scenario_result() const {
  std::vector<ScenarioResult::Displaced> displaced = displaced_;
  const std::set<std::string_view> deleted(cluster_.deleted().begin(), cluster_.deleted().end());
  for (ScenarioResult::Displaced& pod : displaced) {
    pod.is_refused = pod.eviction_outcome == EvictionOutcome::replaced && !cluster_.state().find_pod(pod.pod) &&
                     !deleted.contains(pod.pod);
  }
  return {.was_asked = !what_if_.empty(),
          .displaced = std::move(displaced),
          .blocked = drain_ ? drain_->blocked() : std::vector<Blocked>(),
          .drained_nodes = drained_nodes_,
          .broken_budgets = broken_budgets_};
}

}  // namespace berth
