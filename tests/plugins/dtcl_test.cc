// The language on seeded input. tests/cli/test_expressions.py has it as users write it.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "fuzz/targets.h"
#include "plugins/dtcl/evaluator.h"
#include "support/manifests.h"

namespace berth::test {
namespace {

class Writer {
 public:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  std::string pick(std::initializer_list<const char*> choices) { return std::data(choices)[below(choices.size())]; }

  std::string number(int depth) {
    if (depth == 0 || below(2) == 0) {
      return pick({"0", "1", "0.25", "0.5", "free.cpu", "allocatable['cpu']", "free['a.io/gpu']", "(labels.size * 1)",
                   "cpu.utilization", "memory.utilization", "cpu.pressure", "pods(rack, 'app=a')", "pods(node, 'app')",
                   "pods(cluster, 'app=b')"});
    }
    const std::string left = number(depth - 1);
    const std::string right = number(depth - 1);
    return below(4) == 0 ? fmt::format("({} ? {} : {})", truth(depth - 1), left, right)
                         : fmt::format("({} {} {})", left, pick({"+", "-", "*", "/"}), right);
  }

  std::string truth(int depth) {
    if (depth == 0 || below(4) == 0) {
      return pick({"true", "zone == 'z0'", "rack != 'r1'", "size in [1, 3]", "zone in ['z1', 'z9']", "has(size)",
                   "has(cpu.pressure)", "rack.endsWith('0')", "'z0' < zone", "pods(zone, 'app=a') > 1"});
    }
    const bool compares = below(2) == 0;
    const std::string left = compares ? number(depth - 1) : truth(depth - 1);
    const std::string right = compares ? number(depth - 1) : truth(depth - 1);
    const std::string sign = compares ? pick({"<", "<=", "==", "!=", ">=", ">"}) : pick({"&&", "||"});
    return fmt::format("{}({} {} {})", pick({"", "!"}), left, sign, right);
  }

  std::string cluster() {
    std::string text = pod_yaml("subject");
    for (int i = 0; i < 70; ++i) {
      const std::string name = fmt::format("n{}", i);
      std::string labels = pick({"", "zone: z0, ", "topology.kubernetes.io/zone: z1, "});
      labels += pick({"", "rack: r0, ", "rack: r1, "});
      text +=
          node_yaml(name, "cpu: 4, memory: 8Gi, pods: 110", labels + pick({"", "size: '1'", "size: '3'", "size: big"}));
      text += below(2) == 0 ? ""
                            : fmt::format(
                                  "---\n{{apiVersion: berth.dev/v1alpha1, kind: NodeLoad, metadata: {{name: {}}}, "
                                  "timestamp: '2026-01-31T09:00:00Z', "
                                  "cpu: {{utilization: 0.5, pressure: 0.{}}}}}\n",
                                  name, i % 10);
      text += pod_yaml("on-" + name, "cpu: 1, memory: 1Gi", "nodeName: " + name, pick({"", "", "app: a", "app: b"}));
    }
    return text;
  }

 private:
  std::mt19937_64 random_{1};
};

// The two evaluators are each other's reference, and taking a pod off its node is the reference for imagining it gone.
TEST(Dtcl, ColumnsAgreeWithSingleNodesAndWithRealEvictions) {
  Writer writer;
  World world(writer.cluster());
  dtcl::NodeInputs surroundings(
      {std::string(api::region_label), std::string(api::zone_label), std::string(api::rack_label)});
  Forecast forecast(world.state.extend<LoadStore>(), {});
  dtcl::Evaluator evaluator(surroundings, forecast);
  const PodRecord& pod = world.state.pod(world.pod("subject"));
  const CycleState cycle{
      .cluster = world.state, .id = world.pod("subject"), .pod = pod, .shape = *pod.shape, .seed = 0};
  std::size_t mixed = 0;
  for (int round = 0; round < 400; ++round) {
    const std::string source = writer.truth(3);
    dtcl::Instance instance{.program = must(dtcl::compile(source, dtcl::Purpose::prefer))};
    const dtcl::Clause& clause = instance.program.clauses.front();
    evaluator.run(cycle, instance);
    for (const NodeId node : world.state.nodes().present()) {
      evaluator.focus(node);
      ASSERT_EQ(evaluator.holds(clause), evaluator.truth(clause.last).contains(node))
          << source << " " << evaluator.describe(clause, node);
    }
    const std::size_t passing = (evaluator.truth(clause.last) & world.state.nodes().present()).count();
    mixed += passing > 0 && passing < world.state.nodes().size() ? 1U : 0U;

    const auto node = static_cast<NodeId>(writer.below(world.state.nodes().size()));
    const PodInfo victim = world.state.pod_infos(node).front();
    evaluator.focus(node);
    evaluator.adjust({.id = victim.pod, .pod = *victim.shape, .sign = -1});
    const bool imagined = evaluator.holds(clause);
    const Transaction undone(world.state.journal());
    world.state.unplace(victim.pod);
    evaluator.run(cycle, instance);
    ASSERT_EQ(imagined, evaluator.truth(clause.last).contains(node)) << source;
  }
  EXPECT_GT(mixed, 200U);
}

TEST(Dtcl, MangledSourceCompilesOrNamesItsColumn) {
  Writer writer;
  std::size_t compiled = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string source = writer.truth(2);
    const std::size_t at = writer.below(source.size());
    const std::size_t length = writer.below(4);
    source.replace(
        at, length,
        writer.pick({"", "(", ")", "'", "\\", "[", "]", ".", ",", "-", "?", " in ", "\xc3", "\n", "1e999", "//", "x"}));
    fuzz::expression(source);
    const Result<dtcl::Program> program = dtcl::compile(source, dtcl::Purpose::require);
    compiled += program ? 1U : 0U;
    ASSERT_TRUE(program || program.error().message.contains("column ")) << source;
  }
  EXPECT_GT(compiled, 100U);
  EXPECT_LT(compiled, 2900U);
}

}  // namespace
}  // namespace berth::test
