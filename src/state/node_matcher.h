#pragma once

#include <vector>

#include "api/pod.h"
#include "base/slot_cache.h"
#include "state/node_table.h"

namespace berth {

/// Which nodes a selector, an affinity or a list of tolerations lets in. Answers are cached by content, so they
/// are shared among all pods that say the same, and are worked out again only when nodes' labels or taints change.
class NodeMatcher {
 public:
  struct Preference {
    std::int32_t weight;
    NodeSet nodes;
  };

  struct RuleMatch {
    NodeSet allowed;  ///< By the node selector and the required affinity together.
    std::vector<Preference> preferences;
  };

  struct TaintMatch {
    NodeSet allowed;  ///< No NoSchedule or NoExecute taint stands in the way.
    /// Entry `i` is the nodes that have more than `i` untolerated PreferNoSchedule taints.
    std::vector<NodeSet> discouraged;
  };

  explicit NodeMatcher(const NodeTable& nodes) : nodes_(nodes) {}

  /// Each result is valid until the next call of the same function.
  const RuleMatch& match(const Shared<api::NodeRules>& rules);
  const TaintMatch& match(const Shared<api::Tolerations>& tolerations);

  /// Removes from `nodes` those whose pods the constraint does not count, by its nodeAffinityPolicy and
  /// nodeTaintsPolicy.
  void keep_included(const api::SpreadConstraint& constraint, const api::PodSpec& pod, NodeSet& nodes);

  [[nodiscard]] NodeSet select(const api::Selector& selector) const;
  [[nodiscard]] NodeSet select(const api::NodeTerm& term) const;
  /// The nodes that match any of the terms.
  [[nodiscard]] NodeSet select(const std::vector<api::NodeTerm>& terms) const;

 private:
  void narrow(const api::Requirement& requirement, NodeSet& selected) const;

  const NodeTable& nodes_;
  SlotCache<Shared<api::NodeRules>, RuleMatch> rules_{4096};
  SlotCache<Shared<api::Tolerations>, TaintMatch> tolerations_{1024};
};

}  // namespace berth
