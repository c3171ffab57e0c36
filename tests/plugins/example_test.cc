// The plugin of docs/plugins.md.

#include <gmock/gmock.h>

#include "serve/script.h"

namespace berth::plugins {

Registration node_maintenance_plugin();

namespace {

constexpr std::string_view with_maintenance =
    "profiles: [{plugins: {multiPoint: {enabled: [{name: NodeMaintenance}]}}}]";
constexpr const char* maintenance =
    "---\n{apiVersion: example.com/v1, kind: Maintenance, metadata: {name: old}, spec: {reason: new disks}}\n";

Registry with_example() {
  Registry extended = registry();
  extended.add(node_maintenance_plugin());
  return extended;
}

TEST(ExamplePlugin, KeepsAllButJobsOffANodeThatIsDueForMaintenance) {
  const Registry extended = with_example();
  test::World world(test::node_yaml("old") + maintenance + test::pod_yaml("web") +
                        "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: report}, spec: {template: "
                        "{spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}",
                    with_maintenance, extended);
  EXPECT_EQ(world.explain("web").nodes.at(0).refusals.at(0).detail, "new disks");
  {
    const Transaction undone(world.state.journal());
    store(world.state, test::must(test::read_manifests(maintenance, world.pool, extended)).manifests.at(0).object,
          false);
    EXPECT_EQ(world.outcome("web"), "old");
  }
  EXPECT_EQ(world.outcome("web"), "0/1 nodes are available: 1 node(s) were due for maintenance.");
  EXPECT_EQ(world.plan(), "report-0 old\nweb Pending\n");
}

TEST(ExamplePlugin, ServeWatchesItsKindOnlyIfItIsEnabledAndWakesItsPods) {
  using namespace std::chrono_literals;
  const Registry extended = with_example();
  const auto watches = [](const test::Script& script) {
    return std::ranges::count(script.scheduler().plugin_kinds(), "Maintenance", &api::Kind::name) > 0;
  };
  EXPECT_FALSE(watches(test::Script("", extended)));
  test::Script script(with_maintenance, extended);
  EXPECT_TRUE(watches(script));
  script.watch(test::node_yaml("old") + maintenance + test::pod_yaml("web"));
  EXPECT_THAT(script.after(0s), testing::IsEmpty());
  EXPECT_THAT(script.after(60s), testing::IsEmpty());
  script.watch(maintenance, false);
  EXPECT_THAT(script.after(0s), testing::ElementsAre("bind web old"));
}

}  // namespace
}  // namespace berth::plugins
