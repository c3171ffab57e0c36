// Which changes bring a Pending pod back, and in what order.

#include <gmock/gmock.h>

#include "serve/script.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::string_view ten_cpus = "cpu: 10, pods: 110";

/// `h` has preempted v1 and v2 on n0, of which only v2 is still there, and `l` waits.
class BesideANomination : public Script {
 public:
  explicit BesideANomination(std::string_view spec_of_l) {
    const std::string v1 = pod_yaml("v1", "cpu: 5", "nodeName: n0");
    watch(node_yaml("n0", ten_cpus) + node_yaml("n1", ten_cpus) + filler + v1 +
          pod_yaml("v2", "cpu: 5", "nodeName: n0") + pod_yaml("h", "cpu: 10", "priority: 9"));
    EXPECT_THAT(after(0s), ElementsAre("nominate h n0", "evict v1", "evict v2"));
    watch(v1, false);
    watch(pod_yaml("l", "cpu: 5", spec_of_l));
    EXPECT_THAT(after(0s), IsEmpty());
  }

  const std::string filler = pod_yaml("filler", "cpu: 10", "nodeName: n1, priority: 9");
};

TEST(Requeueing, TheMoreImportantPodGetsWhatComesFreeAndTheRoomThatItsNominationHeldIsGivenOut) {
  for (const char* spec_of_l : {"", "nodeSelector: {kubernetes.io/hostname: n0}"}) {
    for (const auto wait : {0s, 1s, 60s}) {
      BesideANomination script(spec_of_l);
      script.after(wait);
      script.watch(script.filler, false);
      EXPECT_THAT(script.after(0s), ElementsAre("bind h n1", "bind l n0"));
    }
  }
}

TEST(Requeueing, AFailedEvictionIsNotAskedForAgainAtOnce) {
  Script script;
  script.watch(node_yaml("n1") + pod_yaml("low", "cpu: 4", "nodeName: n1") + pod_yaml("high", "cpu: 4", "priority: 9"));
  EXPECT_THAT(script.after(0s), ElementsAre("nominate high n1", "evict low"));
  script.hear(event::EvictionFailed{{.namespace_name = "default", .name = "low"}});
  EXPECT_THAT(script.after(0s), IsEmpty());
  EXPECT_THAT(script.after(1s), ElementsAre("nominate high n1", "evict low"));
}

struct HintCase {
  std::string cluster;
  std::string spec;  ///< Of the pod that waits.
  std::string unrelated;
  std::string helpful;
  bool helps_by_leaving = false;
};

std::vector<HintCase> hint_cases() {
  const auto on_n1 = [](std::string_view name) {
    return pod_yaml(name, "", "nodeName: n1", fmt::format("app: {}", name));
  };
  const auto term = [](std::string_view kind, std::string_view app) {
    return fmt::format(
        "affinity: {{{}: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: kubernetes.io/hostname, "
        "labelSelector: {{matchLabels: {{app: {}}}}}}}]}}}}",
        kind, app);
  };
  constexpr std::string_view size = "cpu: 4, pods: 110";
  constexpr std::string_view taint = "taints: [{key: k, effect: NoSchedule}]";
  constexpr std::string_view port =
      "initContainers: [{name: i, restartPolicy: Always, ports: [{hostPort: 80, containerPort: 80}]}]";
  const std::string n1 = node_yaml("n1");
  return {
      {n1, term("podAffinity", "db"), on_n1("other"), on_n1("db")},
      {n1, term("podAntiAffinity", "db"), on_n1("other"), on_n1("db"), true},
      {n1, "", on_n1("other"), pod_yaml("shy", "", "nodeName: n1, " + term("podAntiAffinity", "web")), true},
      {n1, std::string(port), on_n1("other"), pod_yaml("holder", "", fmt::format("nodeName: n1, {}", port)), true},
      {n1 + node_yaml("n2", size, "", taint),
       "topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: "
       "DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]",
       on_n1("other"), pod_yaml("sibling", "", "nodeName: n1", "app: web"), true},
      {n1, "nodeSelector: {disk: ssd}", node_yaml("n2"), node_yaml("n3", size, "disk: ssd")},
      {node_yaml("n1", size, "", taint), "", node_yaml("n2", size, "", taint), n1},
      {node_yaml("n1", size, "", "unschedulable: true"), "", node_yaml("n2", size, "", "unschedulable: true"), n1},
      {node_yaml("n1", "cpu: 1, pods: 9"), "", node_yaml("n2", "cpu: 1, pods: 9"), node_yaml("n3")},
  };
}

TEST(Requeueing, OnlyAnObjectThatCanHelpBringsAPodBack) {
  for (const HintCase& one : hint_cases()) {
    SCOPED_TRACE(one.helpful);
    Script script;
    script.watch(one.cluster + (one.helps_by_leaving ? one.unrelated + one.helpful : "") +
                 pod_yaml("web", "cpu: 2", one.spec, "app: web"));
    EXPECT_THAT(script.after(0s), IsEmpty());
    script.watch(one.unrelated, !one.helps_by_leaving);
    EXPECT_EQ(script.scheduler().queue().unschedulable(), 1U);
    script.watch(one.helpful, !one.helps_by_leaving);
    EXPECT_THAT(script.after(0s), ElementsAre(testing::StartsWith("bind web")));
  }
}

}  // namespace
}  // namespace berth::test
