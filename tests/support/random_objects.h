#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>

#include "api/objects.h"

namespace berth::test {

/// Seeded nodes and pods, drawn from so few names and labels that they keep running into each other.
class RandomObjects {
 public:
  RandomObjects(std::uint64_t seed, std::size_t node_names) : random_(seed), node_names_(node_names) {}

  std::size_t below(std::size_t bound) { return random_() % bound; }
  bool chance(std::size_t percent) { return below(100) < percent; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  std::string node_name() { return "node-" + std::to_string(below(node_names_)); }
  std::string namespace_name() { return pick({"default", "default", "red", "blue"}); }
  api::Labels namespace_labels() { return {{"env", pick({"prod", "dev"})}}; }
  api::Labels pod_labels();
  api::Node node(const std::string& name);
  /// Unbound. Half of them are replicas of an earlier one.
  api::Pod pod(std::string name);

 private:
  api::Requirement requirement(std::string key, std::initializer_list<const char*> values);
  api::Selector pod_selector();
  api::NodeTerm node_term();
  std::string topology_key();
  api::Containers containers();
  api::NodeRules node_rules();
  api::PodTerms pod_terms();
  api::SpreadConstraints spread();

  std::mt19937_64 random_;
  std::size_t node_names_;
  std::vector<api::Pod> earlier_;
};

}  // namespace berth::test
