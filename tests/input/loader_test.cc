#include <gmock/gmock.h>

#include "support/manifests.h"

namespace berth::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// The names of the objects, or the error.
std::string read(std::string_view text) {
  api::Pool pool;
  const auto input = read_manifests(text, pool);
  if (!input) {
    return input.error().message;
  }
  std::string names;
  for (const api::Manifest& manifest : input->manifests) {
    names += fmt::format("{} {}@{};", api::kind_name(manifest.object), api::meta_of(manifest.object).name,
                         manifest.origin.line);
  }
  return names;
}

std::vector<std::string> warnings_of(std::string_view text) {
  api::Pool pool;
  return must(read_manifests(text, pool)).warnings;
}

api::Pod only_pod(std::string_view text) {
  api::Pool pool;
  return std::get<api::Pod>(must(read_manifests(text, pool)).manifests.at(0).object);
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) {
    all += text;
  }
  return all;
}

TEST(Loader, ReadsListsInEveryOrderOfTheirFields) {
  EXPECT_EQ(read("items:\n- {kind: Node, metadata: {name: a}}\n- {kind: Node, metadata: {name: b}}\nkind: List"),
            "Node a@2;Node b@3;");
  EXPECT_EQ(read("kind: NodeList\nitems:\n- metadata: {name: a}"), "Node a@3;");
  EXPECT_EQ(read("items:\n- metadata: {name: a}\nkind: NodeList"), "Node a@2;");
  EXPECT_EQ(read("{\"items\": [\n{\"kind\": \"Node\", \"metadata\": {\"name\": \"a]\\\"\"}}\n], \"kind\": \"List\"}"),
            "Node a]\"@2;");
  EXPECT_EQ(
      read(
          R"({"kind": "NodeList", "tags": ["x"], "items": [{"metadata": {"name": "a"}}, {"metadata": {"name": "b"}}]})"),
      "Node a@1;Node b@1;");
  EXPECT_EQ(read(R"({"items": [{"metadata": {"name": "a"}}, {"metadata": {"name": "b"}}], "kind": "NodeList"})"),
            "Node a@1;Node b@1;");
  EXPECT_EQ(read(R"({"kind": "List", "items": []})"), "");
}

TEST(Loader, ReadsStreamsOfJsonAndYaml) {
  const std::string json = R"({"kind": "Node", "metadata": {"name": "a", "annotations": {"x": "\ud83d\ude00"}}})";
  EXPECT_EQ(read(json + "\n" + json + "\n---\n# nothing\n---\nkind: Node\nmetadata: {name: b}"),
            "Node a@1;Node a@2;Node b@6;");
  EXPECT_EQ(read("\xEF\xBB\xBF" + json), "Node a@1;");
  EXPECT_EQ(read("\xEF\xBB\xBFkind: Node\r\nmetadata:\r\n  name: a\r\n"), "Node a@1;");
  std::string utf16 = "\xFF\xFE";
  for (const char letter : std::string("kind: Node\r\nmetadata: {name: a}\r\n")) {
    utf16 += std::string{letter, '\0'};
  }
  EXPECT_EQ(read(utf16), "Node a@1;");
}

TEST(Loader, ResolvesScalarsAndMergeKeysAsKubectlDoes) {
  const api::Pod pod = only_pod(R"(
x: [&small {cpu: 1, memory: 1e3}, &large {cpu: 8, a.io/x: 0x10, a.io/y: 010}]
kind: Pod
metadata: {name: a}
spec:
  hostNetwork: yes
  containers: [{name: c, resources: {requests: {<<: [*small, *large], memory: 2_000}}}]
)");
  const auto units = [](Wide count) { return api::Quantity::from_units(count); };
  EXPECT_TRUE(pod.spec->containers->host_network);
  EXPECT_EQ(
      pod.spec->containers->list[0].requests,
      (api::ResourceList{{"cpu", units(1)}, {"memory", units(2000)}, {"a.io/x", units(16)}, {"a.io/y", units(8)}}));
}

TEST(Loader, ErrorsGiveFileLineObjectFieldAndCause) {
  const std::string head = "kind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n  - name: c\n";
  EXPECT_EQ(read(head + "    resources:\n      limits:\n        memory: 1GB"),
            "in.yaml:8: Pod web: spec.containers[0].resources.limits.memory: \"1GB\" is not a quantity: write a number "
            "with an optional suffix, as in 2, 0.5, 500m, 128Mi or 1G");
  EXPECT_EQ(read(head + "  nodeSelector: {gpu: true}"),
            "in.yaml:6: Pod web: spec.nodeSelector.gpu: expected a string, found a boolean; put it in quotes");
  EXPECT_EQ(read(head + "  tolerations: [{key: a, operator: exists}]"),
            "in.yaml:6: Pod web: spec.tolerations[0].operator: \"exists\" is not one of Equal, Exists; did you mean "
            "\"Exists\"?");
  EXPECT_EQ(read(head + "  tolerations: {key: a}"),
            "in.yaml:6: Pod web: spec.tolerations: expected a list, found a mapping");
  EXPECT_EQ(read("kind: Pod\nmetadata: {name: web}\nspec: {}"),
            "in.yaml:3: Pod web: spec.containers: a pod needs at least one container");
  EXPECT_EQ(read("kind: Node\nmetadata: {name: a}\nkind: Node\nmetadata: {name: b}"),
            "in.yaml:3: Node b: kind: is given twice; is a --- missing between two objects?");
  EXPECT_EQ(read("kind: pod"), "in.yaml:1: pod: kind: \"pod\" is not a kind; did you mean \"Pod\"?");
  EXPECT_EQ(read("---\nmetadata: {name: web}"), "in.yaml:2: web: kind: is required");
  EXPECT_EQ(read("kind: Deployment\nmetadata: {name: web}\nspec: {template: {spec: {containers: [{}]}}}"),
            "in.yaml:3: Deployment web: spec.selector: is required");
  EXPECT_EQ(read("apiVersion: extensions/v1beta1\nkind: Deployment"),
            "in.yaml:1: Deployment: apiVersion: \"extensions/v1beta1\" has no Deployment; use apps/v1");
  EXPECT_EQ(read("{\"kind\": \"Node\",\n\"metadata\": {\"name\": \"a\"},\n\"spec\": {\"unschedulable\": 1}}"),
            "in.yaml:3: Node a: spec.unschedulable: expected true or false, found a number");
}

TEST(Loader, SyntaxErrorsGiveTheLine) {
  EXPECT_THAT(read("kind: Pod\nmetadata:\n\tname: a"), HasSubstr("in.yaml:3: invalid YAML: a tab"));
  EXPECT_THAT(read("kind: Pod\nname: caf\xE9 au lait\n"), HasSubstr("in.yaml:2: invalid trailing UTF-8 octet"));
  EXPECT_THAT(read("kind: Pod\nname: {{ .Release.Name }}"),
              HasSubstr("in.yaml:2: a key must be text; if this is a Helm template"));
  EXPECT_THAT(read("```yaml\nkind: Pod"), HasSubstr("in.yaml:1: invalid YAML: ` cannot start a value"));
  EXPECT_THAT(read("kind:\u00a0Pod\nmetadata: {}"), HasSubstr("no-break spaces"));
  EXPECT_THAT(read("{\n// nodes\n\"kind\": \"List\"}"), HasSubstr("in.yaml:2: invalid JSON"));
  EXPECT_THAT(read("a: *b"), HasSubstr("in.yaml:1: the alias *b has no anchor"));
  EXPECT_THAT(read("{\"kind\": \"Pod\",\n\"a\": 1\n\"b\": 2}"), HasSubstr("in.yaml:3: invalid JSON"));
  EXPECT_THAT(read("{\"kind\": \"List\", \"items\": [\n{\"kind\": \"Secret\"},\n"),
              HasSubstr("in.yaml:3: invalid JSON: the input ends"));
  EXPECT_THAT(read("{\"items\": [{\"kind\": \"Secret\"}\n{\"kind\": \"Secret\"}]}"),
              HasSubstr("in.yaml:2: invalid JSON: expected a comma"));
}

TEST(Loader, RefusesPastItsLimits) {
  EXPECT_THAT(read("a: " + repeated("[", 100'000)), HasSubstr("nested more than 200 levels"));
  EXPECT_THAT(read("{\"a\": " + repeated("[", 100'000)), HasSubstr("nested more than 200 levels"));
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 12; ++level) {
    bomb += fmt::format("a{0}: &a{0} [{1}]\n", level, repeated(fmt::format("*a{},", level - 1), 9));
  }
  EXPECT_THAT(read(bomb), HasSubstr("which is the limit"));
}

TEST(Loader, WarnsOfMisspeltFieldsOnlyInWhatIsApplied) {
  EXPECT_THAT(
      warnings_of(pod_yaml("web", "", "nodeSelecter: {a: b}, toleration: []")),
      ElementsAre("in.yaml:2: Pod web: spec.nodeSelecter: unknown field, ignored; did you mean \"nodeSelector\"?",
                  "in.yaml:2: Pod web: spec.toleration: unknown field, ignored; did you mean \"tolerations\"?"));
  EXPECT_THAT(
      warnings_of("{kind: Job, metadata: {name: j}, spec: {nodeSelector: {}, template: {spec: {containers: [{}]}}}}"),
      ElementsAre("in.yaml:1: Job j: spec.nodeSelector: ignored here; it belongs under spec.template.spec"));
  EXPECT_THAT(warnings_of("{kind: Pod, metadata: {name: a, uid: u}, spec: {containers: [{}], ofTheFuture: 1}}"),
              IsEmpty());
}

TEST(Loader, WarnsOfAFileWithNothingInIt) {
  EXPECT_THAT(warnings_of("# nothing\n---\n"), ElementsAre("in.yaml: holds no objects"));
}

TEST(Loader, WarnsOfOtherKindsOnlyIfTheyMakePods) {
  EXPECT_THAT(warnings_of("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {containers: x}}"), IsEmpty());
  EXPECT_THAT(warnings_of("{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {name: a}}"),
              ElementsAre("in.yaml:1: Workflow a: passed over, so the pods that it would make are not counted"));
  EXPECT_THAT(
      warnings_of("{apiVersion: serving.knative.dev/v1, kind: Service, spec: {template: {spec: {containers: []}}}}"),
      ElementsAre(HasSubstr("passed over")));
  EXPECT_THAT(warnings_of("{apiVersion: apps/v1, kind: Deploymnet}"),
              ElementsAre(HasSubstr("did you mean \"Deployment\"?")));
}

}  // namespace
}  // namespace berth::test
