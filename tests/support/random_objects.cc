#include "support/random_objects.h"

namespace berth::test {

using api::Operator;
using api::Quantity;

api::Labels RandomObjects::pod_labels() {
  api::Labels labels{{"app", pick({"web", "db", "cache"})}};
  if (chance(50)) {
    labels["tier"] = pick({"front", "back"});
  }
  return labels;
}

api::Node RandomObjects::node(const std::string& name) {
  api::Labels labels{{std::string(api::hostname_label), chance(90) ? name : "shared"},
                     {std::string(api::zone_label), pick({"a", "b", "c", ""})},
                     {"rack", pick({"1", "2", "3", "4", "5"})}};
  if (chance(20)) {
    labels.erase(topology_key());
  }
  constexpr Wide gibibyte = 1 << 30;
  api::Node node{
      .meta = {.name = name, .labels = Shared(std::move(labels))},
      .unschedulable = chance(5),
      .allocatable = {
          {"cpu", Quantity::from_millis(pick({0, 2000, 3900, 3900, 8000}))},
          {"memory", Quantity::from_units(pick<Wide>({4 * gibibyte, (7 * gibibyte) + 1, (gibibyte << 22U) + 3}))},
          {"pods", Quantity::from_units(pick({3, 110}))},
          {"example.com/gpu", Quantity::from_units(pick({0, 2}))}}};
  for (const char* key : {"spot", "dedicated"}) {
    if (chance(15)) {
      node.taints.push_back({.key = key, .effect = pick({api::Effect::no_schedule, api::Effect::prefer_no_schedule})});
    }
  }
  if (chance(40)) {
    node.images.emplace_back(api::Image{.names = {pick({"a:1", "b:1"})}, .size = 900'000'000});
  }
  return node;
}

api::Requirement RandomObjects::requirement(std::string key, std::initializer_list<const char*> values) {
  const Operator op =
      pick({Operator::in, Operator::in, Operator::in, Operator::not_in, Operator::exists, Operator::does_not_exist});
  api::Requirement made{.key = std::move(key), .op = op};
  for (const char* value : values) {  // They are given in order.
    if ((op == Operator::in || op == Operator::not_in) && chance(50)) {
      made.values.emplace_back(value);
    }
  }
  return made;
}

api::Selector RandomObjects::pod_selector() {
  api::Selector selector({requirement("app", {"cache", "db", "web"})});
  if (chance(30)) {
    selector.add(requirement("tier", {"back", "front"}));
  }
  if (chance(30)) {  // Ever new selectors, so that selector counts are swept.
    selector.add({.key = "unused-" + std::to_string(below(1000)), .op = Operator::does_not_exist});
  }
  return selector;
}

api::NodeTerm RandomObjects::node_term() {
  if (chance(15)) {
    return {.name = api::Selector(
                {api::Requirement{.key = "metadata.name", .op = Operator::not_in, .values = {node_name()}}})};
  }
  if (chance(20)) {
    return {.labels = api::Selector({api::Requirement{
                .key = "rack", .op = pick({Operator::greater_than, Operator::less_than}), .values = {"3"}}})};
  }
  return {.labels = api::Selector({requirement(std::string(api::zone_label), {"", "a", "b"})})};
}

std::string RandomObjects::topology_key() {
  return std::string(pick<std::string_view>({api::hostname_label, api::zone_label, "rack"}));
}

api::Containers RandomObjects::containers() {
  api::Container container{.image = pick({"a:1", "b:1", "c:1"})};
  if (chance(80)) {
    container.requests["cpu"] = Quantity::from_millis(pick({0, 100, 700, 1500, 3000}));
  }
  if (chance(80)) {
    container.requests["memory"] = Quantity::from_units(pick({129'000'000, 1 << 30}));
  }
  if (chance(15)) {
    container.requests["example.com/gpu"] = Quantity::from_units(1);
  }
  if (chance(15)) {
    container.ports.push_back({.host_port = pick({80, 443}), .host_ip = pick({"", "127.0.0.1", "127.0.0.2"})});
  }
  return {.list = {container}};
}

api::NodeRules RandomObjects::node_rules() {
  api::NodeRules rules;
  if (chance(10)) {
    rules.selector["rack"] = pick({"1", "2"});
  }
  while (chance(20)) {
    rules.required.push_back(node_term());
  }
  while (chance(30)) {
    rules.preferred.push_back({.weight = pick({1, 35, 100}), .term = node_term()});
  }
  return rules;
}

api::PodTerms RandomObjects::pod_terms() {
  api::PodTerms terms;
  while (chance(40)) {
    api::PodTerm& term = terms.emplace_back(api::PodTerm{.repels = chance(60),
                                                         .weight = pick({0, 0, 7, 100}),
                                                         .topology_key = topology_key(),
                                                         .selector = pod_selector()});
    if (chance(20)) {
      term.namespaces = {"blue", "red"};
    }
    if (chance(25)) {
      term.namespace_selector = api::Selector({requirement("env", {"dev", "prod"})});
    }
  }
  return terms;
}

api::SpreadConstraints RandomObjects::spread() {
  api::SpreadConstraints constraints;
  while (chance(35)) {
    constraints.push_back({.hard = chance(50),
                           .honor_node_affinity = chance(70),
                           .honor_taints = chance(30),
                           .max_skew = pick({1, 1, 3}),
                           .min_domains = pick({1, 1, 4}),
                           .topology_key = topology_key(),
                           .selector = pod_selector()});
  }
  return constraints;
}

api::Pod RandomObjects::pod(std::string name) {
  if (earlier_.empty() || chance(50)) {
    api::Tolerations tolerations;
    if (chance(40)) {
      tolerations.push_back({.key = pick({"", "spot", "dedicated"})});
    }
    earlier_.push_back(
        {.meta = {.namespace_name = namespace_name(), .labels = Shared(pod_labels())},
         .spec = Shared(api::PodSpec{.containers = Shared(containers()),
                                     .node_rules = Shared(node_rules()),
                                     .tolerations = Shared(std::move(tolerations)),
                                     .pod_terms = Shared(pod_terms()),
                                     .spread = Shared(spread()),
                                     .handling = Shared(api::SchedulingSpec{.priority = pick({0, 0, 10, 20})})})});
  }
  api::Pod made = earlier_[earlier_.size() - 1 - below(std::min<std::size_t>(earlier_.size(), 8))];
  made.meta.name = std::move(name);
  return made;
}

}  // namespace berth::test
