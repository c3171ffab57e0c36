#include "sim/admission/apply_policy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "api/label_value.h"
#include "base/string_map.h"
#include "base/text.h"
#include "expr/syntax.h"
#include "sim/admission/exclusive.h"
#include "sim/admission/hints.h"
#include "sim/admission/merge_placement.h"
#include "sim/admission/provenance.h"

namespace berth {
namespace {

constexpr auto policy_labels = std::to_array<std::string_view>({"git-repo", "commit-sha", "env-type", "schedule"});

api::Labels labels_for(const Provenance& provenance) {
  const api::RepositoryBinding* binding = provenance.binding;
  if (binding == nullptr) {
    return {};
  }
  return {{"git-repo", api::label_value(binding->repository)},
          {"commit-sha", provenance.commit.substr(0, 63)},
          {"env-type", binding->environment},
          {"schedule", api::label_value(fmt::to_string(fmt::join(binding->policies, ".")))}};
}

/// Elsewhere those labels may mean anything.
bool owns_labels_in(const std::string& namespace_name, const PolicyCache& cache) {
  const auto lists = [&](const api::RepositoryBinding& one) { return matches_any(one.namespaces, namespace_name); };
  return std::ranges::any_of(cache.trust_store.policies,
                             [&](const auto& entry) { return std::ranges::any_of(entry.second.bindings, lists); });
}

// A controller that selects on a label which is then changed would make pods without end.
Result<> relabel(const api::Labels& wanted, PolicyResult& policy_result) {
  for (const std::string_view key : policy_labels) {
    const std::string* own = policy_result.pod.meta.labels->find(key);
    if (own == nullptr || (wanted.contains(key) && wanted.value_or(key, "") == *own)) {
      continue;
    }
    if (policy_result.pod.meta.owner) {
      return fail("the label {} is for berth to set in this namespace; take it off the pod's template", key);
    }
    policy_result.warnings.push_back(fmt::format("its own label {} is dropped, since that is for berth to set", key));
  }
  api::Labels labels = without_policy_labels(*policy_result.pod.meta.labels);
  labels.fill_from(wanted);
  policy_result.pod.meta.labels = Shared(std::move(labels));
  return {};
}

Result<std::vector<const api::Placement*>> placements_of(const Provenance& provenance, const PolicyCache& cache) {
  std::vector<const api::Placement*> placements;
  for (const std::string& name :
       provenance.binding != nullptr ? provenance.binding->policies : std::vector<std::string>()) {
    placements.push_back(cache.find_placement(name, *provenance.policy));
    if (placements.back() == nullptr) {
      return fail("the SchedulingPolicy {} binds it to the policy {}, and there is none of that name",
                  provenance.policy->meta.name, name);
    }
  }
  return placements;
}

/// Without policies, a Compose file should need nothing beside it.
Result<> set_class(const std::string& name, const PolicyCache& cache, api::Pod& pod) {
  const api::PriorityClass* chosen = find_in(cache.classes, name);
  if (chosen == nullptr && api::has_rules(cache.trust_store.policies)) {
    return fail("its policy gives it the PriorityClass {}, and there is none of that name", name);
  }
  const api::PriorityClass& known = chosen != nullptr ? *chosen : usual_high_class;
  revise(pod.spec, [&](api::PodSpec& spec) {
    revise(spec.handling, [&](api::SchedulingSpec& handling) {
      handling.priority_class = name;
      handling.priority = known.value;
      handling.may_preempt = known.may_preempt;
    });
  });
  return {};
}

/// Adds to a refusal why the pod did not come under a policy, which is often its cause.
Result<> with_doubts(const Result<>& outcome, const Provenance& provenance) {
  if (outcome || provenance.doubts.empty()) {
    return outcome;
  }
  return fail("{}; {}", outcome.error().message, fmt::join(provenance.doubts, "; "));
}

Result<PolicyResult> rule(const api::Pod& pod, const PolicyCache& cache) {
  const Result<api::Placement> hinted = placement_of_hints(pod, cache);
  BERTH_TRY(hinted);
  const Provenance provenance = trace(pod, cache);
  auto placements = placements_of(provenance, cache);
  BERTH_TRY(placements);
  PolicyResult policy_result{.pod = pod, .warnings = provenance.doubts};
  BERTH_TRY(owns_labels_in(pod.meta.namespace_name, cache) ? relabel(labels_for(provenance), policy_result)
                                                           : Result<>());

  // What comes later overrides, and a policy must have the last word.
  std::vector<const api::Placement*> all{&*hinted};
  all.insert(all.end(), placements->begin(), placements->end());
  BERTH_TRY(merge_placements(all, policy_result.pod, policy_result.warnings));
  const api::Placement outside{.node_rules = {.required = terms_to_stay_out(policy_result.pod, *placements, cache)}};
  BERTH_TRY(merge_placements(std::array{&outside}, policy_result.pod, policy_result.warnings));
  std::string priority_class;
  for (const api::Placement* placement : all) {
    priority_class = placement->priority_class.empty() ? priority_class : placement->priority_class;
  }
  BERTH_TRY(priority_class.empty() ? Result<>() : set_class(priority_class, cache, policy_result.pod));

  const api::Placement allowed_class{.priority_class = hinted->priority_class};
  placements->push_back(&allowed_class);
  const api::PodSpec& spec = *policy_result.pod.spec;
  const PoolAccess pool_access{.tolerations = *spec.tolerations,
                               .priority_class = spec.handling->priority_class,
                               .node_selector = spec.node_rules->selector,
                               .node_name = pod.node_name};
  BERTH_TRY(with_doubts(check_exclusive(pool_access, *placements, cache), provenance));
  return policy_result;
}

Result<> check_flaws(const api::SchedulingPolicies& policies) {
  for (const auto& [name, policy] : policies) {
    if (!policy.flaw.empty()) {
      return fail("the SchedulingPolicy {} cannot be understood: {}", name, policy.flaw);
    }
  }
  return {};
}

/// Refuses a pod whose images could not have brought it to this node.
Result<> check_node(const Provenance& provenance, const std::string& node, const PolicyCache& cache) {
  const auto placements = placements_of(provenance, cache);
  BERTH_TRY(placements);
  return with_doubts(check_exclusive({.node_name = node}, *placements, cache), provenance);
}

/// `environment` is the one that the pod was placed as, if any.
Result<> check_new_images(const Provenance& earlier, const api::Pod& after, const std::string* environment,
                          const PolicyCache& cache) {
  BERTH_TRY(check_flaws(cache.trust_store.policies));
  const Provenance later = trace(after, cache);
  if (environment != nullptr && (later.binding == nullptr || later.binding->environment != *environment)) {
    return with_doubts(fail("it was placed as {}, and its new images are not all bound to that", *environment), later);
  }
  if (!after.node_name.empty()) {
    return check_node(later, after.node_name, cache);
  }
  // A Binding that was allowed for the old images may be on its way.
  if (const api::Placement* lost = later.first_missing(earlier.exclusive)) {
    return with_doubts(fail("it comes under the policy {}, and with its new images it would not", lost->name), later);
  }
  return {};
}

}  // namespace

api::Labels without_policy_labels(api::Labels labels) {
  std::ranges::for_each(policy_labels, [&](std::string_view key) { labels.erase(key); });
  return labels;
}

Result<PolicyResult> apply_policy(const api::Pod& pod, const PolicyCache& cache, bool is_compose) {
  const api::SchedulingPolicies& policies = cache.trust_store.policies;
  if (api::is_exempt(policies, pod.meta.namespace_name)) {
    return PolicyResult{.pod = pod};
  }
  BERTH_TRY(check_flaws(policies));
  Result<PolicyResult> policy_result = rule(pod, cache);
  if (api::has_rules(policies) || is_compose) {
    return policy_result;
  }
  PolicyResult untouched{.pod = pod};
  if (!policy_result || policy_result->pod.spec != pod.spec) {
    untouched.warnings.emplace_back(
        "its scheduling annotations have no effect without a SchedulingPolicy that allows them");
  }
  return untouched;
}

Result<> check_change(const api::Pod& before, const api::Pod& after, const PolicyCache& cache) {
  const std::string& namespace_name = after.meta.namespace_name;
  if (api::is_exempt(cache.trust_store.policies, namespace_name)) {
    return {};
  }
  const bool owns_labels = owns_labels_in(namespace_name, cache);
  // The labels are the record of how it was placed. Its commit may since have been forgotten.
  const bool was_bound = owns_labels && std::ranges::all_of(policy_labels, [&](std::string_view key) {
                           return before.meta.labels->contains(key);
                         });
  for (const std::string_view key : policy_labels) {
    if (const std::string* value = after.meta.labels->find(key);
        value != nullptr ? owns_labels && *value != before.meta.labels->value_or(key, "") : was_bound) {
      return fail("the label {} is for berth to set in this namespace", key);
    }
  }
  const Provenance provenance = trace(before, cache);
  const auto placements = placements_of(provenance, cache).value_or(std::vector<const api::Placement*>());
  const bool has_rule =
      std::ranges::any_of(placements, [](const api::Placement* one) { return !one->require.empty(); });
  if (has_rule && before.node_name.empty() && after.spec->directives->require != before.spec->directives->require) {
    return fail("{} is from its policy, and cannot change until the pod has a node", api::annotation::require);
  }
  if (!std::ranges::equal(before.spec->containers->list, after.spec->containers->list, {}, &api::Container::image,
                          &api::Container::image)) {
    BERTH_TRY(check_new_images(provenance, after, was_bound ? before.meta.labels->find("env-type") : nullptr, cache));
  }
  api::Tolerations added = *after.spec->tolerations;
  std::erase_if(added,
                [&](const api::Toleration& one) { return std::ranges::count(*before.spec->tolerations, one) > 0; });
  return check_exclusive({.tolerations = added,
                          .node_selector = after.spec->node_rules->selector,
                          .node_name = after.node_name,
                          .is_placed = true},
                         placements, cache);
}

bool may_refuse(const BindingRequest& assignment, const std::string& namespace_name, const PolicyCache& cache) {
  const api::SchedulingPolicies& policies = cache.trust_store.policies;
  return !api::is_exempt(policies, namespace_name) &&
         (!check_flaws(policies) || may_be_reserved(assignment.node, cache) ||
          without_policy_labels(assignment.labels) != assignment.labels);
}

Result<> check_assignment(const api::Pod& pod, const BindingRequest& assignment, const PolicyCache& cache) {
  if (!may_refuse(assignment, pod.meta.namespace_name, cache)) {
    return {};
  }
  BERTH_TRY(check_flaws(cache.trust_store.policies));
  api::Pod relabelled = pod;
  api::Labels labels = assignment.labels;
  labels.fill_from(*pod.meta.labels);
  relabelled.meta.labels = Shared(std::move(labels));
  BERTH_TRY(check_change(pod, relabelled, cache));
  return check_node(trace(pod, cache), assignment.node, cache);
}

Result<> check_policy(const api::SchedulingPolicy& policy) {
  for (const api::Placement& placement : policy.policies) {
    for (const std::string& source : {placement.require, placement.prefer}) {
      if (const auto tree = expr::parse(source); !source.empty() && !tree) {
        return fail("the policy {}: {}", placement.name, tree.error().locate(source));
      }
    }
  }
  return {};
}

}  // namespace berth
