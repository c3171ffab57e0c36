#include "plugins/inter_pod_affinity/affinity_filter.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "engine/sieve.h"

namespace berth::plugins {
namespace {

constexpr std::size_t affinity_tag = 0;
constexpr std::size_t anti_affinity_tag = 1;
constexpr std::size_t symmetry_tag = 2;

bool forbids(const HeldTerm& term) { return term.repels && term.weight == 0; }

std::string describe(const Selection& selection) {
  std::vector<std::string> selectors;
  for (const Scope& scope : selection) {
    selectors.push_back(scope.selector ? scope.selector->to_string() : "a missing labelSelector");
  }
  return fmt::to_string(fmt::join(selectors, " and "));
}

std::string describe_place(const Topology& topology, std::string_view key, NodeId node) {
  const auto domain = topology.domain_of(node);
  return key == api::hostname_label || !domain ? "on the node" : fmt::format("in {}={}", key, topology.value(*domain));
}

}  // namespace

void AffinityFilter::Censuses::add(const Cycle& cycle, const Tally& tally, std::string_view topology_key,
                                   const NodeCounts& pods) {
  items_.resize(std::max(items_.size(), ++size_));
  Census& census = items_[size_ - 1];
  census.tally = &tally;
  census.pods = &pods;
  census.topology_key = topology_key;
  census.counts.count_all(cycle.cluster.nodes().topology(topology_key), pods);
}

void AffinityFilter::Censuses::remove_occupied(NodeSet& nodes) const {
  for (const Census& census : all()) {
    for (const Domain domain : census.counts.occupied()) {
      nodes -= census.counts.topology().nodes_in(domain);
    }
  }
}

std::int64_t AffinityFilter::Censuses::focus(NodeId node) {
  std::int64_t sum = 0;
  for (Census& census : all()) {
    census.is_labelled = census.counts.topology().labelled().contains(node);
    sum += census.counts.around(node);
  }
  return sum;
}

void AffinityFilter::filter(const Cycle& cycle, Sieve& sieve) {
  const OwnTerms& own = terms_of(cycle);
  attracting_.clear();
  repelling_.clear();
  repelled_by_.clear();
  for (const auto& [term, tally] : own.attracting) {
    attracting_.add(cycle, *tally, term->topology_key, tally->pods);
  }
  for (const auto& [term, tally] : own.repelling) {
    repelling_.add(cycle, *tally, term->topology_key, tally->pods);
  }
  for (const Tally* tally : cycle.shape.selected_by) {
    for (const HeldTerm& term : tally->held) {
      if (forbids(term) && !term.holders.empty()) {
        repelled_by_.add(cycle, *tally, term.topology_key, term.holders);
      }
    }
  }
  const bool is_repelled =
      std::ranges::any_of(repelled_by_.all(), [](const Census& c) { return !c.counts.occupied().empty(); });
  if (own.attracting.empty() && own.repelling.empty() && !is_repelled) {
    return;  // kube-scheduler stops here too, and so never sees the anti-affinity of a nominated pod.
  }
  if (!own.attracting.empty()) {
    attracts_self_ = cycle.shape.is_selected_by(*own.attracting.front().tally);
    require_company(sieve.add({.tag = affinity_tag, .reads_pods = true}));
  }
  if (!own.repelling.empty()) {
    repelling_.remove_occupied(sieve.add({.tag = anti_affinity_tag, .reads_pods = true, .curable = true}));
  }
  repelled_by_.remove_occupied(sieve.add({.tag = symmetry_tag, .reads_pods = true, .curable = true}));
}

// Namespaces are left out of account, which can only cost an attempt.
bool AffinityFilter::queueing_hint(const ClusterState& /*cluster*/, const PodShape& refused,
                                   const ClusterEvent& event) const {
  const auto selects = [](const PodShape& holder, const PodShape& target, bool repels) {
    return std::ranges::any_of(*holder.spec->pod_terms, [&](const api::PodTerm& term) {
      return term.required() && term.repels == repels && term.selector && term.selector->matches(*target.labels);
    });
  };
  // When the last pod that attracts it has left, it may be the first of its own group.
  return event.pod == nullptr || selects(refused, *event.pod, false) ||
         (event.change == Changes::pod_left &&
          (selects(refused, *event.pod, true) || selects(*event.pod, refused, true)));
}

void AffinityFilter::require_company(NodeSet& passing) {
  company_anywhere_ = 0;
  for (const Census& census : attracting_.all()) {
    passing &= census.counts.topology().labelled();
    for (const Domain domain : census.counts.occupied()) {
      company_anywhere_ += census.counts.in(domain);
    }
  }
  if (company_anywhere_ == 0 && attracts_self_) {
    return;  // The first of a group that attracts itself may go anywhere.
  }
  for (const Census& census : attracting_.all()) {
    scratch_.reset(passing.capacity());
    for (const Domain domain : census.counts.occupied()) {
      scratch_ |= census.counts.topology().nodes_in(domain);
    }
    passing &= scratch_;
  }
}

std::string AffinityFilter::reason(const Cycle& /*cycle*/, std::size_t tag) const {
  if (tag == affinity_tag) {
    return "node(s) didn't match pod affinity rules";
  }
  return tag == anti_affinity_tag ? "node(s) didn't match pod anti-affinity rules"
                                  : "node(s) didn't satisfy existing pods anti-affinity rules";
}

const AffinityFilter::Census* AffinityFilter::culprit(std::size_t tag, NodeId node, std::string& words) const {
  const Censuses& by_own_terms = tag == affinity_tag ? attracting_ : repelling_;
  const Census* found = nullptr;
  words = "a pod that is nominated to this node stands in the way";
  for (const Census& census : (tag == symmetry_tag ? repelled_by_ : by_own_terms).all()) {
    const Topology& topology = census.counts.topology();
    if (tag == affinity_tag && !topology.labelled().contains(node)) {
      words = fmt::format("has no label {}", census.topology_key);
      return &census;
    }
    if ((census.counts.around(node) > 0) == (tag == affinity_tag)) {
      continue;
    }
    const std::string pods = describe(census.tally->selection);
    const std::string place = describe_place(topology, census.topology_key, node);
    const std::string_view article = tag == affinity_tag ? "no" : "a";
    std::string cause = tag == symmetry_tag ? fmt::format("a pod {} keeps away pods with {}", place, pods)
                                            : fmt::format("{} pod with {} runs {}", article, pods, place);
    if (found == nullptr || cause < words) {  // The terms of other pods are in no particular order.
      found = &census;
      words = std::move(cause);
    }
  }
  return found;
}

std::string AffinityFilter::detail(const Cycle& /*cycle*/, std::size_t tag, NodeId node) const {
  std::string words;
  culprit(tag, node, words);
  return words;
}

std::optional<PodId> AffinityFilter::blocker(const Cycle& cycle, std::size_t tag, NodeId node) const {
  std::string unused;
  const Census* census = tag == affinity_tag ? nullptr : culprit(tag, node, unused);
  if (census == nullptr) {
    return std::nullopt;
  }
  const Topology& topology = census->counts.topology();
  const auto is_near = [&](const NodeCount& count) {
    return topology.domain_of(count.node) == topology.domain_of(node);
  };
  const NodeId where = census->pods->on(node).all() > 0 ? node : std::ranges::find_if(*census->pods, is_near)->node;
  const auto holds_term = [&](const PodShape::Term& term) { return &term.held().holders == census->pods; };
  return cycle.cluster.find_resident(where, [&](const PodShape& other) {
    return tag == symmetry_tag ? std::ranges::any_of(other.terms, holds_term) : other.is_selected_by(*census->tally);
  });
}

// Affinity has no topology here: the first pod of its kind depends on there being none anywhere.
void AffinityFilter::depends_on(const Cycle& cycle, std::vector<Dependence>& dependences) {
  for (const PodShape::Term& term : cycle.shape.terms) {
    if (const HeldTerm& held = term.held(); held.weight == 0) {
      dependences.push_back(
          {.pods = term.tally, .topology_key = held.repels ? held.topology_key : "", .only_repels = held.repels});
    }
  }
}

void AffinityFilter::focus(const Cycle& /*cycle*/, NodeId node) {
  focus_ = node;
  attracting_.focus(node);
  fewest_company_ = std::numeric_limits<std::int32_t>::max();
  for (const Census& census : attracting_.all()) {
    fewest_company_ = std::min(fewest_company_, census.counts.around(node));
  }
  company_added_ = 0;
  repelling_pods_ = repelling_.focus(node);
  repelled_by_pods_ = repelled_by_.focus(node);
}

void AffinityFilter::adjust(const Cycle& cycle, const Adjustment& change) {
  const auto& [id, other, sign, is_nominee] = change;
  if (!attracting_.all().empty() && other.is_selected_by(*attracting_.all().front().tally)) {
    company_added_ += sign;
  }
  for (const Census& census : repelling_.all()) {
    repelling_pods_ += census.is_labelled && other.is_selected_by(*census.tally) ? sign : 0;
  }
  for (const PodShape::Term& term : other.terms) {
    if (forbids(term.held()) && cycle.shape.is_selected_by(*term.tally) &&
        cycle.cluster.nodes().topology(term.held().topology_key).labelled().contains(focus_)) {
      repelled_by_pods_ += sign;
    }
  }
}

bool AffinityFilter::passes(std::size_t tag) const {
  if (tag != affinity_tag) {
    return (tag == anti_affinity_tag ? repelling_pods_ : repelled_by_pods_) <= 0;
  }
  const std::span<const Census> terms = attracting_.all();
  const bool is_first = attracts_self_ && company_anywhere_ + (company_added_ * std::ssize(terms)) == 0;
  return std::ranges::all_of(terms, &Census::is_labelled) && (fewest_company_ + company_added_ > 0 || is_first);
}

}  // namespace berth::plugins
