#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>

#include "sim/autoscalers/estimate/batch.h"
#include "sim/autoscalers/fleet/offers.h"

namespace berth::scaling {

/// The values of one label, numbered across the nodes that there are and the offers. For the hostname each node is its
/// own domain, and new nodes are numbered after the others.
class Domains {
 public:
  static constexpr std::int32_t none = -1;

  Domains(const NodeTable& nodes, const Offers& offers, const std::string& key);

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] bool is_hostname() const { return is_hostname_; }
  [[nodiscard]] const std::vector<std::string>& values() const { return values_; }
  [[nodiscard]] std::int32_t of_node(NodeId node) const;
  /// Not for the hostname.
  [[nodiscard]] std::int32_t of_offer(OfferId offer) const;

  /// Counts a new node in or, with a `sign` of -1, out.
  void open(OfferId offer, std::int32_t sign);
  [[nodiscard]] bool has_new_node(std::int32_t domain) const { return opened_[static_cast<std::size_t>(domain)] > 0; }

 private:
  std::string key_;
  bool is_hostname_;
  const Topology* nodes_ = nullptr;
  const Topology* offers_ = nullptr;
  std::vector<std::string> values_;     ///< The nodes' come first, in the order of their Topology.
  std::vector<std::int32_t> by_offer_;  ///< By the offers' Domain.
  std::vector<std::int32_t> opened_;
};

/// A spread constraint or an affinity term, with the pods that it counts in each domain.
struct TopologyRule {
  enum class Kind : std::uint8_t { spread, affinity, anti_affinity };

  Kind kind = Kind::spread;
  const Domains* domains = nullptr;
  std::int32_t max_skew = 1;
  std::int32_t min_domains = 1;
  std::vector<bool> is_known;  ///< For spread, by domain: whether it counts even if no new node is there.
  absl::flat_hash_map<std::int32_t, std::int32_t> counts;
  std::int64_t total = 0;

  [[nodiscard]] std::int32_t count_in(std::int32_t domain) const {
    const std::int32_t* count = find_in(counts, domain);
    return count != nullptr ? *count : 0;
  }
  void add(std::int32_t domain, std::int32_t pods) {
    if (domain != Domains::none) {
      counts[domain] += pods;
      total += pods;
    }
  }
};

/// A rule as it binds one batch.
struct Constraint {
  const TopologyRule* rule = nullptr;
  bool counts_itself = false;
  bool is_hard = true;
  std::int32_t weight = 0;           ///< Of a preferred term.
  std::vector<std::int32_t> wanted;  ///< For spread: the domains that the pod's own node affinity leaves.

  [[nodiscard]] bool admits(std::int32_t domain) const;
  /// Sets `wanted`.
  void confine_to(const api::Selector& nodes);
};

/// The rules of some batches, and those that other pods hold against them. Valid while no node changes.
class TopologyRules {
 public:
  /// Spread counts the domains of `nodes`, and those of `counted_offers` although they have no node yet.
  TopologyRules(const ClusterState& cluster, const Offers& offers, std::span<const Batch> batches, NodeSet nodes,
                OfferSet counted_offers);

  /// By the batch's position. Each has yet to be confined.
  [[nodiscard]] const std::vector<Constraint>& constraints_of(std::size_t batch) const { return constraints_[batch]; }
  /// The rules that count its pods.
  [[nodiscard]] const std::vector<TopologyRule*>& counting(std::size_t batch) const { return counting_[batch]; }

  /// The hostname's domain for the new node of this number.
  [[nodiscard]] std::int32_t new_host(std::size_t number) const {
    return static_cast<std::int32_t>(nodes_.capacity() + number);
  }
  /// See Domains::open().
  void open(OfferId offer, std::int32_t sign);

 private:
  /// What tells one rule from another. The numbers are for those that agree in the rest.
  using Identity = std::tuple<const SelectorCounts*, TopologyRule::Kind, std::string, std::array<std::size_t, 4>>;

  /// With whether it is new.
  std::pair<TopologyRule&, bool> find_or_add(const Identity& identity);
  Constraint for_spread(const PodShape& pod, const api::SpreadConstraint& constraint);
  Constraint for_term(const PodShape& pod, const api::PodTerm& term);
  void add_held_against(const PodShape& pod, std::vector<Constraint>& constraints);

  const ClusterState& cluster_;
  const Offers& offers_;
  NodeSet nodes_;
  OfferSet counted_offers_;
  std::map<std::string, Domains> domains_;
  std::map<Identity, TopologyRule> rules_;
  std::vector<std::shared_ptr<const SelectorCounts>> selections_;  ///< Held, so that they are kept up.
  std::multimap<const SelectorCounts*, TopologyRule*> by_selection_;
  std::map<const HeldTerm*, TopologyRule*> by_holders_;
  std::vector<std::vector<Constraint>> constraints_;
  std::vector<std::vector<TopologyRule*>> counting_;
};

}  // namespace berth::scaling
