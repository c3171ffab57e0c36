#include "framework/filter_results.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace berth {

std::string unavailable_message(std::size_t nodes, const ReasonCounts& reasons) {
  std::vector<std::string> parts;
  for (const auto& [reason, count] : reasons) {
    if (count > 0) {
      parts.push_back(fmt::format("{} {}", count, reason));
    }
  }
  std::ranges::sort(parts);  // As text, so "10 ..." comes before "2 ...", as in kube-scheduler.
  return fmt::format("0/{} nodes are available: {}.", nodes, fmt::join(parts, ", "));
}

void FilterResults::run(const CycleState& cycle, const Profile& profile, Extent extent) {
  cycle_ = &cycle;
  active_.clear();
  reading_pods_.clear();
  shields_.clear();
  run_pre_filters(profile);
  if (cycle.within != nullptr) {
    running_ = &confinement_;
    add({}) &= *cycle.within;
  }
  for (const EnabledFilter& filter : profile.filter) {
    running_ = &filter;
    filter.plugin->filter(cycle, *this);
  }
  if (cycle.extender_result != nullptr) {
    running_ = &extenders_;
    extender_result_filter_.filter(cycle, *this);
  }
  feasible_ = considered_;
  passing_the_rest_ = cycle.cluster.nodes().present();
  tests_on_pods_.clear();
  for (const Check* check : active_) {
    (check->test.reads_pods ? feasible_ : passing_the_rest_) &= check->passing;
    if (check->test.reads_pods) {
      tests_on_pods_.emplace_back(check->filter->extensions, check->test.tag);
    }
  }
  feasible_ &= passing_the_rest_;
  account_for_nominated_pods(extent);
}

void FilterResults::run_pre_filters(const Profile& profile) {
  considered_ = cycle_->cluster.nodes().present();
  narrowed_by_.clear();
  provided_.clear();
  veto_plugin_ = {};
  veto_.clear();
  is_aborted_ = false;
  pre_filter_events_ = {};
  for (const Enabled<PreFilterPlugin>& entry : profile.pre_filter) {
    PreFilterResult result = entry.plugin->pre_filter(*cycle_);
    // One that runs at only some of its points would not keep its word.
    if (!result.provides.empty() && std::ranges::count(profile.unmet_needs, entry.name, &Need::plugin) == 0) {
      std::ranges::copy(result.provides, std::back_inserter(provided_));
    }
    if (!result.refusal.empty() && veto_.empty()) {
      veto_plugin_ = entry.name;
      veto_code_ = entry.code;
      veto_ = std::move(result.refusal);
      considered_.reset(considered_.capacity());
    } else if (result.only) {
      considered_ &= *result.only;
      narrowed_by_.push_back(&entry);
    } else {
      continue;
    }
    pre_filter_events_ |= result.requeue_on;
  }
  std::ranges::sort(narrowed_by_, {}, &Enabled<PreFilterPlugin>::name);
}

NodeSet& FilterResults::add(Test test) {
  Check& check = active_.size() < storage_.size() ? storage_[active_.size()] : storage_.emplace_back();
  check.filter = running_;
  check.test = test;
  check.passing = cycle_->cluster.nodes().present();
  active_.push_back(&check);
  invariant(running_->extensions != nullptr || !(test.reads_pods || test.resolvable),
            "a filter that reads pods has PreFilterExtensions");
  if (test.reads_pods && (reading_pods_.empty() || reading_pods_.back() != running_->extensions)) {
    reading_pods_.push_back(running_->extensions);
  }
  return check.passing;
}

NodeSet FilterResults::suitable() const {
  NodeSet nodes = considered_;
  for (const Check* check : active_) {
    using enum ReasonCode;
    if (const ReasonCode code = check->code();
        code != topology_spread && code != pod_affinity && code != existing_anti_affinity) {
      nodes &= check->passing;
    }
  }
  return nodes;
}

NodeSet FilterResults::survivors(NodeSet nodes) {
  nodes &= considered_;
  for (const Check* check : active_) {
    nodes &= check->passing;
  }
  for (const NodeId node : NodeSet(nodes)) {
    focus(node);
    adjust_nominated_pods(1);
    nodes.set(node, std::ranges::all_of(active_, [&](const Check* check) { return passes(*check); }));
  }
  return nodes;
}

void FilterResults::abort(std::string_view error) {
  is_aborted_ = true;
  veto_plugin_ = running_->name;
  veto_ = fmt::format("running \"{}\" filter plugin: {}", running_->name, error);
  considered_.reset(considered_.capacity());
  veto_code_ = running_->code;
  pre_filter_events_ = {cluster_event::wildcard};
}

void FilterResults::account_for_nominated_pods(Extent extent) {
  held_for_nominated_pods_.reset(feasible_.capacity());
  const PodNominator& nominated_pods = cycle_->cluster.nominated_pods();
  const std::optional<NodeId>& own = cycle_->pod.nominated;
  const bool tries_own_first = extent == Extent::decision && own.has_value();
  if (tries_own_first) {
    account_for(*own, nominated_pods.on(*own));
    if (feasible_.contains(*own)) {
      feasible_.reset(feasible_.capacity());
      feasible_.insert(*own);
      return;
    }
  }
  for (std::span<const NominatedPod> rest = nominated_pods.all(); !rest.empty();) {
    const NodeId node = rest.front().node;
    const auto others =
        std::ranges::find_if(rest, [&](const NominatedPod& nominated_pod) { return nominated_pod.node != node; });
    if (!tries_own_first || node != own) {
      account_for(node, {rest.begin(), others});
    }
    rest = {others, rest.end()};
  }
}

// A node must do both with its nominated pods and without. Where it fails with them, that verdict is the one reported.
void FilterResults::account_for(NodeId node, std::span<const NominatedPod> nominated_pods) {
  if (!considered_.contains(node)) {
    return;
  }
  focus(node, nominated_pods);
  adjust_nominated_pods(1);
  if (nominated_pods_.empty() || passes_all()) {
    return;
  }
  for (Check* check : active_) {
    if (check->test.reads_pods) {
      check->passing.set(node, check->filter->extensions->passes(check->test.tag));
    }
  }
  held_for_nominated_pods_.set(node, feasible_.contains(node));
  feasible_.erase(node);
}

void FilterResults::diagnose() {
  NodeSet unrefused = considered_;
  NodeSet before_group;
  for (Check* check : active_) {
    if (!check->test.with_previous) {
      before_group = unrefused;
    }
    check->refused = before_group;
    check->refused -= check->passing;
    unrefused &= check->passing;
  }
}

std::vector<std::string_view> FilterResults::refused_by() const {
  if (!veto_.empty()) {
    return {veto_plugin_};
  }
  std::map<std::string_view, std::size_t> nodes;
  for (const Enabled<PreFilterPlugin>* entry : narrowed_by_) {
    nodes[entry->name] = 0;
  }
  for (const Check* check : active_) {
    if (const std::size_t count = check->refused.count(); count > 0) {
      nodes[check->filter->name] += count;
    }
  }
  std::vector<std::string_view> plugins(nodes.size());
  std::ranges::transform(nodes, plugins.begin(), [](const auto& entry) { return entry.first; });
  std::ranges::stable_sort(plugins, std::greater{}, [&](std::string_view plugin) { return nodes[plugin]; });
  return plugins;
}

std::string FilterResults::narrowing_reason() const {
  std::vector<std::string_view> names(narrowed_by_.size());
  std::ranges::transform(narrowed_by_, names.begin(), &Enabled<PreFilterPlugin>::name);
  return fmt::format("node(s) didn't satisfy plugin(s) [{}]", fmt::join(names, " "));
}

std::string FilterResults::message() const {
  const std::size_t nodes = cycle_->cluster.nodes().size();
  if (!veto_.empty()) {
    return is_aborted_ ? veto_ : fmt::format("0/{} nodes are available: {}.", nodes, veto_);
  }
  ReasonCounts reasons;
  if (!narrowed_by_.empty()) {
    reasons[narrowing_reason()] = nodes - considered_.count();
  }
  for (const Check* check : active_) {
    if (check->filter->node_reasons != nullptr) {
      for (const NodeId node : check->refused) {
        ++reasons[check->reason_on(*cycle_, node)];
      }
    } else if (const std::size_t count = check->refused.count(); count > 0) {
      reasons[check->filter->plugin->reason(*cycle_, check->test.tag)] += count;
    }
  }
  return unavailable_message(nodes, reasons);
}

EventSet FilterResults::requeue_on() const {
  // No pod's coming or going helps on a node where this one would not fit even if the node were empty.
  NodeSet hopeful = considered_;
  for (const Check* check : active_) {
    if (!check->refused.empty() && check->filter->extensions != nullptr) {
      check->filter->extensions->drop_unresolvable(*cycle_, check->test.tag, hopeful);
    }
  }
  EventSet events = pre_filter_events_ | EventSet{cluster_event::node};
  for (const Check* check : active_) {
    if (!check->refused.empty() && check->filter->enqueue != nullptr) {
      const EventSet own = check->filter->enqueue->events_to_register();
      events |= check->refused.intersects(hopeful) ? own : own.without_pods();
    }
  }
  for (const EnabledFilter* filter : shields_) {  // What it protects now, it may not after a change.
    events |= filter->enqueue != nullptr ? filter->enqueue->events_to_register().without_pods() : EventSet();
  }
  return events;
}

NodeSet FilterResults::resolvable() const {
  NodeSet nodes = considered_;
  for (const Check* check : active_) {
    NodeSet unresolvable = check->refused;
    if (check->test.resolvable && !unresolvable.empty()) {
      NodeSet hopeful = unresolvable;
      check->filter->extensions->drop_unresolvable(*cycle_, check->test.tag, hopeful);
      unresolvable -= hopeful;
    }
    nodes -= unresolvable;
  }
  return nodes;
}

bool FilterResults::must_yield_to(const NominatedPod& nominated_pod) const {
  return nominated_pod.pod != cycle_->id && nominated_pod.shape->priority >= cycle_->shape.priority;
}

void FilterResults::focus(NodeId node) { focus(node, cycle_->cluster.nominated_pods().on(node)); }

void FilterResults::focus(NodeId node, std::span<const NominatedPod> nominated_pods) {
  focus_ = node;
  for (PreFilterExtensions* filter : reading_pods_) {
    filter->focus(*cycle_, node);
  }
  const auto first = std::ranges::find_if(
      nominated_pods, [&](const NominatedPod& nominated_pod) { return must_yield_to(nominated_pod); });
  nominated_pods_ = {first, nominated_pods.end()};
}

void FilterResults::adjust_nominated_pods(int sign) {
  for (const NominatedPod& nominated_pod : nominated_pods_) {
    if (must_yield_to(nominated_pod)) {
      adjust({.id = nominated_pod.pod, .pod = *nominated_pod.shape, .sign = sign, .is_nominated_pod = true});
    }
  }
}

bool FilterResults::passes(const Check& check) const {
  return check.test.reads_pods ? check.filter->extensions->passes(check.test.tag) : check.passing.contains(focus_);
}

bool FilterResults::passes_all() const {
  return passing_the_rest_.contains(focus_) &&
         std::ranges::all_of(tests_on_pods_, [](const auto& test) { return test.first->passes(test.second); });
}

bool FilterResults::fits() {
  if (nominated_pods_.empty()) {
    return passes_all();
  }
  adjust_nominated_pods(1);
  const bool fits_with_nominated_pods = passes_all();
  adjust_nominated_pods(-1);
  return fits_with_nominated_pods && passes_all();
}

void FilterResults::count_refusal(std::vector<std::size_t>& counts) {
  const auto count_first = [&] {
    bool refused = false;
    for (std::size_t position = 0; position < active_.size() && (!refused || active_[position]->test.with_previous);
         ++position) {
      if (!passes(*active_[position])) {
        refused = true;
        ++counts[position];
      }
    }
    return refused;
  };
  adjust_nominated_pods(1);
  const bool counted = count_first();
  adjust_nominated_pods(-1);
  if (!counted) {
    count_first();
  }
}

}  // namespace berth
