// Replays the plans for random clusters against the plain reference, which shares no code with the rebalancer.

#include "advice/rebalance/rebalance.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "config/configuration.h"
#include "support/manifests.h"
#include "support/random_objects.h"
#include "support/reference.h"

namespace berth::test {
namespace {

using rebalance::Goal;

/// kube-scheduler reads such a term in one way while its pod is being placed, and in another afterwards.
void drop_lopsided_terms(api::Pod& pod) {
  revise(pod.spec, [](api::PodSpec& spec) {
    revise(spec.pod_terms, [](api::PodTerms& terms) {
      std::erase_if(terms, [](const api::PodTerm& term) {
        return term.namespace_selector && !term.namespace_selector->empty() && term.namespace_selector->matches({});
      });
    });
  });
}

/// Pods are put on nodes at random, so most clusters break some rules to begin with.
struct Scenario {
  explicit Scenario(std::uint64_t seed) {
    constexpr std::size_t node_names = 9;
    RandomObjects random(seed, node_names);
    for (std::size_t i = 0; i < node_names; ++i) {
      const std::string name = "node-" + std::to_string(i);
      model.nodes[name] = random.node(name);
    }
    for (const char* name : {"default", "red", "blue"}) {
      model.namespaces[name] = random.namespace_labels();
    }
    for (std::size_t i = 10 + random.below(20); i > 0; --i) {
      api::Pod pod = random.pod("pod-" + std::to_string(i));
      pod.node_name = random.node_name();
      drop_lopsided_terms(pod);
      if (random.chance(90)) {
        using enum api::WorkloadKind;
        const auto kind = random.pick({replica_set, replica_set, replica_set, replica_set, stateful_set, daemon_set});
        pod.meta.owner = Shared(api::owner_reference(kind, "owner"));
      }
      pod.eviction_blockers = {.has_local_storage = random.chance(5), .refuses_eviction = random.chance(5)};
      model.pods[pod.meta.key()] = pod;
    }
    budget = {.meta = {.name = "budget", .namespace_name = "default"},
              .selector = api::Selector(api::Labels{{"app", "db"}}),
              .disruptions_allowed = random.pick({0, 1})};
    for (const Goal goal :
         {Goal::taints, Goal::node_affinity, Goal::pod_affinity, Goal::spread, Goal::relieve, Goal::empty}) {
      if (random.chance(80)) {
        const double low = goal == Goal::empty ? 0.5 : 0.8;
        wishes.strategies.push_back({.goal = goal,
                                     .mends_soft = random.chance(30),
                                     .low = {{"cpu", low}, {"memory", low}},
                                     .high = {{"cpu", 0.8}, {"memory", 0.8}}});
      }
    }
    packs = random.chance(50);
  }

  struct Step {
    std::string pod;
    std::string to;
    std::set<std::string> could_get;
    Goal goal;
  };

  [[nodiscard]] std::vector<Step> plan(std::uint64_t seed) const {
    api::Pool pool;
    const char* packing =
        "profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]";
    SimulatedCluster simulated(pool, must(configuration_of(packs ? packing : "")), seed);
    ClusterState& state = simulated.state();
    Scheduler& scheduler = simulated.scheduler();
    for (const auto& [name, labels] : model.namespaces) {
      state.set_namespace(name, labels);
    }
    for (const auto& [name, node] : model.nodes) {
      state.set_node(node);
    }
    for (const auto& [name, pod] : model.pods) {
      state.add_pod(pod, 0);
    }
    store(state, budget);
    const rebalance::Proposal proposal = must(rebalance::propose(simulated, scheduler, wishes));
    EXPECT_EQ(proposal.after.pending, 0U);
    std::vector<Step> steps;
    for (const rebalance::Move& move : proposal.moves) {
      const std::string& to = state.nodes().name(move.to);
      Step& step = steps.emplace_back(Step{.pod = move.pod, .to = to, .could_get = {to}, .goal = move.goal});
      for (const NodeId node : move.ties) {
        step.could_get.insert(state.nodes().name(node));
      }
    }
    return steps;
  }

  /// The pods that could not be put where they are for their affinity or another's.
  [[nodiscard]] std::set<std::string> against_affinity() const {
    std::set<std::string> found;
    Model others = model;
    for (const auto& [key, pod] : model.pods) {
      others.pods.erase(key);
      if (!pod.meta.owner->ties_to_node() &&
          refusals_on(others, pod, model.nodes.at(pod.node_name)).contains("InterPodAffinity")) {
        found.insert(key);
      }
      others.pods[key] = pod;
    }
    return found;
  }

  void check_and_make(const Step& step) {
    const std::set<std::string> faults = against_affinity();
    api::Pod pod = model.pods.extract(step.pod).mapped();
    EXPECT_TRUE(pod.meta.owner && !pod.meta.owner->ties_to_node() && pod.eviction_blockers == api::EvictionBlockers());
    EXPECT_FALSE(budget.disruptions_allowed == 0 && pod.meta.namespace_name == "default" &&
                 budget.selector->matches(*pod.meta.labels));
    EXPECT_FALSE(step.could_get.contains(std::exchange(pod.node_name, "")));
    EXPECT_EQ(refusals_on(model, pod, model.nodes.at(step.to)), std::set<std::string>());
    if (!packs) {
      EXPECT_TRUE(std::ranges::includes(step.could_get, best_for(pod)));
    }
    pod.node_name = step.to;
    model.pods[step.pod] = pod;
    EXPECT_THAT(against_affinity(), testing::IsSubsetOf(faults));
  }

  [[nodiscard]] std::set<std::string> best_for(const api::Pod& pod) const {
    std::map<std::int64_t, std::set<std::string>, std::greater<>> by_total;
    for (const auto& [node, scores] : judge(model, pod).scores) {
      std::int64_t total = 0;
      for (const auto& [plugin, score] : scores) {
        total += score;
      }
      by_total[total].insert(node);
    }
    return by_total.empty() ? std::set<std::string>{"nowhere"} : by_total.begin()->second;
  }

  Model model;
  api::DisruptionBudget budget;
  rebalance::DeschedulerPolicy wishes;
  bool packs = false;
};

TEST(Rebalance, APlanBreaksNoRuleOrBudgetAndComesToRest) {
  std::map<Goal, std::size_t> moves;
  for (std::uint64_t seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Scenario scenario(seed);
    for (const Scenario::Step& step : scenario.plan(seed)) {
      SCOPED_TRACE(step.pod + " to " + step.to);
      scenario.check_and_make(step);
      ++moves[step.goal];
    }
    EXPECT_EQ(scenario.plan(seed + 1).size(), 0U);
  }
  EXPECT_EQ(moves.size(), 6U);
  for (const auto& [goal, count] : moves) {
    EXPECT_GT(count, 10U) << rebalance::goal_names[index(goal)];
  }
}

}  // namespace
}  // namespace berth::test
