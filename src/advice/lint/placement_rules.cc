// The rules about affinity, spread and schedulers.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "advice/lint/growth.h"
#include "advice/lint/rules.h"
#include "api/directive_fields.h"
#include "base/text.h"

namespace berth::lint {
namespace {

bool selects(const RuleContext& review, const api::PodTerm& term, const Template& holder, const Template& other) {
  if (!term.selector || !term.selector->matches(*other.workload.pod.labels)) {
    return false;
  }
  const Scope scope = Scope::of(term, holder.namespace_name());
  const auto* known = find_in(review.inventory.namespaces, other.namespace_name());
  api::Labels labels = known != nullptr ? known->object : api::Labels();
  labels[api::namespace_name_label] = other.namespace_name();
  return std::ranges::count(scope.namespaces, other.namespace_name()) > 0 ||
         (scope.namespace_selector && scope.namespace_selector->matches(labels));
}

/// The nodes that the pod's node rules and tolerations let it onto.
NodeSet eligible_nodes(const ClusterState& cluster, const Template& found) {
  return cluster.matcher().match(found.spec().node_rules).allowed &
         cluster.matcher().match(found.spec().tolerations).allowed;
}

/// Calls `visit` with each required term that keeps a workload's own pods apart, and the domains that it has or can
/// get.
template <typename Visit>
void for_each_separation(RuleContext& review, Visit visit) {
  for (const Template& found : review.templates()) {
    for (const api::PodTerm& term : *found.spec().pod_terms) {
      if (!found.is_replicated() || !term.repels || !term.required() || !term.mismatch_label_keys.empty() ||
          !selects(review, term, found, found)) {
        continue;
      }
      const NodeSet nodes = eligible_nodes(review.cluster(), found);
      const Topology& topology = review.cluster().nodes().topology(term.topology_key);
      const std::size_t present = topology.domains_among(nodes);
      const std::size_t wanted = static_cast<std::size_t>(found.workload.replicas) + 1;
      const std::size_t more =
          present < wanted ? more_domains(*review.material.cluster, found.spec(), term.topology_key, nodes, wanted) : 0;
      // A node without the label takes any number of them.
      if ((!nodes.empty() || more > 0) && nodes.is_subset_of(topology.labelled())) {
        visit(found, term, static_cast<std::int64_t>(present + more));
      }
    }
  }
}

bool attracts(const api::PodTerm& term) { return !term.repels && term.required(); }

/// Whether a pod of `other` meets all of the required affinity of `holder`.
bool satisfies(const RuleContext& review, const Template& holder, const Template& other) {
  return std::ranges::all_of(*holder.spec().pod_terms, [&](const api::PodTerm& term) {
    return !attracts(term) || selects(review, term, holder, other);
  });
}

using Needs = std::map<const Template*, std::vector<const Template*>>;

/// The workloads that cannot start in an empty cluster, each with those that it would start beside.
Needs find_waiting(const RuleContext& review) {
  Needs waiting;
  for (const Template& found : review.templates()) {
    if (satisfies(review, found, found)) {
      continue;
    }
    std::vector<const Template*>& targets = waiting[&found];
    for (const Template& other : review.templates()) {
      if (satisfies(review, found, other)) {
        targets.push_back(&other);
      }
    }
  }
  const auto can_start = [&](const Needs::value_type& entry) {
    return entry.second.empty() ||
           std::ranges::any_of(entry.second, [&](const Template* target) { return !waiting.contains(target); });
  };
  while (std::erase_if(waiting, can_start) > 0) {
  }
  return waiting;
}

}  // namespace

void replicas_not_spread(RuleContext& review) {
  for (const Template& found : review.templates()) {
    const auto keeps_apart = [&](const api::PodTerm& term) {
      return term.repels && selects(review, term, found, found);
    };
    const auto is_by_zone = [&](const api::SpreadConstraint& constraint) {
      return constraint.topology_key.ends_with("zone") && constraint.selector &&
             constraint.selector->matches(*found.workload.pod.labels);
    };
    if (found.is_replicated() && found.workload.replicas > 1 &&
        std::ranges::none_of(*found.spec().pod_terms, keeps_apart) &&
        std::ranges::none_of(*found.spec().spread, is_by_zone)) {
      review.report(
          found, "replicas",
          fmt::format("has {} replicas with neither anti-affinity nor zone spread, so they may all fail together",
                      found.workload.replicas));
    }
  }
}

void too_few_domains(RuleContext& review) {
  for_each_separation(review, [&](const Template& found, const api::PodTerm& term, std::int64_t domains) {
    if (found.workload.replicas > domains) {
      review.report(found, "affinity",
                    fmt::format("wants {} replicas, one for each {}, and its nodes have only {}",
                                found.workload.replicas, term.topology_key, domains));
    }
  });
}

void no_room_to_surge(RuleContext& review) {
  for_each_separation(review, [&](const Template& found, const api::PodTerm& term, std::int64_t domains) {
    const api::Workload& workload = found.workload;
    if (workload.must_surge() && workload.replicas == domains &&
        std::ranges::count(term.match_label_keys, api::template_hash_label) == 0) {
      review.report(
          found, "affinity",
          fmt::format("has a replica for each {} of the {} there are, so a rollout stalls; set maxUnavailable to 1",
                      term.topology_key, domains));
    }
  });
}

void empty_selector(RuleContext& review) {
  for (const Template& found : review.templates()) {
    for (const api::PodTerm& term : *found.spec().pod_terms) {
      const std::string_view kind = term.repels ? "anti-affinity" : "affinity";
      if (!term.selector) {
        review.report(found, "affinity",
                      fmt::format("its {} by {} has no labelSelector, and so matches no pod", kind, term.topology_key));
      } else if (term.selector->empty() && term.match_label_keys.empty() && term.mismatch_label_keys.empty()) {
        review.report(
            found, "affinity",
            fmt::format("its {} by {} has an empty labelSelector, and so matches every pod", kind, term.topology_key));
      }
    }
    for (const api::SpreadConstraint& constraint : *found.spec().spread) {
      if (!constraint.selector || (constraint.selector->empty() && constraint.match_label_keys.empty())) {
        review.report(found, "topologySpreadConstraints",
                      fmt::format("its spread over {} selects no labels, and so counts no pod and spreads nothing",
                                  constraint.topology_key));
      }
    }
  }
  for (const auto& [key, budget] : review.inventory.budgets) {
    if (const std::optional<api::Selector>& selector = budget.object.selector; !selector || selector->empty()) {
      review.report(budget.source, selector ? "has an empty selector, and so covers every pod of its namespace"
                                            : "has no selector, and so covers no pod");
    }
  }
}

void unknown_topology_key(RuleContext& review) {
  const NodeTable& nodes = review.cluster().nodes();
  const auto check = [&](const Template& found, std::string_view field, const std::string& key) {
    const NodeSet& labelled = nodes.topology(key).labelled();
    if (labelled.empty() && more_domains(*review.material.cluster, found.spec(), key, labelled, 1) > 0) {
      return;
    }
    if (labelled.empty()) {
      review.report(found, field,
                    fmt::format("no node has the topologyKey {}{}", key, did_you_mean(key, nodes.label_keys())));
    } else if (const NodeSet lacking = eligible_nodes(review.cluster(), found) - labelled; !lacking.empty()) {
      review.report(found, field,
                    fmt::format("the topologyKey {} is missing on {} that it could run on, such as {}", key,
                                counted(lacking.count(), "node"), nodes.name(*lacking.begin())));
    }
  };
  for (const Template& found : review.templates()) {
    for (const api::PodTerm& term : *found.spec().pod_terms) {
      check(found, "affinity", term.topology_key);
    }
    for (const api::SpreadConstraint& constraint : *found.spec().spread) {
      check(found, "topologySpreadConstraints", constraint.topology_key);
    }
  }
}

void circular_affinity(RuleContext& review) {
  const Needs waiting = find_waiting(review);
  for (const Template& found : review.templates()) {
    if (!waiting.contains(&found)) {
      continue;
    }
    // Each of these waits only for others of them, so a walk must come back on itself.
    std::vector<std::string_view> walk;
    const Template* next = &found;
    do {
      next = waiting.at(next).front();
      walk.emplace_back(next->source.name);
    } while (next != &found && walk.size() < waiting.size());
    if (next == &found) {
      review.report(found, "affinity",
                    fmt::format("requires {}, so none of them can start first", fmt::join(walk, ", which requires ")));
    }
  }
}

void bad_annotation(RuleContext& review) {
  using api::PodAnnotations;
  const Scheduler& scheduler = review.material.scheduler;
  for (const Template& found : review.templates()) {
    for (const auto& [key, text] : api::directive_fields) {
      // The scheduler is asked about a pod with this one annotation, and nothing else that could hold it.
      PodAnnotations alone;
      alone.*text = (*found.spec().directives).*text;
      if ((alone.*text).empty()) {
        continue;
      }
      api::PodSpec spec{
          .handling = Shared(api::SchedulingSpec{.scheduler_name = found.spec().handling->scheduler_name}),
          .directives = Shared(std::move(alone))};
      if (scheduler.profile_of({.spec = Shared(spec)}) == nullptr) {
        spec.handling = Shared(api::SchedulingSpec{.scheduler_name = scheduler.profiles().front().scheduler_name});
      }
      if (auto flaw = scheduler.hold({.spec = Shared(spec)})) {
        review.report(found, key, std::move(*flaw));
      }
    }
  }
}

void unserved_scheduler(RuleContext& review) {
  std::vector<std::string_view> served{api::default_scheduler};
  std::ranges::transform(review.material.scheduler.profiles(), std::back_inserter(served), &Profile::scheduler_name);
  for (const Template& found : review.templates()) {
    if (const std::string& name = found.spec().handling->scheduler_name; std::ranges::count(served, name) == 0) {
      const std::string hint = did_you_mean(name, served);
      review.report(
          found, "schedulerName",
          fmt::format("no profile serves the schedulerName {}{}", name,
                      hint.empty() ? "; if another scheduler does, give its configuration with --config" : hint));
    }
  }
}

void packing_undone(RuleContext& review) {
  const std::vector<api::Origin>& origins = review.material.profile_origins;
  for (std::size_t position = 0; position < origins.size(); ++position) {
    const Profile& profile = review.material.scheduler.profiles()[position];
    if (profile.leans(ScoringStrategy::packs) && profile.leans(ScoringStrategy::spreads_siblings)) {
      review.report({.origin = origins[position], .name = "profile/" + profile.scheduler_name, .is_applied = true},
                    "packs, but still spreads each workload by default; give PodTopologySpread the args "
                    "{defaultingType: List, defaultConstraints: []}");
    }
  }
}

}  // namespace berth::lint
