#include "plugins/inter_pod_affinity/own_terms.h"

namespace berth::plugins {
namespace {

Scope scope_of(const api::PodTerm& term, const CycleState& cycle) {
  Scope scope = Scope::of(term, cycle.shape.namespace_name);
  // kube-scheduler also tries an incoming pod's namespaceSelector on an empty set of labels, so one made only of
  // NotIn and DoesNotExist takes in every namespace. The terms of running pods are not affected.
  if (cycle.cluster.features().has(api::Feature::namespace_selector_overreaches) && scope.namespace_selector &&
      scope.namespace_selector->matches({})) {
    scope.namespace_selector.emplace();
  }
  return scope;
}

}  // namespace

const OwnTerms& OwnTermCache::terms_of(const CycleState& cycle) {
  if (!cycle.shape.spec->pod_terms) {
    return none_;
  }
  auto [terms, hit] = cache_.lookup(cycle.shape.serial);
  if (hit) {
    return terms;
  }
  terms = {};
  Selection wanted;
  for (const api::PodTerm& term : *cycle.shape.spec->pod_terms) {
    if (term.required() && !term.repels) {
      wanted.push_back(scope_of(term, cycle));
      terms.attracting.push_back({.term = &term});
    } else {
      (term.required() ? terms.repelling : terms.preferred)
          .push_back({.term = &term, .selector_counts = cycle.cluster.selector_counts({scope_of(term, cycle)})});
    }
  }
  for (OwnTerms::Term& term : terms.attracting) {
    term.selector_counts = cycle.cluster.selector_counts(wanted);
  }
  return terms;
}

}  // namespace berth::plugins
