#include <gmock/gmock.h>

#include <bit>

#include "support/manifests.h"

namespace berth::test {
namespace {

using testing::HasSubstr;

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
  EXPECT_EQ(read("items:\n- {apiVersion: v1, kind: Node, metadata: {name: a}}\n"
                 "- {apiVersion: v1, kind: Node, metadata: {name: b}}\nkind: List"),
            "Node a@2;Node b@3;");
  EXPECT_EQ(read("apiVersion: v1\nkind: NodeList\nitems:\n- metadata: {name: a}"), "Node a@4;");
  EXPECT_EQ(read("items:\n- metadata: {name: a}\nkind: NodeList\napiVersion: v1"), "Node a@2;");
  EXPECT_EQ(read("{\"items\": [\n{\"kind\": \"Node\", \"metadata\": {\"name\": \"a]\\\"\", \"uid\": \"u\"}}\n], "
                 "\"kind\": \"List\"}"),
            "Node a]\"@2;");
  const std::string items = R"("items": [{"metadata": {"name": "a"}}, {"metadata": {"name": "b"}}])";
  const std::string header = R"("apiVersion": "v1", "kind": "NodeList")";
  EXPECT_EQ(read("{" + header + R"(, "tags": ["x"], )" + items + "}"), "Node a@1;Node b@1;");
  EXPECT_EQ(read("{" + items + ", " + header + "}"), "Node a@1;Node b@1;");
  EXPECT_EQ(read(R"({"kind": "List", "items": [], "metadata": {"resourceVersion": ""}})"), "");
}

constexpr std::string_view json_node =
    R"({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a", "annotations": {"x": "\ud83d\ude00"}}})";
constexpr std::string_view yaml_node = "apiVersion: v1\r\nkind: Node\r\nmetadata:\r\n  name: a\r\n";

/// With a byte order mark.
std::string utf16(std::string_view ascii, std::endian order) {
  std::string text = order == std::endian::little ? "\xFF\xFE" : "\xFE\xFF";
  for (const char letter : ascii) {
    text += order == std::endian::little ? std::string{letter, '\0'} : std::string{'\0', letter};
  }
  return text;
}

TEST(Loader, ReadsStreamsOfJsonAndYaml) {
  EXPECT_EQ(read(fmt::format("{0}\n{0}\n---\n# nothing\n---\n{1}", json_node, yaml_node)),
            "Node a@1;Node a@2;Node a@6;");
}

TEST(Loader, ReadsJoinedFilesThatEachBeginWithAByteOrderMark) {
  const std::string mark = "\xEF\xBB\xBF";
  EXPECT_EQ(read(fmt::format("{0}{1}{0}{1}\n{0}{1}", mark, json_node)), "Node a@1;Node a@1;Node a@2;");
  EXPECT_EQ(read(fmt::format("{0}{1}{0}---\n{1}---\n{0}{1}", mark, yaml_node)), "Node a@1;Node a@6;Node a@11;");
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    EXPECT_EQ(read(utf16(yaml_node, order) + utf16(fmt::format("---\n{}", yaml_node), order)), "Node a@1;Node a@6;");
  }
  constexpr std::size_t libyaml_buffer = 16384;
  for (std::size_t padding = libyaml_buffer - 70; padding < libyaml_buffer - 30; ++padding) {
    EXPECT_EQ(read(fmt::format("{1}#{2}\n{0}---\n{1}", mark, yaml_node, std::string(padding, '.'))),
              "Node a@1;Node a@7;");
  }
}

TEST(Loader, ResolvesScalarsAndMergeKeysAsKubectlDoes) {
  const api::Pod pod = only_pod(R"(
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  hostNetwork: yes
  containers:
  - {name: a, resources: {requests: &small {cpu: 1, memory: 1e3}}}
  - {name: b, resources: {requests: &large {cpu: 8, a.io/x: 0x10, a.io/y: 010}}}
  - {name: c, resources: {requests: {<<: [*small, *large], memory: 2_000}}}
)");
  const auto units = [](Wide count) { return api::Quantity::from_units(count); };
  EXPECT_TRUE(pod.spec->containers->host_network);
  EXPECT_EQ(
      pod.spec->containers->list[2].requests,
      (api::ResourceList{{"cpu", units(1)}, {"memory", units(2000)}, {"a.io/x", units(16)}, {"a.io/y", units(8)}}));
}

TEST(Loader, ErrorsGiveFileLineObjectFieldAndCause) {
  const std::string head = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n  - name: c\n";
  EXPECT_EQ(read(head + "    resources:\n      limits:\n        memory: 1GB"),
            "in.yaml:9: Pod web: spec.containers[0].resources.limits.memory: \"1GB\" is not a quantity: write a number "
            "with an optional suffix, as in 2, 0.5, 500m, 128Mi or 1G");
  EXPECT_EQ(read(head + "  nodeSelector: {gpu: true}"),
            "in.yaml:7: Pod web: spec.nodeSelector.gpu: expected a string, found a boolean; put it in quotes");
  EXPECT_EQ(
      read(head + "  tolerations: [{key: a, operator: exists}]"),
      "in.yaml:7: Pod web: spec.tolerations[0].operator: \"exists\" is not one of Equal, Exists, Lt, Gt; did you mean "
      "\"Exists\"?");
  EXPECT_EQ(read(head + "  tolerations: {key: a}"),
            "in.yaml:7: Pod web: spec.tolerations: expected a list, found a mapping");
  EXPECT_EQ(read("kind: Pod\nmetadata: {name: web}\nspec: {}\napiVersion: v1"),
            "in.yaml:3: Pod web: spec.containers: a pod needs at least one container");
  EXPECT_EQ(read("kind: Node\nmetadata: {name: a}\nkind: Node\nmetadata: {name: b}"),
            "in.yaml:3: Node b: kind: is given twice; is a --- missing between two objects?");
  EXPECT_EQ(read("kind: pod"), "in.yaml:1: pod: kind: \"pod\" is not a kind of Kubernetes; did you mean \"Pod\"?");
  EXPECT_EQ(read("---\nmetadata: {name: web}"), "in.yaml:2: web: kind: is required");
  EXPECT_EQ(
      read(
          "kind: Deployment\nmetadata: {name: web}\nspec: {template: {spec: {containers: [{}]}}}\napiVersion: apps/v1"),
      "in.yaml:3: Deployment web: spec.selector: is required");
  EXPECT_EQ(read("{\"apiVersion\": \"v1\", \"kind\": \"Node\",\n\"metadata\": {\"name\": \"a\"},\n\"spec\": "
                 "{\"unschedulable\": 1}}"),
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
  EXPECT_THAT(read(fmt::format("{{\"kind\": \"List\", \"items\": [\n{},\n", json_node)),
              HasSubstr("in.yaml:3: invalid JSON: the input ends"));
  EXPECT_THAT(read(fmt::format("{{\"items\": [{0}\n{0}]}}", json_node)),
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

TEST(Loader, RefusesMisspeltFieldsOnlyInWhatIsApplied) {
  EXPECT_EQ(read(pod_yaml("web", "", "nodeSelecter: {a: b}")),
            "in.yaml:2: Pod web: spec.nodeSelecter: unknown field; did you mean \"nodeSelector\"?");
  EXPECT_EQ(read("{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {nodeSelector: {}, template: {spec: "
                 "{containers: [{}]}}}}"),
            "in.yaml:1: Job j: spec.nodeSelector: unknown field; it belongs further in, under template.spec");
  EXPECT_EQ(read("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{tolerations: []}]}}"),
            "in.yaml:1: Pod a: spec.containers[0].tolerations: unknown field; it belongs one level further out");
  EXPECT_EQ(read("{apiVersion: v1, kind: Pod, metadata: {name: a, uid: u}, spec: {containers: [{}], ofTheFuture: 1}}"),
            "Pod a@1;");
}

}  // namespace
}  // namespace berth::test
