#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "api/objects.h"

/// The slow twin of the scheduler: the default profile, one node at a time, recounting every pod for every question.
/// It keeps nothing from one question to the next, and shares nothing with the scheduler above the api layer.
namespace berth::test {

/// A cluster as plain objects. A pod is on the node that it names.
struct Model {
  std::map<std::string, api::Node> nodes;
  std::map<std::string, api::Pod> pods;
  std::map<std::string, api::Labels> namespaces;
  std::map<std::string, api::Service> services;
  std::map<std::string, api::DisruptionBudget> budgets;
  std::map<std::string, api::PersistentVolumeClaim> claims;
  std::map<std::string, api::PersistentVolume> volumes;
  std::map<std::string, api::StorageClass> storage_classes;
  std::map<std::string, api::CsiNode> csi_nodes;
};

struct Verdicts {
  std::map<std::string, std::set<std::string>> refusing_plugins;      ///< By node, for those that have any.
  std::map<std::string, std::map<std::string, std::int64_t>> scores;  ///< By feasible node, without the zeros.

  bool operator==(const Verdicts&) const = default;
};

Verdicts judge(const Model& model, const api::Pod& pod);

/// The plugins that refuse the pod on one node, with the pods nominated to it and without.
std::set<std::string> refusals_on(const Model& model, const api::Pod& pod, const api::Node& node);

}  // namespace berth::test
