#include "scheduler/attempt_check.h"

#include "api/decode/answer.h"
#include "base/text.h"
#include "scheduler/explainer.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace berth::test {
namespace {

/// Names the first node that differs, where gtest would print the first few of a thousand.
template <typename Value>
void expect_same_by_node(const std::map<std::string, Value>& got, const std::map<std::string, Value>& expected) {
  for (const auto& [node, value] : expected) {
    ASSERT_TRUE(got.contains(node)) << node << " lacks " << testing::PrintToString(value);
    ASSERT_EQ(got.at(node), value) << node;
  }
  EXPECT_EQ(got.size(), expected.size());
}

/// Reads from the requests of the pre-bind work which volumes it binds, and which claims it has provisioned.
class VolumeRequests final : public BindingHandle {
 public:
  explicit VolumeRequests(AttemptWrites& writes) : writes_(writes) {}

  void call(std::shared_ptr<ApiCall> call, Ended /*ended*/) override {
    const HttpRequest request = call->start().request.value();
    const std::vector<std::string> path = split(request.path, "/");
    Answer body(request.body);
    if (const api::Field claim = body["spec"]["claimRef"]) {
      writes_.claims.volumes[claim["namespace"].string() + "/" + claim["name"].string()] = path.back();
    } else {
      writes_.claims.provisioned.insert(path.at(path.size() - 3) + "/" + path.back());
      EXPECT_EQ(body["metadata"]["annotations"][api::selected_node_annotation].string(), writes_.node);
    }
  }
  void patch_status(const ObjectReference& pod, std::string /*status*/, Ended /*ended*/) override {
    ADD_FAILURE() << "a volume needs no status of " << pod.name;
  }
  void notify(const ClusterEvent& /*event*/) override {}
  [[nodiscard]] Instant now() const override { return {}; }

 private:
  AttemptWrites& writes_;
};

}  // namespace

AttemptWrites AttemptCheck::run() {
  SCOPED_TRACE(pod_.meta.key());
  const PodId id = *state_.find_pod(pod_.meta.key());
  const Explanation explanation = Explainer(scheduler_).explain(id);
  const Verdicts verdicts = reference::judge(filters_);
  check_verdicts(explanation, verdicts);
  count_refusals(verdicts);
  if (testing::Test::HasFailure()) {
    return {};
  }
  std::vector<std::string> node_order;
  node_order.reserve(explanation.nodes.size());
  for (const NodeVerdict& verdict : explanation.nodes) {
    node_order.push_back(state_.nodes().name(verdict.node));
  }
  const Decision& decision = explanation.decision;
  AttemptWrites expected = verdicts.scores.empty()
                               ? expect_preemption(node_order, decision)
                               : expect_placement(verdicts, state_.nodes().name(decision.node.value()));
  const AttemptWrites got = writes_of(scheduler_.schedule(id).front());
  EXPECT_EQ(got.node, expected.node);
  EXPECT_EQ(got.victims, expected.victims);
  EXPECT_EQ(got.nominations, expected.nominations);
  EXPECT_EQ(got.claims.volumes, expected.claims.volumes);
  EXPECT_EQ(got.claims.provisioned, expected.claims.provisioned);
  ++reached_["attempt"];
  return expected;
}

AttemptWrites AttemptCheck::writes_of(const Decision& decision) const {
  AttemptWrites writes;
  for (const Write& write : decision.writes) {
    if (const auto* binding = std::get_if<BindPod>(&write)) {
      writes.node = state_.nodes().name(binding->node);
    } else if (const auto* eviction = std::get_if<EvictPod>(&write)) {
      writes.victims.insert(key_of(eviction->pod));
    } else if (const auto* nomination = std::get_if<NominatePod>(&write)) {
      writes.nominations[key_of(nomination->pod)] = nomination->node ? state_.nodes().name(*nomination->node) : "";
    }
  }
  VolumeRequests requests(writes);
  for (const std::shared_ptr<PreBindWork>& work : decision.pre_bind) {
    work->start(requests);
  }
  return writes;
}

// After a pre-filter's refusal kube-scheduler runs no filter, so only that refusal is compared.
void AttemptCheck::check_verdicts(const Explanation& explanation, const Verdicts& expected) {
  const bool is_refused_early = !filters_.volumes().pre_filter().empty();
  Verdicts got;
  for (const NodeVerdict& verdict : explanation.nodes) {
    const std::string& name = state_.nodes().name(verdict.node);
    for (const Refusal& refusal : verdict.refusals) {
      if (refusal.first || !is_refused_early) {
        got.refusing_plugins[name].emplace(refusal.plugin);
      }
    }
    if (verdict.refusals.empty()) {
      auto& scores = got.scores[name];
      for (const PluginScore& score : verdict.scores) {
        scores[std::string(score.plugin)] = score.score;
      }
      std::erase_if(scores, [](const auto& entry) { return entry.second == 0; });
    }
  }
  expect_same_by_node(got.refusing_plugins, expected.refusing_plugins);
  expect_same_by_node(got.scores, expected.scores);
}

// A plugin counts only where no other refuses the node, so that its verdict decides.
void AttemptCheck::count_refusals(const Verdicts& expected) {
  if (!filters_.volumes().pre_filter().empty()) {
    ++reached_["refused by a pre-filter"];
    return;
  }
  const bool has_only_bound_claims = std::ranges::all_of(*pod_.spec->volumes, [&](const api::PodVolume& volume) {
    return filters_.model().claims.at(pod_.meta.namespace_name + "/" + volume.claim).is_bound();
  });
  std::set<std::string> seen;
  for (const auto& [node, plugins] : expected.refusing_plugins) {
    if (plugins.size() == 1) {
      const std::string& plugin = *plugins.begin();
      seen.insert(plugin == "VolumeBinding" && has_only_bound_claims ? "a bound volume's affinity" : plugin);
    }
    const reference::NodeInfo& info = filters_.nodes().at(node);
    if (!info.nominated.empty() && filters_.run({.node = info.node, .pods = info.pods}).passes()) {
      seen.insert("a nominated pod");
    }
  }
  for (const std::string& cause : seen) {
    ++reached_["refused by " + cause];
  }
}

AttemptWrites AttemptCheck::expect_placement(const Verdicts& expected, const std::string& chosen) {
  std::map<std::string, std::int64_t> totals;
  std::int64_t highest = 0;
  for (const auto& [node, scores] : expected.scores) {
    std::int64_t& total = totals[node];
    for (const auto& [plugin, score] : scores) {
      total += score;
    }
    highest = std::max(highest, total);
  }
  if (totals.contains(pod_.status.nominated_node)) {
    EXPECT_EQ(chosen, pod_.status.nominated_node);
    ++reached_["placed on its nominated node"];
  } else {
    EXPECT_EQ(totals.at(chosen), highest);
  }
  AttemptWrites writes{.node = chosen, .claims = filters_.volumes().plan_on(*filters_.nodes().at(chosen).node).value()};
  ++reached_["placed"];
  reached_["bound a free volume"] += writes.claims.volumes.size();
  reached_["provisioned a claim"] += writes.claims.provisioned.size();
  return writes;
}

AttemptWrites AttemptCheck::expect_preemption(const std::vector<std::string>& node_order, const Decision& decision) {
  AttemptWrites writes;
  if (!filters_.volumes().pre_filter().empty()) {
    return writes;
  }
  if (!reference::is_eligible_to_preempt(filters_)) {
    ++reached_[pod_.spec->handling->may_preempt.value_or(true) ? "waited for its victims" : "may never preempt"];
    return writes;
  }
  const reference::DryRun dry_run = reference::dry_run_preemption(filters_, node_order);
  if (dry_run.candidates.empty()) {
    if (!pod_.status.nominated_node.empty()) {
      writes.nominations[pod_.meta.key()] = "";
      ++reached_["gave up its nomination"];
    }
    return writes;
  }
  const std::set<std::string> choices = reference::possible_choices(dry_run);
  const reference::Candidate* chosen = check_choice(dry_run, choices, decision);
  if (chosen == nullptr) {
    return writes;
  }
  if (dry_run.candidates.size() > dry_run.limit && pod_.status.nominated_node.empty()) {
    check_other_starts(dry_run, choices);
  }
  count_choice(dry_run, *chosen);
  writes.victims = chosen->victims;
  writes.nominations[pod_.meta.key()] = chosen->node;
  for (const api::Pod* rival : filters_.nodes().at(chosen->node).nominated) {
    if (rival->priority() < pod_.priority()) {
      writes.nominations[rival->meta.key()] = "";
      ++reached_["ended a lesser pod's nomination"];
    }
  }
  return writes;
}

const reference::Candidate* AttemptCheck::check_choice(const reference::DryRun& dry_run,
                                                       const std::set<std::string>& choices, const Decision& decision) {
  const std::optional<Preemption>& preemption = decision.post_filter.preemption;
  const std::string node = preemption ? state_.nodes().name(preemption->node) : "no node";
  if (!choices.contains(node)) {
    ADD_FAILURE() << "it preempts on " << node << ", and not on one of " << testing::PrintToString(choices);
    return nullptr;
  }
  const reference::Candidate& chosen = *std::ranges::find(dry_run.candidates, node, &reference::Candidate::node);
  std::set<std::string> victims;
  for (const PodId victim : preemption->victims) {
    victims.insert(key_of(victim));
  }
  EXPECT_EQ(victims, chosen.victims) << node;
  return &chosen;
}

// One choice says little about the limit. The search starts by the pod's name, so copies of the pod give more: a
// search that is too short soon picks a node that kube-scheduler never would.
void AttemptCheck::check_other_starts(const reference::DryRun& dry_run, const std::set<std::string>& choices) {
  const reference::Candidate* best = &*std::ranges::min_element(dry_run.candidates, {}, &reference::Candidate::cost);
  for (int number = 0; number < 40 && !testing::Test::HasFailure(); ++number) {
    api::Pod copy = pod_;
    copy.meta.name += "-copy-" + std::to_string(number);
    const PodId id = state_.add_pod(copy, 0);
    const bool missed_best = check_choice(dry_run, choices, scheduler_.decide(id)) != best;
    reached_["the limit hid the best candidate"] += missed_best ? 1 : 0;
    state_.remove_pod(id);
  }
}

void AttemptCheck::count_choice(const reference::DryRun& dry_run, const reference::Candidate& chosen) {
  ++reached_["preempted"];
  const reference::FilterStatus before = filters_.run(filters_.nodes().at(chosen.node));
  for (const std::string& plugin : before.plugins) {
    ++reached_["preempted for " + plugin];
  }
  reached_["preempted beside a nominated pod"] += before.with_nominated ? 1 : 0;
  reached_["preempted against a budget"] += chosen.violates_budget() ? 1 : 0;
  if (dry_run.candidates.size() > dry_run.limit) {
    ++reached_[dry_run.limit > 100 ? "more candidates than 10%" : "more candidates than 100"];
  }
  // A criterion counts where the later ones alone would have preferred another node.
  std::set<std::string_view> deciding;
  for (const reference::Candidate& other : dry_run.candidates) {
    const auto [ours, theirs] = std::ranges::mismatch(chosen.cost, other.cost);
    if (ours == chosen.cost.end() || *theirs < *ours) {
      continue;
    }
    if (ours + 1 == chosen.cost.end() ||
        std::lexicographical_compare(theirs + 1, other.cost.end(), ours + 1, chosen.cost.end())) {
      deciding.insert(reference::preemption_criteria.at(static_cast<std::size_t>(ours - chosen.cost.begin())));
    }
  }
  for (const std::string_view criterion : deciding) {
    ++reached_["chosen by " + std::string(criterion)];
  }
}

}  // namespace berth::test
