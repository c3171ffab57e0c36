#include <gtest/gtest.h>

#include <random>
#include <set>

#include "api/decode/json_parser.h"
#include "fuzz/targets.h"
#include "support/manifests.h"

namespace berth::test {
namespace {

/// Splices the samples into each other, and expects the target to accept some of the results and refuse others.
void mutate(bool (*target)(std::string_view), const std::vector<std::string>& samples) {
  constexpr int rounds = 1500;
  std::minstd_rand random(1);
  int accepted = 0;
  for (int round = 0; round < rounds; ++round) {
    std::string text = samples[random() % samples.size()];
    const std::string& other = samples[random() % samples.size()];
    const std::size_t at = random() % text.size();
    const std::size_t length = random() % 4;
    const std::size_t from = random() % other.size();
    text.replace(at, length, other, from, random() % 4);
    accepted += target(text) ? 1 : 0;
  }
  EXPECT_GT(accepted, rounds / 20);
  EXPECT_LT(accepted, rounds - (rounds / 20));
}

TEST(Mutations, OfQuantities) {
  mutate(fuzz::quantity, {"1.5Gi", "129e6", "500m", "+.1E-3", "9223372036854775807", "8Ei"});
}

TEST(Mutations, OfSelectors) {
  mutate(fuzz::selector, {"tier=web,!spot", "zone in (a, b)", "a.io/b notin (c),d!=", "size>3,x==y"});
}

TEST(Mutations, AnEmptyValueInQuotesIsReadAndAComparisonNeedsANumber) {
  EXPECT_EQ(must(api::parse_selector("role=\"\"")), must(api::parse_selector("role=")));
  EXPECT_FALSE(api::parse_selector("size>big"));
}

TEST(Mutations, OfManifests) {
  mutate(fuzz::yaml,
         {node_yaml("n1"), pod_yaml("p", "cpu: 1", "priority: 3, nodeSelector: &a {b: c}", "<<: {d: e}"),
          R"({"kind": "List", "items": [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}]})"});
}

TEST(Mutations, OfBlocksAreReadAsLibyamlReadsThem) {
  mutate(fuzz::yaml_blocks, {R"(apiVersion: v1
items:
- kind: Pod
  metadata:
    annotations:
      applied: |
        {"a": 1}

      note: one that is folded
        over two lines
    labels: {}
    name: 'web'
  spec:
    args:
    - --port=80
    - - "1"
      -
    empty:
    # a comment
    limits: &limits
      cpu: 010 # eight
    requests: *limits
kind: List
)",
                             "---\r\n# Source: a\r\n  a:\r\n    - b: no\r\n      <<: {c: d}\r\n    - []\r\n  e: "
                             "f#g:h\r\n---\r\n- i\r\n- j\r\n",
                             "a: &x\n- b\nc:\n  \"d\": \"e\\n\"\n  ? f\n  : g\nh:\n  text\n...\n---\ni: é\nj: *x\n"});
}

TEST(Mutations, AValueThatIsLeftOutMayBeOnTheNextLine) {
  EXPECT_FALSE(fuzz::yaml_blocks("-\n} a\nb: c\n"));
  EXPECT_FALSE(fuzz::yaml_blocks("-\n2-}a: b\nc: d\n"));
  EXPECT_TRUE(fuzz::yaml_blocks("a: !!seq\n- b\nc: d\ne: f\n"));
}

std::string wire(int number, const std::string& bytes) {
  return std::string{static_cast<char>((number * 8) + 2), static_cast<char>(bytes.size())} + bytes;
}

TEST(Mutations, OfProtobuf) {
  const std::string meta = wire(1, "web-0123456789") + wire(8, "\x08\x7f") + wire(11, wire(1, "app") + wire(2, "shop"));
  const std::string requests = wire(2, wire(1, "cpu") + wire(2, wire(1, "250m")));
  const std::string spec = wire(2, wire(1, "main") + wire(2, "example.com/shop:1") + wire(8, requests)) + "\x58\x01";
  mutate(fuzz::protobuf_list, {wire(1, wire(2, "7") + wire(3, "next")) + wire(2, wire(1, meta) + wire(2, spec))});
}

TEST(Mutations, OfReplicasAreDecodedAsIfEachWereTheFirst) {
  const std::string model =
      R"({"metadata": {"name": "a", "uid": "1", "labels": {"app": "a", "scheduling.x-k8s.io/pod-group": "g"},
    "annotations": {"gpu-fraction": "0.5", "x": "1"}, "ownerReferences": [{"kind": "Job", "name": "j", "controller": true}]},
    "spec": {"nodeName": "n", "priority": 5, "tolerations": [{"key": "k", "operator": "Exists"}],
      "volumes": [{"name": "v", "emptyDir": {"medium": "Memory"}}, {"name": "t", "projected": {}}],
      "containers": [{"name": "c", "image": "i", "resources": {"requests": {"cpu": "1"}}, "ports": [{"hostPort": 80}]}]},
    "status": {"conditions": [{"type": "PodResizePending", "reason": "Infeasible"}],
      "containerStatuses": [{"name": "c", "resources": {"requests": {"cpu": "2"}}}]}})";
  std::minstd_rand random(1);
  api::Pool shared;
  std::set<std::size_t> specs;
  for (int round = 0; round < 3000; ++round) {
    std::string text = model;
    text[random() % text.size()] = "12c"[random() % 3];
    api::Document document;
    if (!api::JsonParser().parse(text, 1, document)) {
      continue;
    }
    const auto validation = random() % 4 == 0 ? api::FieldValidation::applied : api::FieldValidation::stored;
    const auto decode = [&](api::Pool& pool) {
      api::DecodeContext reading{.document = document, .validation = validation};
      auto pod = std::get<api::Pod>(api::decode(reading.object(), *api::core_kinds().find("Pod"), "", pool));
      return std::tuple(std::move(pod), reading.error.value_or(api::FieldError()).to_string(), reading.warnings.size());
    };
    api::Pool fresh;
    const auto expected = decode(fresh);
    ASSERT_TRUE(decode(shared) == expected) << text;
    specs.insert(std::get<api::Pod>(expected).spec.hash());
  }
  EXPECT_GT(specs.size(), 30U);
}

}  // namespace
}  // namespace berth::test
