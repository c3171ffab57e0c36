// The plugin of docs/plugins.md.

#include <gtest/gtest.h>

#include "support/manifests.h"

namespace berth::plugins {

std::unique_ptr<Plugin> make_retiring(const api::Field& args);

namespace {

TEST(ExamplePlugin, KeepsAllButJobsOffARetiringNode) {
  const api::Document arguments = test::must(test::read_yaml_document("label: ends"));
  api::Reading reading{.document = arguments};
  std::vector<Profile> profiles = default_configuration().profiles;
  Plugin* plugin = profiles[0].owned.emplace_back(make_retiring(reading.object())).get();
  profiles[0].filter.push_back({.name = "Retiring", .plugin = dynamic_cast<Filter*>(plugin)});
  test::World world(test::node_yaml("old", "cpu: 4, pods: 9", "ends: friday") + test::pod_yaml("web") +
                        "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: report}, spec: {template: "
                        "{spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}",
                    std::move(profiles));
  EXPECT_EQ(world.outcome("web"), "0/1 nodes are available: 1 node(s) were retiring.");
  EXPECT_EQ(world.scheduler.refusals(world.pod("web"), NodeId{}).at(0).detail, "ends=friday");
  EXPECT_EQ(world.plan(), "report-0 old\nweb Pending\n");
}

}  // namespace
}  // namespace berth::plugins
