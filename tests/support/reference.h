#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/objects.h"

/// The slow twin of the engine: the default profile, one node at a time, recounting every pod for every question.
/// It has no index, cache or undo, and shares nothing with the engine above the api layer.
namespace berth::test {

/// A cluster as plain objects. A pod is on the node that it names.
struct Model {
  std::map<std::string, api::Node> nodes;
  std::map<std::string, api::Pod> pods;
  std::map<std::string, api::Labels> namespaces;
  std::map<std::string, api::Service> services;
};

struct Verdicts {
  std::map<std::string, std::set<std::string>> refusing_plugins;      ///< By node, for those that have any.
  std::map<std::string, std::map<std::string, std::int64_t>> scores;  ///< By feasible node, without the zeros.

  bool operator==(const Verdicts&) const = default;
};

Verdicts judge(const Model& model, const api::Pod& pod);

/// The plugins that refuse the pod on one node, with the pods nominated to it and without.
std::set<std::string> refusals_on(const Model& model, const api::Pod& pod, const api::Node& node);

// For the two halves of the reference.
std::vector<std::pair<const api::Pod*, const api::Node*>> placed_pods(const Model& model);
bool matches(const api::NodeTerm& term, const api::Node& node);
bool counts_for(const api::SpreadConstraint& constraint, const api::Pod& pod, const api::Node& node);
bool has_keys(const api::SpreadConstraints& constraints, bool hard, const api::Node& node);
std::int64_t spread_count(const Model& model, const api::SpreadConstraint& constraint, const api::Pod& pod,
                          const api::Node& node);
bool points_at(const Model& model, const api::PodTerm& term, const api::Pod& holder, const api::Pod& target,
               bool holder_is_incoming);
bool same_domain(const std::string& key, const api::Node& a, const api::Node& b);
std::int64_t amount_of(const api::ResourceList& list, std::string_view resource);

}  // namespace berth::test
