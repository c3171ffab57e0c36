#include <gtest/gtest.h>

#include <random>

#include "state/domain_levels.h"
#include "support/manifests.h"

namespace berth::test {
namespace {

constexpr int search_nodes = 330;

std::string nodes_of_all_sorts() {
  std::string text;
  for (int node = 0; node < search_nodes; ++node) {
    text += node_yaml(
        fmt::format("n{}", node), fmt::format("cpu: {}, memory: {}Gi, pods: 110", 4 << (node % 3), 16 + (node % 7)),
        fmt::format("rack: r{}, disk: d{}{}", node % 41, node % 2,
                    node % 11 == 0 ? "" : fmt::format(", topology.kubernetes.io/zone: z{}", node % 4)),
        node % 5 == 0 ? fmt::format("taints: [{{key: a, effect: {}NoSchedule}}]", node % 2 == 0 ? "Prefer" : "") : "");
  }
  return text;
}

/// Those of one number are an app, with enough pods that its counts are followed.
std::string replica_yaml(std::size_t number, std::size_t app) {
  const std::string own = fmt::format("labelSelector: {{matchLabels: {{app: a{}}}}}", app);
  const auto spread = [&](std::string_view key, std::string_view when) {
    return fmt::format("{{topologyKey: {}, maxSkew: 2, whenUnsatisfiable: {}, {}}}", key, when, own);
  };
  const auto prefer = [&](std::string_view kind, std::string_view key) {
    return fmt::format(
        "{}: {{preferredDuringSchedulingIgnoredDuringExecution: [{{weight: 9, podAffinityTerm: {{topologyKey: {}, "
        "{}}}}}]}}",
        kind, key, own);
  };
  const std::array<std::string, 4> specs{
      "",
      fmt::format("topologySpreadConstraints: [{}, {}], affinity: {{{}}}", spread(api::zone_label, "DoNotSchedule"),
                  spread("rack", "ScheduleAnyway"), prefer("podAntiAffinity", api::hostname_label)),
      fmt::format("affinity: {{{}, {}}}", prefer("podAffinity", "rack"),
                  prefer("podAntiAffinity", api::hostname_label)),
      "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 5, preference: "
      "{matchExpressions: [{key: disk, operator: In, values: [d1]}]}}]}}"};
  const std::size_t millicores = app == 3 ? 50 + number : 100 * (app + 1);
  return pod_yaml(fmt::format("p{}", number), fmt::format("cpu: {}m, memory: 300Mi", millicores), specs.at(app),
                  fmt::format("app: a{}", app));
}

TEST(NodeSearch, ChoosesANodeThatAddingUpAllScoresWould) {
  constexpr std::size_t pods = 900;
  std::minstd_rand random(1);
  std::string text =
      nodes_of_all_sorts() + "---\n{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {selector: {app: a0}}}\n";
  for (std::size_t number = 0, app = 0; number < pods; ++number) {
    app = random() % 6 == 0 ? random() % 4 : app;
    text += replica_yaml(number, app);
  }
  World world(text);
  SchedulingCycle& steps = world.scheduler.cycle();
  std::vector<PodId> placed;
  std::size_t with_classes = 0;
  for (std::size_t number = 0; number < pods; ++number) {
    const PodId pod = world.pod(fmt::format("p{}", number));
    const CycleState cycle = steps.begin(pod);
    Decision decision;
    const Profile& profile = *steps.judge(cycle, decision);
    const NodeId node = decision.node.value();
    ASSERT_TRUE(steps.find_best(cycle, profile).contains(node)) << number;
    const std::vector<Scored>& scored = steps.score(cycle, profile);
    with_classes +=
        std::ranges::any_of(scored, [](const Scored& one) { return !one.scores.classes.empty(); }) ? 1U : 0U;
    if (NodeSearch::can_bound(scored)) {
      ASSERT_EQ(NodeSearch().find(cycle, scored, steps.results().feasible()), node)
          << "what it remembers must not count";
    }
    world.state.place(placed.emplace_back(pod), node);
    if (random() % 8 == 0) {
      world.state.unplace(placed[random() % placed.size()]);
    }
  }
  EXPECT_GT(with_classes, pods / 4);
}

TEST(DomainLevels, ThatFollowPodsAreThoseOfAFreshCount) {
  World world(nodes_of_all_sorts());
  const NodeTable& nodes = world.state.nodes();
  const NodeSet some = nodes.topology(api::zone_label).labelled();
  const auto levels_of = [](const DomainLevels& counts) {
    std::vector<std::tuple<std::int64_t, std::size_t, NodeSet>> all;
    std::ranges::for_each(counts.levels(),
                          [&](const auto& one) { all.emplace_back(one.pods, one.domains, one.nodes); });
    return all;
  };
  std::minstd_rand random(1);
  NodeCounts pods;
  for (int step = 0; step < 1500; ++step) {
    const auto node = static_cast<NodeId>(random() % search_nodes);
    const bool leaves = pods.on(node).live > 0 && random() % 3 == 0;
    pods.add({.node = node, .live = leaves ? -1 : 1, .terminating = !leaves && step % 9 == 0 ? 1 : 0});
    if (step % 200 == 0) {
      api::Node moved = nodes[node];
      revise(moved.meta.labels, [](api::Labels& labels) { labels["rack"] = "r0"; });
      world.state.set_node(moved);
    }
    const std::array<std::string_view, 3> keys{api::hostname_label, api::zone_label, "rack"};
    const DomainLevels::Basis basis{.nodes = &nodes,
                                    .topology = &nodes.topology(keys.at(random() % 3)),
                                    .live_on = step % 50 < 40 ? &some : nullptr,
                                    .by_node = step % 17 == 0};
    DomainCounter followed;
    DomainCounter fresh;
    ASSERT_TRUE(levels_of(followed.follow(basis, &pods)) == levels_of(fresh.count(basis, &pods))) << step;
    ASSERT_EQ(followed->around(node), fresh->around(node));
  }
  EXPECT_FALSE(pods.followers().empty());
}

}  // namespace
}  // namespace berth::test
