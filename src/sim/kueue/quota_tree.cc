#include "sim/kueue/quota_tree.h"

#include "base/string_map.h"

namespace berth::kueue {

const QuotaNode::Account& QuotaNode::account(const FlavorResource& what) const {
  static const Account none;
  const Account* found = find_in(accounts_, what);
  return found != nullptr ? *found : none;
}

Wide QuotaNode::available(const FlavorResource& what) const {
  const Account& own = account(what);
  if (parent_ == nullptr) {
    return own.subtree - own.used;
  }
  Wide shared = parent_->available(what);
  if (own.quota.borrowing_limit) {
    shared = std::min(shared, own.subtree - own.kept() - own.used_of_parent() + *own.quota.borrowing_limit);
  }
  return std::max<Wide>(0, own.kept() - own.used) + shared;
}

Wide QuotaNode::potential(const FlavorResource& what) const {
  const Account& own = account(what);
  if (parent_ == nullptr) {
    return own.subtree;
  }
  const Wide all = own.kept() + parent_->potential(what);
  return own.quota.borrowing_limit ? std::min(all, own.subtree + *own.quota.borrowing_limit) : all;
}

int QuotaNode::borrowing_level(const FlavorResource& what, Wide more) const {
  const Account& own = account(what);
  if (own.used + more <= own.subtree || parent_ == nullptr) {
    return 0;
  }
  return 1 + parent_->borrowing_level(what, more - std::max<Wide>(0, own.kept() - own.used));
}

void QuotaNode::reserve(const Usage& usage, int sign) {
  for (const auto& [what, amount] : usage) {
    add_usage(what, sign * amount);
  }
}

void QuotaNode::add_usage(const FlavorResource& what, Wide amount) {
  Account& own = accounts_[what];
  const Wide before = own.used_of_parent();
  own.used += amount;
  if (parent_ != nullptr) {
    parent_->add_usage(what, own.used_of_parent() - before);
  }
}

void QuotaTree::grant(QuotaNode& node, const FlavorResource& what, Wide amount) {
  QuotaNode::Account& own = node.accounts_[what];
  const Wide lent = own.subtree - own.kept();
  own.subtree += amount;
  if (node.parent_ != nullptr) {
    grant(*node.parent_, what, own.subtree - own.kept() - lent);
  }
}

Result<> QuotaTree::read(const api::Input& input) {
  constexpr std::size_t deepest = 100;
  cluster_queues = read_all<ClusterQueue>(input);
  local_queues = read_all<LocalQueue>(input);
  flavors = read_all<ResourceFlavor>(input);
  topologies = read_all<TopologyLevels>(input);
  priority_classes = read_all<WorkloadPriorityClass>(input);
  std::vector<QuotaNode*> all;
  const auto add = [&](QuotaNode& node, const std::string& name, const std::string& parent, const Quotas& quotas) {
    node.name_ = name;
    if (!parent.empty()) {  // A cohort exists by being named.
      node.parent_ = &cohort_nodes_[parent];
      node.parent_->name_ = parent;
    }
    for (const auto& [what, quota] : quotas) {
      node.accounts_[what].quota = quota;
    }
    all.push_back(&node);
  };
  for (const auto& [name, cohort] : read_all<Cohort>(input)) {
    add(cohort_nodes_[name], name, cohort.parent, cohort.quotas);
  }
  for (const auto& [name, queue] : cluster_queues) {
    add(queue_nodes_[name], name, queue.cohort, queue.quotas);
  }
  for (const QuotaNode* node : all) {
    const QuotaNode* ancestor = node;
    for (std::size_t depth = 0; ancestor != nullptr && depth < deepest; ++depth) {
      ancestor = ancestor->parent_;
    }
    if (ancestor != nullptr) {
      return fail("the parents of Kueue's Cohort {:.253} go round in a circle, or are more than {}", ancestor->name_,
                  deepest);
    }
  }
  for (QuotaNode* node : all) {
    for (const auto& [what, account] : node->accounts_) {
      grant(*node, what, account.quota.nominal);
    }
  }
  return {};
}

std::string QuotaTree::why_inactive(const ClusterQueue& queue) const {
  for (const ResourceGroup& group : queue.groups) {
    for (const std::string& name : group.flavors) {
      const ResourceFlavor* flavor = find_in(flavors, name);
      if (flavor == nullptr) {
        return fmt::format("its ResourceFlavor {} is not in the input", name);
      }
      if (!flavor->topology.empty() && !topologies.contains(flavor->topology)) {
        return fmt::format("the Topology {} of its flavor {} is not in the input", flavor->topology, name);
      }
    }
  }
  return queue.is_stopped ? "it has a stopPolicy" : "";
}

}  // namespace berth::kueue
