#pragma once

#include "api/manifest.h"
#include "sim/kueue/objects.h"

namespace berth::kueue {

/// A ClusterQueue or a cohort, with what it and those below it have and use.
class QuotaNode {
 public:
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const QuotaNode* parent() const { return parent_; }
  [[nodiscard]] const QuotaNode& root() const { return parent_ != nullptr ? parent_->root() : *this; }
  [[nodiscard]] bool is_within(const QuotaNode& other) const {
    return this == &other || (parent_ != nullptr && parent_->is_within(other));
  }

  /// Its own quota, and what those below it lend.
  [[nodiscard]] Wide subtree_quota(const FlavorResource& what) const { return account(what).subtree; }
  [[nodiscard]] Wide used(const FlavorResource& what) const { return account(what).used; }
  /// What it can get now, borrowing included. It is below zero where too much has been admitted.
  [[nodiscard]] Wide available(const FlavorResource& what) const;
  /// What it could get if nothing were admitted.
  [[nodiscard]] Wide potential(const FlavorResource& what) const;
  /// How far up it has to go for this much more. Zero within its own quota.
  [[nodiscard]] int borrowing_level(const FlavorResource& what, Wide more) const;

  /// With a `sign` of -1 it gives the usage back.
  void reserve(const Usage& usage, int sign);

 private:
  friend class QuotaTree;

  struct Account {
    Quota quota;
    Wide subtree = 0;
    Wide used = 0;

    /// The part that it lends to nobody.
    [[nodiscard]] Wide kept() const {
      return quota.lending_limit ? std::max<Wide>(0, subtree - *quota.lending_limit) : 0;
    }
    [[nodiscard]] Wide used_of_parent() const { return std::max<Wide>(0, used - kept()); }
  };

  [[nodiscard]] const Account& account(const FlavorResource& what) const;
  void add_usage(const FlavorResource& what, Wide amount);

  std::string name_;
  QuotaNode* parent_ = nullptr;
  std::map<FlavorResource, Account> accounts_;
};

/// All of Kueue's settings in an input, and the quota that is reserved.
class QuotaTree {
 public:
  QuotaTree() = default;
  QuotaTree(const QuotaTree&) = delete;
  QuotaTree& operator=(const QuotaTree&) = delete;
  ~QuotaTree() = default;

  /// Call once.
  Result<> read(const api::Input& input);

  /// Requires the name of one of `cluster_queues`.
  [[nodiscard]] QuotaNode& node(const std::string& cluster_queue) { return queue_nodes_.at(cluster_queue); }
  [[nodiscard]] const QuotaNode& node(const std::string& cluster_queue) const { return queue_nodes_.at(cluster_queue); }
  /// Why it admits nothing at all. Empty if it is active.
  [[nodiscard]] std::string why_inactive(const ClusterQueue& queue) const;

  // By "namespace/name", or the name alone.
  std::map<std::string, ClusterQueue> cluster_queues;
  std::map<std::string, LocalQueue> local_queues;
  std::map<std::string, ResourceFlavor> flavors;
  std::map<std::string, TopologyLevels> topologies;
  std::map<std::string, WorkloadPriorityClass> priority_classes;

 private:
  /// Adds to a node's subtree quota, and to its ancestors' what that lets it lend.
  static void grant(QuotaNode& node, const FlavorResource& what, Wide amount);

  std::map<std::string, QuotaNode> queue_nodes_;
  std::map<std::string, QuotaNode> cohort_nodes_;
};

/// The last word of the input on each object of a kind, by its key. What is applied comes after what is stored.
template <typename T>
std::map<std::string, T> read_all(const api::Input& input) {
  std::map<std::string, T> all;
  for (const api::Manifest& manifest : input.manifests) {
    if (const T* object = api::get_custom<T>(manifest.object)) {
      const auto [entry, is_new] = all.try_emplace(object->meta.key(), *object);
      if (!is_new && (manifest.is_applied() || !entry->second.meta.uid.empty())) {
        entry->second = *object;
      }
    }
  }
  return all;
}

}  // namespace berth::kueue
