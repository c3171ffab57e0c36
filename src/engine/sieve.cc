#include "engine/sieve.h"

#include <fmt/format.h>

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

void Sieve::run(const Cycle& cycle, const Profile& profile, Extent extent) {
  cycle_ = &cycle;
  active_.clear();
  reading_pods_.clear();
  shields_.clear();
  pre_filter(profile);
  for (const Enabled<Filter>& filter : profile.filter) {
    running_ = filter;
    filter.plugin->filter(cycle, *this);
  }
  if (cycle.opinion != nullptr) {
    running_ = {.name = "Extender", .plugin = &opinion_filter_};
    opinion_filter_.filter(cycle, *this);
  }
  feasible_ = considered_;
  passing_the_rest_ = cycle.cluster.nodes().present();
  tests_on_pods_.clear();
  for (const Check* check : active_) {
    (check->test.reads_pods ? feasible_ : passing_the_rest_) &= check->passing;
    if (check->test.reads_pods) {
      tests_on_pods_.emplace_back(check->filter.plugin, check->test.tag);
    }
  }
  feasible_ &= passing_the_rest_;
  account_for_nominees(extent);
}

void Sieve::pre_filter(const Profile& profile) {
  considered_ = cycle_->cluster.nodes().present();
  narrowed_by_.clear();
  veto_plugin_ = {};
  veto_.clear();
  is_aborted_ = false;
  narrowing_helped_by_ = Changes::none;
  for (const Enabled<PreFilter>& entry : profile.pre_filter) {
    Narrowing narrowing = entry.plugin->narrow(*cycle_);
    if (!narrowing.refusal.empty() && veto_.empty()) {
      veto_plugin_ = entry.name;
      veto_ = std::move(narrowing.refusal);
      considered_.reset(considered_.capacity());
    } else if (narrowing.only) {
      considered_ &= *narrowing.only;
      narrowed_by_.push_back(entry.name);
    } else {
      continue;
    }
    narrowing_helped_by_ = narrowing_helped_by_ | narrowing.helped_by;
  }
  std::ranges::sort(narrowed_by_);
}

NodeSet& Sieve::add(Test test) {
  Check& check = active_.size() < storage_.size() ? storage_[active_.size()] : storage_.emplace_back();
  check.filter = running_;
  check.test = test;
  check.passing = cycle_->cluster.nodes().present();
  active_.push_back(&check);
  if (test.reads_pods && (reading_pods_.empty() || reading_pods_.back() != running_.plugin)) {
    reading_pods_.push_back(running_.plugin);
  }
  return check.passing;
}

NodeSet Sieve::survivors() const {
  NodeSet nodes = considered_;
  for (const Check* check : active_) {
    nodes &= check->passing;
  }
  return nodes;
}

void Sieve::abort(std::string_view error) {
  is_aborted_ = true;
  veto_plugin_ = running_.name;
  veto_ = fmt::format("running \"{}\" filter plugin: {}", running_.name, error);
  considered_.reset(considered_.capacity());
  narrowing_helped_by_ = Changes::any;
}

void Sieve::account_for_nominees(Extent extent) {
  held_for_nominees_.reset(feasible_.capacity());
  const Nominees& nominees = cycle_->cluster.nominees();
  const std::optional<NodeId>& own = cycle_->pod.nominated;
  const bool tries_own_first = extent == Extent::decision && own.has_value();
  if (tries_own_first) {
    account_for(*own, nominees.on(*own));
    if (feasible_.contains(*own)) {
      feasible_.reset(feasible_.capacity());
      feasible_.insert(*own);
      return;
    }
  }
  for (std::span<const Nominee> rest = nominees.all(); !rest.empty();) {
    const NodeId node = rest.front().node;
    const auto others = std::ranges::find_if(rest, [&](const Nominee& nominee) { return nominee.node != node; });
    if (!tries_own_first || node != own) {
      account_for(node, {rest.begin(), others});
    }
    rest = {others, rest.end()};
  }
}

// A node must do both with its nominees and without. Where it fails with them, that verdict is the one reported.
void Sieve::account_for(NodeId node, std::span<const Nominee> nominees) {
  if (!considered_.contains(node)) {
    return;
  }
  focus(node, nominees);
  adjust_nominees(1);
  if (nominees_.empty() || passes_all()) {
    return;
  }
  for (Check* check : active_) {
    if (check->test.reads_pods) {
      check->passing.set(node, check->filter.plugin->passes(check->test.tag));
    }
  }
  held_for_nominees_.set(node, feasible_.contains(node));
  feasible_.erase(node);
}

void Sieve::diagnose() {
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

std::vector<std::string_view> Sieve::refused_by() const {
  if (!veto_.empty()) {
    return {veto_plugin_};
  }
  std::map<std::string_view, std::size_t> nodes;
  for (const std::string_view plugin : narrowed_by_) {
    nodes[plugin] = 0;
  }
  for (const Check* check : active_) {
    if (const std::size_t count = check->refused.count(); count > 0) {
      nodes[check->filter.name] += count;
    }
  }
  std::vector<std::string_view> plugins(nodes.size());
  std::ranges::transform(nodes, plugins.begin(), [](const auto& entry) { return entry.first; });
  std::ranges::stable_sort(plugins, std::greater{}, [&](std::string_view plugin) { return nodes[plugin]; });
  return plugins;
}

std::string Sieve::narrowing_reason() const {
  return fmt::format("node(s) didn't satisfy plugin(s) [{}]", fmt::join(narrowed_by_, " "));
}

std::string Sieve::message() const {
  const std::size_t nodes = cycle_->cluster.nodes().size();
  if (!veto_.empty()) {
    return is_aborted_ ? veto_ : fmt::format("0/{} nodes are available: {}.", nodes, veto_);
  }
  ReasonCounts reasons;
  if (!narrowed_by_.empty()) {
    reasons[narrowing_reason()] = nodes - considered_.count();
  }
  for (const Check* check : active_) {
    if (const std::size_t count = check->refused.count(); count > 0) {
      reasons[check->filter.plugin->reason(*cycle_, check->test.tag)] += count;
    }
  }
  return unavailable_message(nodes, reasons);
}

Changes Sieve::helped_by() const {
  // Only a change to the node itself helps where the pod would not fit even if the node were empty.
  NodeSet hopeful = considered_;
  for (const Check* check : active_) {
    if (!check->refused.empty()) {
      check->filter.plugin->drop_hopeless(*cycle_, check->test.tag, hopeful);
    }
  }
  Changes changes = Changes::node | narrowing_helped_by_;
  for (const Check* check : active_) {
    if (check->refused.intersects(hopeful)) {
      changes = changes | check->filter.plugin->helped_by();
    } else if (!check->refused.empty() && overlap(check->filter.plugin->helped_by(), Changes::load)) {
      changes = changes | Changes::load;  // Like a change to the node itself, it can help where no eviction could.
    }
  }
  return changes;
}

NodeSet Sieve::curable() const {
  NodeSet nodes = considered_;
  for (const Check* check : active_) {
    NodeSet hopeless = check->refused;
    if (check->test.curable && !hopeless.empty()) {
      NodeSet hopeful = hopeless;
      check->filter.plugin->drop_hopeless(*cycle_, check->test.tag, hopeful);
      hopeless -= hopeful;
    }
    nodes -= hopeless;
  }
  return nodes;
}

bool Sieve::must_yield_to(const Nominee& nominee) const {
  return nominee.pod != cycle_->id && nominee.shape->priority >= cycle_->shape.priority;
}

void Sieve::focus(NodeId node) { focus(node, cycle_->cluster.nominees().on(node)); }

void Sieve::focus(NodeId node, std::span<const Nominee> nominees) {
  focus_ = node;
  for (Filter* filter : reading_pods_) {
    filter->focus(*cycle_, node);
  }
  const auto first = std::ranges::find_if(nominees, [&](const Nominee& nominee) { return must_yield_to(nominee); });
  nominees_ = {first, nominees.end()};
}

void Sieve::adjust_nominees(int sign) {
  for (const Nominee& nominee : nominees_) {
    if (must_yield_to(nominee)) {
      adjust({.id = nominee.pod, .pod = *nominee.shape, .sign = sign, .is_nominee = true});
    }
  }
}

bool Sieve::passes(const Check& check) const {
  return check.test.reads_pods ? check.filter.plugin->passes(check.test.tag) : check.passing.contains(focus_);
}

bool Sieve::passes_all() const {
  return passing_the_rest_.contains(focus_) &&
         std::ranges::all_of(tests_on_pods_, [](const auto& test) { return test.first->passes(test.second); });
}

bool Sieve::fits() {
  if (nominees_.empty()) {
    return passes_all();
  }
  adjust_nominees(1);
  const bool fits_with_nominees = passes_all();
  adjust_nominees(-1);
  return fits_with_nominees && passes_all();
}

void Sieve::count_refusal(std::vector<std::size_t>& counts) {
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
  adjust_nominees(1);
  const bool counted = count_first();
  adjust_nominees(-1);
  if (!counted) {
    count_first();
  }
}

}  // namespace berth
