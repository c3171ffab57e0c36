#include <gmock/gmock.h>

#include <set>

#include "support/manifests.h"

namespace berth::test {
namespace {

using testing::ElementsAre;

/// Takes part in every phase after scoring, and notes each call.
class Witness final : public ReservePlugin, public PermitPlugin, public PreBindPlugin {
 public:
  std::optional<std::string> reserve(const CycleState& cycle, NodeId node, ClusterState& cluster) override {
    calls.emplace_back(cycle.pod.node == node ? "reserve, assumed" : "reserve");
    cluster.journal().record([this] { calls.emplace_back("undo"); });
    return std::nullopt;
  }
  std::optional<std::string> permit(const CycleState& /*cycle*/, NodeId /*node*/) override {
    calls.emplace_back("permit");
    return denial;
  }
  std::shared_ptr<PreBindWork> pre_bind(const CycleState& /*cycle*/, NodeId /*node*/) override {
    calls.emplace_back("pre-bind");
    return nullptr;
  }

  std::optional<std::string> denial;
  std::vector<std::string> calls;
};

void enable(Witness& witness, World& world) {
  std::vector<Profile>& profiles = world.scheduler.cycle().profiles();
  profiles[0].reserve.push_back({.name = "Witness", .plugin = &witness});
  profiles[0].permit.push_back({.name = "Witness", .plugin = &witness});
  profiles[0].pre_bind.push_back({.name = "Witness", .plugin = &witness});
}

TEST(Scheduler, RunsThePhasesInOrderAndBindsLast) {
  Witness witness;
  World world(node_yaml("n1") + pod_yaml("web"));
  enable(witness, world);
  const Decision decision = world.scheduler.schedule(world.pod("web")).front();
  EXPECT_THAT(witness.calls, ElementsAre("reserve, assumed", "permit", "pre-bind"));
  ASSERT_EQ(decision.writes.size(), 1U);
  EXPECT_TRUE(std::holds_alternative<BindPod>(decision.writes.back()));
}

TEST(Scheduler, ADenialUndoesTheReservationAndTheAssumption) {
  Witness witness;
  witness.denial = "not today";
  World world(node_yaml("n1") + pod_yaml("web"));
  enable(witness, world);
  const Decision decision = world.scheduler.schedule(world.pod("web")).front();
  EXPECT_THAT(witness.calls, ElementsAre("reserve, assumed", "permit", "undo"));
  EXPECT_EQ(decision.message, "refused by Witness: not today");
  EXPECT_TRUE(decision.writes.empty());
  EXPECT_FALSE(world.state.pod(world.pod("web")).node);
}

TEST(Scheduler, TheSeedChoosesAmongTiesAndAmongThemAlone) {
  World world(node_yaml("n1") + node_yaml("n2") + node_yaml("small", "cpu: 2, memory: 4Gi, pods: 9") + node_yaml("n3") +
              pod_yaml("web", "cpu: 1"));
  std::set<std::string> chosen;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Scheduler scheduler(world.state, Configuration().make_profiles(world.state), seed);
    const NodeId node = *scheduler.decide(world.pod("web")).node;
    EXPECT_EQ(scheduler.decide(world.pod("web")).node, node);
    chosen.insert(world.state.nodes().name(node));
  }
  EXPECT_THAT(chosen, ElementsAre("n1", "n2", "n3"));
}

TEST(Scheduler, ANominatedNodeIsTriedFirstAndHeldAgainstOthers) {
  World world(node_yaml("roomy", "cpu: 16, pods: 9", "pool: a") + node_yaml("tight", "cpu: 2, pods: 9", "pool: b") +
              pod_yaml("nominee", "cpu: 2") + pod_yaml("equal", "cpu: 1", "nodeSelector: {pool: b}") +
              pod_yaml("higher", "cpu: 1", "nodeSelector: {pool: b}, priority: 1"));
  world.state.nominate(world.pod("nominee"), world.state.nodes().find("tight"));
  EXPECT_EQ(world.outcome("nominee"), "tight");
  EXPECT_EQ(world.outcome("equal"),
            "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) didn't match Pod's node affinity/selector.");
  EXPECT_EQ(world.outcome("higher"), "tight");
}

TEST(Scheduler, APreemptorWaitsForItsVictimsInsteadOfEvictingMore) {
  World world(node_yaml("n1") + node_yaml("n2") + pod_yaml("a", "cpu: 4", "nodeName: n1") +
              pod_yaml("b", "cpu: 4", "nodeName: n2") + pod_yaml("urgent", "cpu: 4", "priority: 9"));
  const PodId victim = world.scheduler.schedule(world.pod("urgent")).front().post_filter.preemption->victims.at(0);
  api::Pod leaving = world.state.pod(victim).object;
  leaving.meta.terminating = leaving.status.preempted = true;
  world.state.update_pod(victim, leaving);
  const Decision again = world.scheduler.schedule(world.pod("urgent")).front();
  EXPECT_EQ(again.post_filter.why_not, "not eligible due to a terminating pod on the nominated node.");
  EXPECT_TRUE(again.writes.empty());
}

TEST(Scheduler, NoConfigurationPlacesAPodByIgnoringANeed) {
  World world(node_yaml("n1") + pod_yaml("claim", "", "resourceClaims: [{name: gpu, resourceClaimName: x}]"),
              "profiles: [{plugins: {filter: {disabled: [{name: '*'}]}, preEnqueue: {disabled: [{name: '*'}]}}}]");
  EXPECT_EQ(world.outcome("claim"),
            "a resource claim needs the DynamicResources plugin, which the profile default-scheduler does not enable");
}

TEST(Scheduler, EachRefusalNamesWhatDecided) {
  const std::string apart =
      "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
      "[{topologyKey: zone, labelSelector: {matchLabels: {app: web}}}]}}";
  World world(node_yaml("n1", "cpu: 4, pods: 9", "zone: a, disk: hdd",
                        "unschedulable: true, taints: [{key: dedicated, value: gpu, effect: NoSchedule}]") +
              node_yaml("n2", "cpu: 4, pods: 9", "zone: b") +
              pod_yaml("old", "cpu: 2500m", "nodeName: n1, " + apart, "app: web") +
              pod_yaml("new", "cpu: 2, a.io/gpu: 1}, limits: {a.io/gpu: 1",
                       "nodeSelector: {disk: ssd}, topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, "
                       "nodeAffinityPolicy: Ignore, "
                       "whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}], " +
                           apart,
                       "app: web"));
  std::vector<std::string> details;
  const Explanation explanation = world.explain("new");
  std::ranges::transform(explanation.nodes[0].refusals, std::back_inserter(details), &Refusal::detail);
  EXPECT_THAT(details,
              ElementsAre("cordoned", "untolerated taint {dedicated: gpu}", "needs disk=ssd, has \"hdd\"",
                          "needs 1, the node has none", "needs 2, 1500m free",
                          "zone=a has 1 matching pod and the emptiest has 0; maxSkew is 1",
                          "a pod with app=web runs in zone=a", "a pod in zone=a keeps away pods with app=web"));
}

}  // namespace
}  // namespace berth::test
