#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/reference.h"

/// What the parts of the reference share. Everything here points into a Model, and holds until that changes.
namespace berth::test::reference {

using Pods = std::vector<const api::Pod*>;

struct NodeInfo {
  const api::Node* node = nullptr;
  Pods pods;
  Pods nominated;
};

/// By the node's name. A pod on a node that is not there counts nowhere.
using Snapshot = std::map<std::string, NodeInfo>;
Snapshot snapshot_of(const Model& model);

/// A node as it would be without some of its pods, and with some others.
struct NodeTrial {
  const NodeInfo& info;
  Pods removed;
  Pods added;

  [[nodiscard]] Pods pods() const;

  /// By how much the sum of `count` over the node's pods changes.
  template <typename Count>
  [[nodiscard]] std::int64_t change_in(const Count& count) const {
    std::int64_t change = 0;
    for (const api::Pod* pod : added) {
      change += count(*pod);
    }
    for (const api::Pod* pod : removed) {
      change -= count(*pod);
    }
    return change;
  }
};

/// A number for each topology key and value.
class DomainSums {
 public:
  /// To the node's domain, if it has the key.
  void add(const std::string& key, const api::Node& node, std::int64_t amount);
  [[nodiscard]] std::int64_t at(const std::string& key, const api::Node& node) const;
  /// Over all the domains that the node is in.
  [[nodiscard]] std::int64_t around(const api::Node& node) const;
  [[nodiscard]] std::int64_t total() const { return total_; }

 private:
  std::map<std::pair<std::string, std::string>, std::int64_t> sums_;
  std::int64_t total_ = 0;
};

bool matches(const api::NodeTerm& term, const api::Node& node);
/// No terms at all allow every node.
bool matches_any(const std::vector<api::NodeTerm>& terms, const api::Node& node);
bool allows(const api::NodeRules& rules, const api::Node& node);
bool tolerates_hard_taints(const api::Pod& pod, const api::Node& node);

/// Whether the constraint's node inclusion policies take the node in.
bool counts_for(const api::SpreadConstraint& constraint, const api::Pod& pod, const api::Node& node);
bool has_keys(const api::SpreadConstraints& constraints, bool hard, const api::Node& node);
bool selects(const api::SpreadConstraint& constraint, const api::Pod& pod, const api::Pod& other);
/// Terminating pods are left out.
std::int64_t spread_count(const api::SpreadConstraint& constraint, const api::Pod& pod, const NodeInfo& info);

bool points_at(const Model& model, const api::PodTerm& term, const api::Pod& holder, const api::Pod& target,
               bool holder_is_incoming);
std::int64_t amount_of(const api::ResourceList& list, std::string_view resource);

}  // namespace berth::test::reference
