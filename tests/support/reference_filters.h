#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "support/reference_nodes.h"
#include "support/reference_volumes.h"

namespace berth::test::reference {

struct FilterStatus {
  std::vector<std::string> plugins;  ///< All that refuse, in the order in which kube-scheduler runs them.
  bool is_unresolvable = false;      ///< The first of them says that no eviction would help.
  bool with_nominated = false;       ///< This is the verdict with the pods that are nominated to the node.

  [[nodiscard]] bool passes() const { return plugins.empty(); }
};

/// The default profile's filters, for one pod. It counts the whole cluster afresh when it is made.
class Filters {
 public:
  Filters(const Model& model, const api::Pod& pod);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const api::Pod& pod() const { return pod_; }
  [[nodiscard]] const Snapshot& nodes() const { return snapshot_; }
  [[nodiscard]] const VolumeFilters& volumes() const { return volumes_; }

  /// The node must do both with the nominated pods of no lower priority and without them.
  [[nodiscard]] FilterStatus run(const NodeInfo& info, const Pods& removed = {}) const;

 private:
  enum class Code : std::uint8_t { success, unschedulable, unresolvable };

  struct SpreadCounts {
    const api::SpreadConstraint* constraint = nullptr;
    std::map<std::string, std::int64_t> by_domain;
    std::set<std::pair<std::int64_t, std::string>> ascending;
  };

  struct AffinityCounts {
    DomainSums attracting;  ///< The pods that match all of the pod's required affinity terms.
    DomainSums repelling;   ///< Required anti-affinity, either way.
  };

  [[nodiscard]] SpreadCounts count_spread(const api::SpreadConstraint& constraint) const;
  void count_affinity(const api::Pod& other, const api::Node& node, std::int64_t sign, AffinityCounts& counts) const;
  [[nodiscard]] bool attracts(const api::Pod& other) const;

  [[nodiscard]] FilterStatus run_once(const NodeTrial& trial) const;
  [[nodiscard]] bool ports_are_free(const NodeTrial& trial) const;
  [[nodiscard]] Code resources(const NodeTrial& trial) const;
  [[nodiscard]] Code spread(const NodeTrial& trial) const;
  [[nodiscard]] Code affinity(const NodeTrial& trial) const;

  const Model& model_;
  const api::Pod& pod_;
  Snapshot snapshot_;
  VolumeFilters volumes_;
  std::string refusing_pre_filter_;
  api::ResourceList requests_;
  std::vector<SpreadCounts> spread_;
  api::PodTerms attracting_terms_;
  AffinityCounts affinity_;
};

/// Filters every node, and scores those that pass.
Verdicts judge(const Filters& filters);

}  // namespace berth::test::reference
