#include "sim/autoscalers/estimate/topology_rules.h"

#include <algorithm>

#include "state/topology_spread.h"

namespace berth::scaling {

Domains::Domains(const NodeTable& nodes, const Offers& offers, const std::string& key)
    : key_(key), is_hostname_(key == api::hostname_label) {
  if (is_hostname_) {
    return;
  }
  nodes_ = &nodes.topology(key);
  offers_ = &offers.topology(key);
  for (std::size_t domain = 0; domain < nodes_->domain_count(); ++domain) {
    values_.push_back(nodes_->value(static_cast<Domain>(domain)));
  }
  for (std::size_t domain = 0; domain < offers_->domain_count(); ++domain) {
    const std::string& value = offers_->value(static_cast<Domain>(domain));
    const std::optional<Domain> shared = nodes_->find(value);
    by_offer_.push_back(static_cast<std::int32_t>(shared ? index(*shared) : values_.size()));
    if (!shared) {
      values_.push_back(value);
    }
  }
  opened_.resize(values_.size());
}

std::int32_t Domains::of_node(NodeId node) const {
  if (is_hostname_) {
    return static_cast<std::int32_t>(index(node));
  }
  const std::optional<Domain> domain = nodes_->domain_of(node);
  return domain ? static_cast<std::int32_t>(index(*domain)) : none;
}

std::int32_t Domains::of_offer(OfferId offer) const {
  const std::optional<Domain> domain = offers_->domain_of(offer);
  return domain ? by_offer_[index(*domain)] : none;
}

void Domains::open(OfferId offer, std::int32_t sign) {
  if (const std::int32_t domain = is_hostname_ ? none : of_offer(offer); domain != none) {
    opened_[static_cast<std::size_t>(domain)] += sign;
  }
}

bool Constraint::admits(std::int32_t domain) const {
  using enum TopologyRule::Kind;
  if (domain == Domains::none) {
    return rule->kind == anti_affinity;
  }
  const std::int32_t count = rule->count_in(domain);
  if (rule->kind != spread) {
    return rule->kind == anti_affinity ? count == 0 : count > 0 || (counts_itself && rule->total == 0);
  }
  // A new node can always be had, so the emptiest host has none of the pods.
  std::int32_t lowest = count;
  std::int32_t domains = 0;
  for (const std::int32_t other : wanted) {
    if (other == domain || rule->is_known[static_cast<std::size_t>(other)] || rule->domains->has_new_node(other)) {
      lowest = std::min(lowest, rule->count_in(other));
      ++domains;
    }
  }
  return count + (counts_itself ? 1 : 0) - (domains < rule->min_domains ? 0 : lowest) <= rule->max_skew;
}

void Constraint::confine_to(const api::Selector& nodes) {
  const std::vector<std::string>& values = rule->domains->values();
  wanted.clear();
  for (std::size_t domain = 0; rule->kind == TopologyRule::Kind::spread && domain < values.size(); ++domain) {
    if (std::ranges::all_of(nodes.requirements(), [&](const api::Requirement& requirement) {
          return requirement.key != rule->domains->key() || requirement.accepts(&values[domain]);
        })) {
      wanted.push_back(static_cast<std::int32_t>(domain));
    }
  }
}

TopologyRules::TopologyRules(const ClusterState& cluster, const Offers& offers, std::span<const Batch> batches,
                             NodeSet nodes, OfferSet counted_offers)
    : cluster_(cluster), offers_(offers), nodes_(std::move(nodes)), counted_offers_(std::move(counted_offers)) {
  for (const Batch& batch : batches) {
    std::vector<Constraint>& own = constraints_.emplace_back();
    for (const api::SpreadConstraint& constraint : *batch.shape->spec->spread) {
      own.push_back(for_spread(*batch.shape, constraint));
    }
    for (const api::PodTerm& term : *batch.shape->spec->pod_terms) {
      own.push_back(for_term(*batch.shape, term));
    }
    add_held_against(*batch.shape, own);
  }
  for (const Batch& batch : batches) {
    std::vector<TopologyRule*>& rules = counting_.emplace_back();
    for (const SelectorCounts* selection : batch.shape->selected_by) {
      for (auto [entry, last] = by_selection_.equal_range(selection); entry != last; ++entry) {
        rules.push_back(entry->second);
      }
    }
    for (const PodShape::Term& term : batch.shape->terms) {
      if (TopologyRule* const* rule = find_in(by_holders_, &term.held())) {
        rules.push_back(*rule);
      }
    }
  }
}

void TopologyRules::open(OfferId offer, std::int32_t sign) {
  for (auto& [key, domains] : domains_) {
    domains.open(offer, sign);
  }
}

std::pair<TopologyRule&, bool> TopologyRules::find_or_add(const Identity& identity) {
  const auto& [selection, kind, key, numbers] = identity;
  const Domains& domains = domains_.try_emplace(key, cluster_.nodes(), offers_, key).first->second;
  const auto [entry, is_new] = rules_.try_emplace(identity, TopologyRule{.kind = kind, .domains = &domains});
  return {entry->second, is_new};
}

Constraint TopologyRules::for_spread(const PodShape& pod, const api::SpreadConstraint& constraint) {
  const auto selected = spread_pods(cluster_, pod, constraint.selector_for(*pod.labels));
  const auto [rule, is_new] =
      find_or_add({selected.get(),
                   TopologyRule::Kind::spread,
                   constraint.topology_key,
                   {static_cast<std::size_t>(constraint.max_skew), static_cast<std::size_t>(constraint.min_domains),
                    constraint.honor_node_affinity ? pod.spec->node_rules.hash() : 1,
                    constraint.honor_taints ? pod.spec->tolerations.hash() : 1}});
  Constraint use{.rule = &rule, .counts_itself = selected && pod.is_selected_by(*selected), .is_hard = constraint.hard};
  if (!is_new) {
    return use;
  }
  rule.max_skew = constraint.max_skew;
  rule.min_domains = constraint.min_domains;
  NodeSet included = nodes_;
  cluster_.matcher().keep_included(constraint, *pod.spec, included);
  if (!rule.domains->is_hostname()) {
    const OfferSet counted =
        constraint.honor_taints ? counted_offers_ & offers_.tolerated_by(pod.spec->tolerations) : counted_offers_;
    const Topology& of_nodes = cluster_.nodes().topology(constraint.topology_key);
    const Topology& of_offers = offers_.topology(constraint.topology_key);
    for (const std::string& value : rule.domains->values()) {
      const auto has = [&](const Topology& topology, const NodeSet& members) {
        const std::optional<Domain> domain = topology.find(value);
        return domain && members.intersects(topology.nodes_in(*domain));
      };
      rule.is_known.push_back(has(of_nodes, included) || has(of_offers, counted));
    }
  }
  if (selected) {
    selections_.push_back(selected);
    by_selection_.emplace(selected.get(), &rule);
    for (const NodeCount& count : selected->pods) {
      if (included.contains(count.node)) {
        rule.add(rule.domains->of_node(count.node), count.live);
      }
    }
  }
  return use;
}

Constraint TopologyRules::for_term(const PodShape& pod, const api::PodTerm& term) {
  using enum TopologyRule::Kind;
  const auto selected = cluster_.selector_counts({Scope::of(term, pod.namespace_name)});
  const auto [rule, is_new] =
      find_or_add({selected.get(), term.repels ? anti_affinity : affinity, term.topology_key, {}});
  if (is_new) {
    selections_.push_back(selected);
    by_selection_.emplace(selected.get(), &rule);
    for (const NodeCount& count : selected->pods) {
      rule.add(rule.domains->of_node(count.node), count.all());
    }
  }
  return {
      .rule = &rule, .counts_itself = pod.is_selected_by(*selected), .is_hard = term.required(), .weight = term.weight};
}

void TopologyRules::add_held_against(const PodShape& pod, std::vector<Constraint>& constraints) {
  for (const SelectorCounts* selection : pod.selected_by) {
    for (std::size_t position = 0; position < selection->held.size(); ++position) {
      const HeldTerm& term = selection->held[position];
      if (!term.repels || term.weight != 0) {
        continue;
      }
      const auto [rule, is_new] =
          find_or_add({selection, TopologyRule::Kind::anti_affinity, term.topology_key, {position + 1}});
      by_holders_[&term] = &rule;
      for (const NodeCount& count : is_new ? term.holders : NodeCounts()) {
        rule.add(rule.domains->of_node(count.node), count.all());
      }
      constraints.push_back({.rule = &rule});
    }
  }
}

}  // namespace berth::scaling
