#include "plugins/inter_pod_affinity/affinity_filter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "framework/filter_results.h"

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

void AffinityFilter::TermCountsList::add(const CycleState& cycle, const SelectorCounts& selector_counts,
                                         std::string_view topology_key, const NodeCounts& pods) {
  items_.resize(std::max(items_.size(), ++size_));
  TermCounts& term_counts = items_[size_ - 1];
  term_counts.selector_counts = &selector_counts;
  term_counts.pods = &pods;
  term_counts.topology_key = topology_key;
  const NodeTable& nodes = cycle.cluster.nodes();
  term_counts.counts.follow({.nodes = &nodes, .topology = &nodes.topology(topology_key)}, &pods);
}

void AffinityFilter::TermCountsList::remove_occupied(NodeSet& nodes) const {
  for (const TermCounts& term_counts : all()) {
    for (const DomainLevels::Level& level : term_counts.counts->levels()) {
      nodes -= level.nodes;
    }
  }
}

std::int64_t AffinityFilter::TermCountsList::focus(NodeId node) {
  std::int64_t sum = 0;
  for (TermCounts& term_counts : all()) {
    term_counts.is_labelled = term_counts.counts->topology().labelled().contains(node);
    sum += term_counts.counts->around(node);
  }
  return sum;
}

void AffinityFilter::filter(const CycleState& cycle, FilterResults& results) {
  const OwnTerms& own = terms_of(cycle);
  attracting_.clear();
  repelling_.clear();
  repelled_by_.clear();
  for (const auto& [term, selector_counts] : own.attracting) {
    attracting_.add(cycle, *selector_counts, term->topology_key, selector_counts->pods);
  }
  for (const auto& [term, selector_counts] : own.repelling) {
    repelling_.add(cycle, *selector_counts, term->topology_key, selector_counts->pods);
  }
  for (const SelectorCounts* selector_counts : cycle.shape.selected_by) {
    for (const HeldTerm& term : selector_counts->held) {
      if (forbids(term) && !term.holders.empty()) {
        repelled_by_.add(cycle, *selector_counts, term.topology_key, term.holders);
      }
    }
  }
  const bool is_repelled =
      std::ranges::any_of(repelled_by_.all(), [](const TermCounts& c) { return !c.counts->levels().empty(); });
  if (own.attracting.empty() && own.repelling.empty() && !is_repelled) {
    return;  // kube-scheduler stops here too, and so never sees the anti-affinity of a nominated pod.
  }
  if (!own.attracting.empty()) {
    attracts_self_ = cycle.shape.is_selected_by(*own.attracting.front().selector_counts);
    require_company(results.add({.tag = affinity_tag, .reads_pods = true}));
  }
  if (!own.repelling.empty()) {
    repelling_.remove_occupied(results.add({.tag = anti_affinity_tag, .reads_pods = true, .resolvable = true}));
  }
  repelled_by_.remove_occupied(results.add(
      {.tag = symmetry_tag, .reads_pods = true, .resolvable = true, .code = ReasonCode::existing_anti_affinity}));
}

// Namespaces are left out of account, which can only cost an attempt.
bool AffinityFilter::queueing_hint(const ClusterState& /*cluster*/, const PodShape& refused,
                                   const NodeChange& change) const {
  const auto selects = [](const PodShape& holder, const PodShape& target, bool repels) {
    return std::ranges::any_of(*holder.spec->pod_terms, [&](const api::PodTerm& term) {
      return term.required() && term.repels == repels && term.selector && term.selector->matches(*target.labels);
    });
  };
  // When the last pod that attracts it has left, it may be the first of its own group.
  return change.pod == nullptr || selects(refused, *change.pod, false) ||
         (change.has_left && (selects(refused, *change.pod, true) || selects(*change.pod, refused, true)));
}

void AffinityFilter::require_company(NodeSet& passing) {
  company_anywhere_ = 0;
  for (const TermCounts& term_counts : attracting_.all()) {
    passing &= term_counts.counts->topology().labelled();
    for (const DomainLevels::Level& level : term_counts.counts->levels()) {
      company_anywhere_ += level.pods * static_cast<std::int64_t>(level.domains);
    }
  }
  if (company_anywhere_ == 0 && attracts_self_) {
    return;  // The first of a group that attracts itself may go anywhere.
  }
  for (const TermCounts& term_counts : attracting_.all()) {
    scratch_.reset(passing.capacity());
    for (const DomainLevels::Level& level : term_counts.counts->levels()) {
      scratch_ |= level.nodes;
    }
    passing &= scratch_;
  }
}

std::string AffinityFilter::reason(const CycleState& /*cycle*/, std::size_t tag) const {
  if (tag == affinity_tag) {
    return "node(s) didn't match pod affinity rules";
  }
  return tag == anti_affinity_tag ? "node(s) didn't match pod anti-affinity rules"
                                  : "node(s) didn't satisfy existing pods anti-affinity rules";
}

const AffinityFilter::TermCounts* AffinityFilter::culprit(std::size_t tag, NodeId node, std::string& words) const {
  const TermCountsList& by_own_terms = tag == affinity_tag ? attracting_ : repelling_;
  const TermCounts* found = nullptr;
  words = "a pod that is nominated to this node stands in the way";
  for (const TermCounts& term_counts : (tag == symmetry_tag ? repelled_by_ : by_own_terms).all()) {
    const Topology& topology = term_counts.counts->topology();
    if (tag == affinity_tag && !topology.labelled().contains(node)) {
      words = fmt::format("has no label {}", term_counts.topology_key);
      return &term_counts;
    }
    if ((term_counts.counts->around(node) > 0) == (tag == affinity_tag)) {
      continue;
    }
    const std::string pods = describe(term_counts.selector_counts->selection);
    const std::string place = describe_place(topology, term_counts.topology_key, node);
    const std::string_view article = tag == affinity_tag ? "no" : "a";
    std::string cause = tag == symmetry_tag ? fmt::format("a pod {} keeps away pods with {}", place, pods)
                                            : fmt::format("{} pod with {} runs {}", article, pods, place);
    if (found == nullptr || cause < words) {  // The terms of other pods are in no particular order.
      found = &term_counts;
      words = std::move(cause);
    }
  }
  return found;
}

std::string AffinityFilter::detail(const CycleState& /*cycle*/, std::size_t tag, NodeId node) const {
  std::string words;
  culprit(tag, node, words);
  return words;
}

std::optional<PodId> AffinityFilter::blocker(const CycleState& cycle, std::size_t tag, NodeId node) const {
  std::string unused;
  const TermCounts* term_counts = tag == affinity_tag ? nullptr : culprit(tag, node, unused);
  if (term_counts == nullptr) {
    return std::nullopt;
  }
  const Topology& topology = term_counts->counts->topology();
  const auto is_near = [&](const NodeCount& count) {
    return topology.domain_of(count.node) == topology.domain_of(node);
  };
  const NodeId where =
      term_counts->pods->on(node).all() > 0 ? node : std::ranges::find_if(*term_counts->pods, is_near)->node;
  const auto holds_term = [&](const PodShape::Term& term) { return &term.held().holders == term_counts->pods; };
  return cycle.cluster.find_pod_info(where, [&](const PodShape& other) {
    return tag == symmetry_tag ? std::ranges::any_of(other.terms, holds_term)
                               : other.is_selected_by(*term_counts->selector_counts);
  });
}

// Affinity has no topology here: the first pod of its kind depends on there being none anywhere.
void AffinityFilter::depends_on(const CycleState& cycle, std::vector<CrossNodeRule>& cross_node_rules) {
  for (const PodShape::Term& term : cycle.shape.terms) {
    if (const HeldTerm& held = term.held(); held.weight == 0) {
      cross_node_rules.push_back({.pods = term.selector_counts,
                                  .topology_key = held.repels ? held.topology_key : "",
                                  .only_repels = held.repels});
    }
  }
}

void AffinityFilter::focus(const CycleState& /*cycle*/, NodeId node) {
  focus_ = node;
  attracting_.focus(node);
  fewest_company_ = std::numeric_limits<std::int32_t>::max();
  for (const TermCounts& term_counts : attracting_.all()) {
    fewest_company_ = std::min(fewest_company_, term_counts.counts->around(node));
  }
  company_added_ = 0;
  repelling_pods_ = repelling_.focus(node);
  repelled_by_pods_ = repelled_by_.focus(node);
}

void AffinityFilter::adjust(const CycleState& cycle, const PodAdjustment& change) {
  const auto& [id, other, sign, is_nominated_pod] = change;
  if (!attracting_.all().empty() && other.is_selected_by(*attracting_.all().front().selector_counts)) {
    company_added_ += sign;
  }
  for (const TermCounts& term_counts : repelling_.all()) {
    repelling_pods_ += term_counts.is_labelled && other.is_selected_by(*term_counts.selector_counts) ? sign : 0;
  }
  for (const PodShape::Term& term : other.terms) {
    if (forbids(term.held()) && cycle.shape.is_selected_by(*term.selector_counts) &&
        cycle.cluster.nodes().topology(term.held().topology_key).labelled().contains(focus_)) {
      repelled_by_pods_ += sign;
    }
  }
}

bool AffinityFilter::passes(std::size_t tag) const {
  if (tag != affinity_tag) {
    return (tag == anti_affinity_tag ? repelling_pods_ : repelled_by_pods_) <= 0;
  }
  const std::span<const TermCounts> terms = attracting_.all();
  const bool is_first = attracts_self_ && company_anywhere_ + (company_added_ * std::ssize(terms)) == 0;
  return std::ranges::all_of(terms, &TermCounts::is_labelled) && (fewest_company_ + company_added_ > 0 || is_first);
}

}  // namespace berth::plugins
