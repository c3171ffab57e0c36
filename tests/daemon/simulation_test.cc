// A LiveScheduler against a simulated API server that delays, loses and refuses, under seeded faults; then a calm
// phase, in which everything must settle.

#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include <deque>
#include <memory>

#include "base/overloaded.h"
#include "daemon/live_scheduler.h"
#include "support/random_objects.h"
#include "support/reference.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;
using Outcome = news::BindEnded::Outcome;

class Simulation {
 public:
  explicit Simulation(std::uint64_t seed) : random_(seed, 6) {
    spdlog::set_level(spdlog::level::off);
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
    EXPECT_EQ(scheduler_->cluster().pod_count(), server_.pods.size());
    for (const auto& [key, pod] : server_.pods) {
      const PodRecord& seen = scheduler_->cluster().pod(scheduler_->cluster().find_pod(key).value());
      EXPECT_EQ(seen.node ? scheduler_->cluster().nodes().name(*seen.node) : "", pod.node_name) << key;
      if (pod.node_name.empty()) {
        EXPECT_TRUE(judge(server_, pod).scores.empty()) << key << " fits, and is not bound";
        EXPECT_NE(pod.status.verdict, 0U) << key << " has no condition";
      }
    }
  }

  std::size_t bindings = 0;
  std::size_t evictions = 0;
  std::size_t takeovers = 0;

 private:
  void publish(api::Pod& pod, bool exists = true) {
    pod.version = std::to_string(++revision_);
    pod_watch_.push_back({.object = pod, .exists = exists});
  }

  /// A name always stands for the same node, which may go and come back.
  void add_node() {
    const std::string name = random_.node_name();
    const api::Node& node = all_nodes_.nodes.try_emplace(name, random_.node(name)).first->second;
    node_watch_.push_back({.object = server_.nodes[name] = node});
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
    pod.meta.uid = std::to_string(++revision_);
    publish(server_.pods[pod.meta.key()] = pod);
  }

  void delete_pod(const std::string& key) {
    publish(server_.pods.at(key), false);
    server_.pods.erase(key);
  }

  void disturb() {
    const std::size_t kind = random_.below(100);
    const std::string name = "pod-" + std::to_string(random_.below(40));
    api::Pod* pod = find_in(server_.pods, "default/" + name);
    if (kind < 50 && pod == nullptr) {
      add_pod(name);
    } else if (kind < 25 && pod != nullptr) {
      delete_pod(pod->meta.key());
      if (kind < 10) {
        add_pod(name);
      }
    } else if (kind < 50) {
      publish(*pod);  // Someone else has touched it.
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
    if (server_.nodes.contains(name) && server_.nodes.size() > 1) {
      node_watch_.push_back({.object = server_.nodes.extract(name).mapped(), .exists = false});
    }
  }

  /// The leader dies with its writes unsent, and another starts from a consistent list.
  void take_over() {
    ++takeovers;
    pod_watch_.clear();
    node_watch_.clear();
    writes_.clear();
    replies_.clear();
    scheduler_ = std::make_unique<LiveScheduler>(default_configuration(), takeovers, 1h);
    for (const auto& [key, pod] : server_.pods) {
      scheduler_->take(StoredObject{.object = pod}, now_);
    }
    for (const auto& [name, node] : server_.nodes) {
      scheduler_->take(StoredObject{.object = node}, now_);
    }
  }

  api::Pod* stored(const PodReference& reference) {
    api::Pod* pod = find_in(server_.pods, reference.key());
    return pod != nullptr && pod->meta.uid == reference.uid ? pod : nullptr;
  }

  Outcome bind(const command::Bind& binding, bool fails) {
    api::Pod* pod = stored(binding.pod);
    if (pod == nullptr || !pod->node_name.empty()) {
      return Outcome::overtaken;
    }
    if (pod->version != binding.version || fails) {
      return fails ? Outcome::refused : Outcome::stale;
    }
    // Pods on a node that is away still hold its resources. Anti-affinity is owed only among nodes that were seen.
    Model bound{.nodes = {{binding.node, all_nodes_.nodes.at(binding.node)}}, .pods = server_.pods};
    std::erase_if(bound.pods, [](const auto& entry) { return entry.second.node_name.empty(); });
    EXPECT_EQ(refusals_on(bound, *pod, bound.nodes.at(binding.node)), std::set<std::string>()) << binding.pod.key();
    pod->node_name = binding.node;
    pod->status = {};
    publish(*pod);
    ++bindings;
    return Outcome::bound;
  }

  void set_status(const command::SetStatus& status, bool fails) {
    api::Pod* pod = stored(status.pod);
    if (fails) {
      replies_.emplace_back(news::StatusFailed{status.pod});
    } else if (pod != nullptr && pod->node_name.empty()) {
      const auto& [condition, nominated] = status.change;
      pod->status.verdict =
          condition ? api::verdict_digest(condition->reason, condition->message) : pod->status.verdict;
      pod->status.nominated_node = nominated.value_or(pod->status.nominated_node);
      publish(*pod);
    }
  }

  void apply(const Command& write, bool fails) {
    std::visit(Overloaded{
                   [&](const command::Bind& binding) {
                     replies_.emplace_back(
                         news::BindEnded{.bind = binding, .outcome = bind(binding, fails), .reason = "fault"});
                   },
                   [&](const command::Evict& eviction) {
                     if (fails) {
                       replies_.emplace_back(news::EvictionFailed{eviction.pod});
                     } else if (stored(eviction.pod) != nullptr) {
                       delete_pod(eviction.pod.key());
                       ++evictions;
                     }
                   },
                   [&](const command::SetStatus& status) { set_status(status, fails); },
                   [](const auto&) {},
               },
               write);
  }

  /// In a storm each channel moves at its own pace, so that replies, the two watches and writes overtake each other.
  void turn(bool is_stormy) {
    const auto drain = [&](auto& channel, auto deliver) {
      for (; !channel.empty() && (!is_stormy || random_.chance(65)); channel.pop_front()) {
        deliver(channel.front());
      }
    };
    const auto tell = [&](auto& item) {
      if constexpr (!std::is_same_v<decltype(item), news::Synchronised&>) {
        scheduler_->take(item, now_);
      }
    };
    drain(pod_watch_, tell);
    drain(node_watch_, tell);
    drain(replies_, [&](News& reply) { std::visit(tell, reply); });
    scheduler_->advance(now_ += 300ms);
    while (scheduler_->schedule_next(now_)) {
    }
    std::ranges::move(scheduler_->take_commands(), std::back_inserter(writes_));
    drain(writes_, [&](const Command& write) { apply(write, is_stormy && random_.chance(15)); });
  }

  RandomObjects random_;
  Model server_;
  Model all_nodes_;
  std::uint64_t revision_ = 0;
  std::deque<StoredObject> pod_watch_;
  std::deque<StoredObject> node_watch_;
  std::deque<Command> writes_;
  std::deque<News> replies_;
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
    bindings += simulation.bindings;
    evictions += simulation.evictions;
    takeovers += simulation.takeovers;
  }
  EXPECT_GT(bindings, 1000U);
  EXPECT_GT(evictions, 50U);
  EXPECT_GT(takeovers, 100U);
}

}  // namespace
}  // namespace berth::test
