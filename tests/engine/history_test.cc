// Holds the indexes, the caches and undo against the plain reference, over random histories of one long-lived state.

#include <gtest/gtest.h>

#include <algorithm>

#include "config/configuration.h"
#include "engine/scheduler.h"
#include "support/random_objects.h"
#include "support/reference.h"

namespace berth::test {
namespace {

class History {
 public:
  History(std::uint64_t seed, std::size_t node_names)
      : random_(seed, node_names), scheduler_(state_, default_configuration().profiles, seed) {
    for (std::size_t i = 0; i < node_names; ++i) {
      set_node();
    }
  }

  void run(std::size_t steps, std::size_t depth = 0) {
    for (std::size_t step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
      if (depth < 2 && random_.chance(5)) {
        transact(depth);
      } else if (random_.chance(40)) {
        schedule();
      } else {
        change();
      }
    }
  }

  std::size_t placements = 0;
  std::size_t preemptions = 0;
  std::size_t rollbacks = 0;

 private:
  void change() {
    const std::size_t kind = random_.below(12);
    if (kind < 2) {
      set_node();
    } else if (kind < 3 && model_.nodes.size() > 1) {
      const std::string name = random_.node_name();
      model_.nodes.erase(name);
      state_.remove_node(name);
    } else if (kind < 4) {
      const std::string name = random_.namespace_name();
      state_.set_namespace(name, model_.namespaces[name] = random_.namespace_labels());
    } else if (kind < 5) {
      set_service();
    } else if (kind < 8 || model_.pods.empty()) {
      add_foreign_pod();
    } else {
      change_pod(kind < 10 || model_.pods.size() > 40);
    }
  }

  void set_node() {
    const std::string name = random_.node_name();
    state_.set_node(model_.nodes[name] = random_.node(name));
  }

  void set_service() {
    const api::Service service{.meta = {.name = "s", .namespace_name = random_.namespace_name()},
                               .selector = random_.pod_labels()};
    const bool exists = random_.chance(80);
    store(state_, model_.services[service.meta.key()] = service, exists);
    if (!exists) {
      model_.services.erase(service.meta.key());
    }
  }

  /// One that is bound or nominated, perhaps to a node that is not there.
  void add_foreign_pod() {
    api::Pod pod = random_.pod("pod-" + std::to_string(made_++));
    (random_.chance(85) ? pod.node_name : pod.status.nominated_node) = random_.node_name();
    pod.status.started = static_cast<api::Time>(random_.below(1000));
    state_.add_pod(model_.pods[pod.meta.key()] = pod, made_);
  }

  void change_pod(bool remove) {
    const auto entry = std::next(model_.pods.begin(), static_cast<std::ptrdiff_t>(random_.below(model_.pods.size())));
    const PodId id = *state_.find_pod(entry->first);
    api::Pod& pod = entry->second;
    if (remove) {
      state_.remove_pod(id);
      model_.pods.erase(entry);
      return;
    }
    pod.meta.labels = Shared(random_.pod_labels());
    pod.node_name = random_.chance(20) ? random_.node_name() : pod.node_name;
    pod.meta.terminating = !pod.node_name.empty() && random_.chance(40);
    state_.update_pod(id, pod);
  }

  [[nodiscard]] std::map<std::string, std::size_t> ids() const {
    std::map<std::string, std::size_t> found;
    for (const PodId pod : state_.all_pods()) {
      found[state_.pod(pod).object.meta.key()] = index(pod);
    }
    for (const NodeId node : state_.nodes().present()) {
      found[state_.nodes().name(node)] = index(node);
    }
    return found;
  }

  void transact(std::size_t depth) {
    const Model before = model_;
    const auto ids_before = ids();
    const bool commits = random_.chance(30);
    {
      Transaction transaction(state_.journal());
      run(random_.below(12), depth + 1);
      if (commits) {
        transaction.commit();
      }
    }
    if (!commits) {
      model_ = before;
      ++rollbacks;
      EXPECT_EQ(ids(), ids_before);
    }
  }

  Verdicts verdicts_of(const Explanation& explanation) const {
    Verdicts verdicts;
    for (const NodeVerdict& verdict : explanation.nodes) {
      const std::string& name = state_.nodes().name(verdict.node);
      for (const Refusal& refusal : verdict.refusals) {
        verdicts.refusing_plugins[name].emplace(refusal.plugin);
      }
      if (verdict.refusals.empty()) {
        auto& scores = verdicts.scores[name];
        for (const PluginScore& score : verdict.scores) {
          scores[std::string(score.plugin)] = score.score;
        }
        std::erase_if(scores, [](const auto& entry) { return entry.second == 0; });
      }
    }
    return verdicts;
  }

  void schedule() {
    api::Pod pod = random_.pod("pod-" + std::to_string(made_++));
    const PodId id = state_.add_pod(pod, made_);
    const Explanation explanation = scheduler_.explain(id);
    const Verdicts got = verdicts_of(explanation);
    const Verdicts expected = judge(model_, pod);
    ASSERT_EQ(got.refusing_plugins, expected.refusing_plugins);
    ASSERT_EQ(got.scores, expected.scores);
    if (explanation.decision.remedy.preemption) {
      check_preemption(pod, *explanation.decision.remedy.preemption);
    }
    if (!explanation.decision.node) {
      state_.remove_pod(id);
      return;
    }
    const auto chosen = std::ranges::find(explanation.nodes, *explanation.decision.node, &NodeVerdict::node);
    EXPECT_EQ(chosen->total, std::ranges::max(explanation.nodes, {}, &NodeVerdict::total).total);
    EXPECT_EQ(scheduler_.schedule(id).node, chosen->node);
    pod.node_name = state_.nodes().name(chosen->node);
    model_.pods[pod.meta.key()] = pod;
    ++placements;
  }

  /// The pod must fit without the victims, and not with any one of them back. Where kube-scheduler's own arithmetic
  /// is loose, with terminating pods under spread and with ports that two pods share, there is nothing to hold it to.
  void check_preemption(const api::Pod& pod, const Preemption& preemption) {
    const api::Node& node = model_.nodes.at(state_.nodes().name(preemption.node));
    const auto is_terminating = [&](const Resident& resident) {
      return state_.pod(resident.pod).object.meta.terminating;
    };
    if (!pod.spec->containers->list.front().ports.empty() ||
        std::ranges::any_of(state_.residents(preemption.node), is_terminating) ||
        state_.nominees().any_on(preemption.node)) {
      return;
    }
    Model after = model_;
    for (const PodId victim : preemption.victims) {
      EXPECT_LT(state_.pod(victim).object.priority(), pod.priority());
      after.pods.erase(state_.pod(victim).object.meta.key());
    }
    EXPECT_EQ(refusals_on(after, pod, node), std::set<std::string>());
    for (const PodId victim : preemption.victims) {
      Model spared = after;
      const std::string key = state_.pod(victim).object.meta.key();
      spared.pods[key] = model_.pods.at(key);
      EXPECT_NE(refusals_on(spared, pod, node), std::set<std::string>()) << key << " need not go";
    }
    ++preemptions;
  }

  RandomObjects random_;
  Model model_;
  ClusterState state_;
  Scheduler scheduler_;
  std::size_t made_ = 0;
};

TEST(History, SmallCrowdedClustersAgreeWithTheReference) {
  std::size_t placements = 0;
  std::size_t preemptions = 0;
  std::size_t rollbacks = 0;
  for (std::uint64_t seed = 1; seed <= 24; ++seed) {
    SCOPED_TRACE(seed);
    History history(seed, 2 + (seed % 8));
    history.run(200);
    placements += history.placements;
    preemptions += history.preemptions;
    rollbacks += history.rollbacks;
  }
  EXPECT_GT(placements, 500U);
  EXPECT_GT(preemptions, 20U);
  EXPECT_GT(rollbacks, 100U);
}

TEST(History, ALongOneOutlivesSweepsAndTheChangeLog) {
  History history(99, 6);
  history.run(4000);
  EXPECT_GT(history.placements, 200U);
}

TEST(History, AClusterThatGrowsPastOneWordOfNodes) {
  History history(7, 95);
  history.run(140);
  EXPECT_GT(history.placements, 20U);
}

}  // namespace
}  // namespace berth::test
