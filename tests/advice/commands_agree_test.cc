// The same event gives the same placements through plan, survive, simulate and the state machine of serve.

#include <gtest/gtest.h>

#include <random>

#include "advice/simulation/simulate.h"
#include "advice/survive/survive.h"
#include "serve/script.h"
#include "sim/assembler.h"

namespace berth::test {
namespace {

/// By pod. One that is Pending has no node.
using Placements = std::map<std::string, std::string>;

Placements placements_in(const ClusterState& state) {
  Placements all;
  for (const PodId id : state.all_pods()) {
    const PodRecord& pod = state.pod(id);
    all[pod.object.meta.key()] = pod.node ? state.nodes().name(*pod.node) : "";
  }
  return all;
}

/// The dump of a nearly full cluster. Its Deployments differ in priority or, with tenants, in namespace.
class Dump {
 public:
  explicit Dump(std::uint64_t seed) : seed_(seed), random_(seed), free_(3 + (random_() % 5), 8) {
    for (std::size_t node = 0; node < free_.size(); ++node) {
      text_ += node_yaml(fmt::format("n{}", node), "cpu: 8, memory: 64Gi, pods: 110",
                         fmt::format("topology.kubernetes.io/zone: z{}", node % 3));
    }
    for (int app = 0; app < 4; ++app) {
      add_deployment(app);
    }
  }

  [[nodiscard]] bool has_tenants() const { return seed_ % 3 == 0; }
  [[nodiscard]] std::string namespace_of(int app) const {
    return has_tenants() ? fmt::format("team-{}", app % 2) : "default";
  }
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::int64_t replicas_of_first() const { return replicas_.front(); }
  [[nodiscard]] std::string configuration() const {
    return has_tenants() ? "profiles: [{plugins: {multiPoint: {enabled: [{name: DynamicWeight}]}}}]" : "";
  }

 private:
  void add_deployment(int app) {
    const int cpu = 1 + static_cast<int>(random_() % 3);
    const int priority = has_tenants() ? 0 : static_cast<int>(random_() % 3);
    const bool keeps_apart = random_() % 4 == 0;
    const std::string apart = fmt::format(
        "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: "
        "kubernetes.io/hostname, labelSelector: {{matchLabels: {{app: a{}}}}}}}]}}}},",
        app);
    const std::string spec = fmt::format(
        "{} priorityClassName: p{}, containers: [{{name: c, image: i, resources: {{requests: {{cpu: {}}}}}}}]",
        keeps_apart ? apart : "", priority, cpu);
    const auto meta = [&](const std::string& name) {
      return fmt::format("name: {0}, namespace: {1}, uid: {0}", name, namespace_of(app));
    };
    const auto owner = [](std::string_view kind, const std::string& name) {
      return fmt::format("ownerReferences: [{{apiVersion: apps/v1, kind: {0}, name: {1}, uid: {1}, controller: true}}]",
                         kind, name);
    };
    const std::string name = fmt::format("a{}", app);
    const std::string labels = fmt::format("app: {}, pod-template-hash: h", name);
    std::int64_t replicas = 0;
    for (std::size_t node = 0; node < free_.size(); ++node) {
      for (std::size_t left = keeps_apart ? 1 : 1 + (random_() % 2);
           left > 0 && free_[node] >= cpu && (replicas == 0 || random_() % 4 > 0); --left) {
        free_[node] -= cpu;
        text_ += fmt::format(
            "---\n{{apiVersion: v1, kind: Pod, metadata: {{{}, labels: {{{}}}, {}}}, spec: {{{}, priority: {}, "
            "nodeName: n{}, tolerations: [{{operator: Exists, effect: NoExecute, tolerationSeconds: 300}}]}}, status: "
            "{{startTime: '2026-01-01T00:{:02}:00Z'}}}}\n",
            meta(fmt::format("{}-h-{}", name, replicas++)), labels, owner("ReplicaSet", name + "-h"), spec, priority,
            node, started_++);
      }
    }
    const auto workload = [&](std::string_view kind, const std::string& metadata, const std::string& selected) {
      return fmt::format(
          "---\n{{apiVersion: apps/v1, kind: {0}, metadata: {{{1}}}, spec: {{replicas: {2}, selector: {{matchLabels: "
          "{{{3}}}}}, template: {{metadata: {{labels: {{{3}}}}}, spec: {{{4}}}}}}}}}\n",
          kind, metadata, replicas, selected, spec);
    };
    text_ +=
        workload("Deployment", meta(name), "app: " + name) +
        workload("ReplicaSet", meta(name + "-h") + ", " + owner("Deployment", name), labels) +
        fmt::format(
            "---\n{{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {{name: p{0}}}, value: {0}}}\n",
            priority);
    if (has_tenants() && app < 2) {
      text_ += fmt::format(
          "---\n{{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: ElasticQuota, metadata: {{{}}}, spec: {{max: {{cpu: "
          "100}}}}}}\n",
          meta(fmt::format("quota-{}", app)));
    }
    replicas_.push_back(replicas);
  }

  std::uint64_t seed_;
  std::mt19937_64 random_;
  std::vector<int> free_;
  std::vector<std::int64_t> replicas_;
  int started_ = 0;
  std::string text_;
};

struct Planned {
  Placements placements;
  std::size_t victims = 0;
  std::size_t pending = 0;
};

Planned plan_of(const Dump& dump, WhatIf what_if) {
  api::Pool pool;
  SimulatedCluster cluster(pool, must(configuration_of(dump.configuration())), 0);
  Scenario scenario(std::move(what_if), cluster);
  api::Input input = must(read_manifests(dump.text(), pool));
  must(scenario.amend(input, dump.namespace_of(0)));
  must(assemble(cluster, input, {.before_controllers = [&] { return scenario.begin(); }}));
  const Plan plan = make_plan(cluster, &scenario);
  return {
      .placements = placements_in(cluster.state()), .victims = plan.victims().size(), .pending = plan.pending.size()};
}

/// Plays the API server and the ReplicaSets for a LiveScheduler. Every write takes effect at once, but a
/// victim keeps its room until no pod is active.
class Served {
 public:
  explicit Served(const Dump& dump)
      : scheduler_(must(configuration_of(dump.configuration())), 0, std::chrono::days(1), as_leader) {
    spdlog::set_level(spdlog::level::off);
    for (api::Manifest& manifest : must(read_manifests(dump.text(), pool_)).manifests) {
      if (const auto* pod = std::get_if<api::Pod>(&manifest.object)) {
        ages_.try_emplace(pod->meta.key(), std::ssize(ages_));
      }
      scheduler_.take(StoredObject{.object = std::move(manifest.object)}, now_);
    }
  }

  void lose(const std::string& node) {
    std::vector<api::Pod> lost;
    for (const auto& [key, node_name] : placements_in(state())) {
      if (node_name == node) {
        lost.push_back(remove(key));
      }
    }
    scheduler_.take(StoredObject{.object = api::Node{.meta = {.name = node}}, .exists = false}, now_);
    std::ranges::for_each(lost, [this](const api::Pod& pod) { create(pod, pod.meta.name); });
  }

  void add_replicas(const std::string& model, std::int64_t count) {
    const api::Pod pod = state().pod(state().find_pod(model).value()).object;
    for (std::int64_t number = 0; number < count; ++number) {
      create(pod, fmt::format("a0-{}", number));
    }
  }

  Placements run() {
    // Back-offs end together once no pod is active, as they do where no time passes.
    for (pass_time(); scheduler_.queue().active() > 0 || !terminating_.empty(); pass_time()) {
      if (scheduler_.queue().active() == 0) {
        std::ranges::for_each(std::exchange(terminating_, {}), [this](const std::string& key) { remove(key); });
        continue;
      }
      while (scheduler_.queue().active() > 0) {
        scheduler_.schedule_next(now_);
        std::ranges::for_each(scheduler_.take_commands(), [this](const Command& next) { carry_out(next); });
      }
    }
    return placements_in(state());
  }

 private:
  [[nodiscard]] const ClusterState& state() const { return scheduler_.cluster(); }
  void pass_time() { scheduler_.advance(now_ += std::chrono::seconds(10)); }

  api::Pod remove(const std::string& key) {
    api::Pod pod = state().pod(state().find_pod(key).value()).object;
    scheduler_.take(StoredObject{.object = pod, .exists = false}, now_);
    return pod;
  }

  // A simulation's replacement keeps the place in the queue that its pod had in the input.
  void create(const api::Pod& model, const std::string& name) {
    api::Pod pod = fresh_copy(model, name);
    pod.meta.uid = std::to_string(++uids_);
    pod.meta.created = ages_.try_emplace(pod.meta.key(), std::ssize(ages_)).first->second;
    scheduler_.take(StoredObject{.object = std::move(pod)}, now_);
  }

  void carry_out(const Command& next) {
    if (const auto* bind = std::get_if<command::Bind>(&next)) {
      api::Pod pod = state().pod(state().find_pod(bind->pod.key()).value()).object;
      pod.node_name = bind->node;
      scheduler_.take(StoredObject{.object = std::move(pod)}, now_);
    } else if (const auto* eviction = std::get_if<command::Evict>(&next);
               eviction != nullptr && !terminating_.contains(eviction->pod.key())) {
      api::Pod stand_in = stand_in_for(state(), state().find_pod(eviction->pod.key()).value());
      stand_in.meta.uid = std::to_string(++uids_);
      stand_in.meta.terminating = stand_in.status.preempted = true;
      terminating_.insert(stand_in.meta.key());
      scheduler_.take(StoredObject{.object = std::move(stand_in)}, now_);
      create(remove(eviction->pod.key()), eviction->pod.name);
    }
  }

  api::Pool pool_;
  LiveScheduler scheduler_;
  Instant now_ = Instant() + std::chrono::hours(1);
  std::map<std::string, api::Time> ages_;
  std::set<std::string> terminating_;
  int uids_ = 0;
};

constexpr std::uint64_t seeds = 60;

TEST(Commands, AgreeOnTheLossOfANode) {
  Planned sums;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    SCOPED_TRACE(seed);
    const Dump dump(seed);
    const Planned planned = plan_of(dump, {.removed = {"n1"}});
    sums = {.victims = sums.victims + planned.victims, .pending = sums.pending + planned.pending};

    World world(dump.text(), dump.configuration());
    const Placements before = placements_in(world.state);
    Placements survived;
    must(try_outages(world.cluster, "", {.progress = [&](std::size_t done, std::size_t /*total*/) {
                       survived = done == 2 ? placements_in(world.state) : survived;
                     }}));
    EXPECT_EQ(survived, planned.placements);
    EXPECT_EQ(placements_in(world.state), before);

    Served served(dump);
    served.lose("n1");
    EXPECT_EQ(served.run(), planned.placements);
  }
  EXPECT_GT(sums.victims, 10U);
  EXPECT_GT(sums.pending, 10U);
}

TEST(Commands, AgreeOnScalingUp) {
  constexpr std::int64_t added = 6;
  Planned sums;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    SCOPED_TRACE(seed);
    const Dump dump(seed);
    const auto replicas = static_cast<std::int32_t>(dump.replicas_of_first() + added);
    const Planned planned = plan_of(dump, {.scaled = {fmt::format("deploy/a0={}", replicas)}});
    sums = {.victims = sums.victims + planned.victims, .pending = sums.pending + planned.pending};

    World world(dump.text(), dump.configuration());
    const api::Document file =
        must(read_yaml_document("{apiVersion: berth.dev/v1alpha1, kind: Load, duration: 1m, workloads: [{target: "
                                "deploy/a0, capacity: 1000, perUnit: {cpu: 1m}, load: [{at: 0s, value: 1}]}]}"));
    const api::Autoscaler scaler{.meta = {.namespace_name = dump.namespace_of(0)},
                                 .target_kind = "Deployment",
                                 .target_name = "a0",
                                 .min_replicas = replicas,
                                 .max_replicas = replicas};
    must(simulation::simulate(world.cluster, must(simulation::read_load(file, "load.yaml", dump.namespace_of(0))),
                              std::array{scaler}));
    EXPECT_EQ(placements_in(world.state), planned.placements);

    Served served(dump);
    served.add_replicas(dump.namespace_of(0) + "/a0-h-0", added);
    EXPECT_EQ(served.run(), planned.placements);
  }
  EXPECT_GT(sums.victims, 10U);
  EXPECT_GT(sums.pending, 10U);
}

}  // namespace
}  // namespace berth::test
