// A LiveScheduler against a simulated API server that delays, loses and refuses, under seeded faults; then a calm
// phase, in which everything must settle.

#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include <deque>
#include <memory>

#include "serve/live_scheduler.h"
#include "serve/script.h"
#include "serve/simulated_server.h"
#include "support/random_objects.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

class Simulation {
 public:
  explicit Simulation(std::uint64_t seed) : random_(seed, 6) {
    spdlog::set_level(spdlog::level::off);
    server.watch = [this](const StoredObject& change) {
      (std::holds_alternative<api::Pod>(change.object) ? pod_watch_ : node_watch_).emplace_back(change);
    };
    // Pods on a node that is away still hold its resources. Anti-affinity is owed only among nodes that were seen.
    server.check = [this](const api::Pod& pod, const std::string& node) {
      const Model bound{.nodes = {{node, all_nodes_.nodes.at(node)}}, .pods = server.bound().pods};
      EXPECT_EQ(refusals_on(bound, pod, bound.nodes.at(node)), std::set<std::string>()) << pod.meta.key();
    };
    for (int i = 0; i < 5; ++i) {
      add_node();
    }
    take_over();
  }

  void storm(std::size_t steps) {
    for (std::size_t step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
      disturb();
      turn(true);
    }
  }

  void calm() {
    for (int step = 0; step < 400; ++step) {
      turn(false);
    }
    EXPECT_EQ(scheduler_->open_bindings(), 0U);
    EXPECT_EQ(scheduler_->cluster().pod_count(), server.model.pods.size());
    for (const auto& [key, pod] : server.model.pods) {
      const PodRecord& seen = scheduler_->cluster().pod(scheduler_->cluster().find_pod(key).value());
      EXPECT_EQ(seen.node ? scheduler_->cluster().nodes().name(*seen.node) : "", pod.node_name) << key;
      if (pod.node_name.empty()) {
        EXPECT_TRUE(judge(server.model, pod).scores.empty()) << key << " fits, and is not bound";
        EXPECT_NE(pod.status.verdict, 0U) << key << " has no condition";
      }
    }
  }

  SimulatedServer server;
  std::size_t takeovers = 0;

 private:
  /// A name always stands for the same node, which may go and come back.
  void add_node() {
    const std::string name = random_.node_name();
    server.add(all_nodes_.nodes.try_emplace(name, random_.node(name)).first->second);
  }

  void add_pod(const std::string& name) {
    api::Pod pod = random_.pod(name);
    // Only the rules that no later deletion can break, so that they can be checked when a binding lands.
    api::PodSpec spec = *pod.spec;
    api::PodTerms terms = *spec.pod_terms;
    std::erase_if(terms, [](const api::PodTerm& term) {
      return !term.repels || term.namespace_selector || term.topology_key != "rack";
    });
    spec.pod_terms = Shared(std::move(terms));
    spec.spread = {};
    pod.spec = Shared(std::move(spec));
    pod.meta.namespace_name = "default";
    server.add(std::move(pod));
  }

  void disturb() {
    const std::size_t kind = random_.below(100);
    const std::string name = "pod-" + std::to_string(random_.below(40));
    api::Pod* pod = find_in(server.model.pods, "default/" + name);
    if (kind < 50 && pod == nullptr) {
      add_pod(name);
    } else if (kind < 25 && pod != nullptr) {
      server.remove_pod(pod->meta.key());
      if (kind < 10) {
        add_pod(name);
      }
    } else if (kind < 50) {
      server.touch(*pod);  // Someone else has touched it.
    } else if (kind < 54) {
      add_node();
    } else if (kind < 55) {
      remove_node();
    } else if (kind < 57) {
      take_over();
    }
  }

  void remove_node() {
    const std::string name = random_.node_name();
    if (server.model.nodes.contains(name) && server.model.nodes.size() > 1) {
      server.remove_node(name);
    }
  }

  /// The leader dies with its writes unsent, and another starts from a consistent list.
  void take_over() {
    ++takeovers;
    pod_watch_.clear();
    node_watch_.clear();
    writes_.clear();
    replies_.clear();
    scheduler_ = std::make_unique<LiveScheduler>(Configuration(), takeovers, 1h, as_leader);
    for (StoredObject& listed : server.list()) {
      scheduler_->take(std::move(listed), now_);
    }
  }

  /// In a storm each channel moves at its own pace, so that replies, the two watches and writes overtake each other.
  void turn(bool is_stormy) {
    const auto drain = [&](auto& channel, auto deliver) {
      for (; !channel.empty() && (!is_stormy || random_.chance(65)); channel.pop_front()) {
        deliver(channel.front());
      }
    };
    for (std::deque<Event>* channel : {&pod_watch_, &node_watch_, &replies_}) {
      drain(*channel, [&](const Event& event) { tell(*scheduler_, event, now_); });
    }
    scheduler_->advance(now_ += 300ms);
    while (scheduler_->schedule_next(now_)) {
    }
    std::ranges::move(scheduler_->take_commands(), std::back_inserter(writes_));
    drain(writes_, [&](const Command& write) {
      if (std::optional<Event> reply = server.apply(write, is_stormy && random_.chance(15))) {
        replies_.push_back(std::move(*reply));
      }
    });
  }

  RandomObjects random_;
  Model all_nodes_;
  std::deque<Event> pod_watch_;
  std::deque<Event> node_watch_;
  std::deque<Command> writes_;
  std::deque<Event> replies_;
  std::unique_ptr<LiveScheduler> scheduler_;
  Instant now_;
};

TEST(Simulation, NothingIsLostOrOverfilledUnderFaults) {
  std::size_t bindings = 0;
  std::size_t evictions = 0;
  std::size_t takeovers = 0;
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    SCOPED_TRACE(seed);
    Simulation simulation(seed);
    simulation.storm(300);
    simulation.calm();
    bindings += simulation.server.bindings;
    evictions += simulation.server.evictions;
    takeovers += simulation.takeovers;
  }
  EXPECT_GT(bindings, 1000U);
  EXPECT_GT(evictions, 50U);
  EXPECT_GT(takeovers, 100U);
}

}  // namespace
}  // namespace berth::test
