#include "sim/admission/admission.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/overloaded.h"
#include "base/string_map.h"
#include "base/text.h"
#include "sim/admission/apply_policy.h"
#include "sim/admission/container_defaults.h"

namespace berth {
namespace {

template <typename Class>
api::FieldError missing_class(std::string_view kind, const std::string& name, const std::map<std::string, Class>& known,
                              std::string field, std::uint32_t line) {
  std::vector<std::string_view> names;
  names.reserve(known.size());
  for (const auto& [known_name, unused] : known) {
    names.push_back(known_name);
  }
  const std::string hint = did_you_mean(name, names);
  return {.line = line,
          .field = std::move(field),
          .cause = fmt::format(
              "no {} \"{:.253}\" is in the input{}", kind, name,
              hint.empty() ? "; add its manifest, or the cluster's with kubectl get " + std::string(kind) + " -o yaml"
                           : hint)};
}

void add_default_tolerations(api::Tolerations& tolerations) {
  for (const std::string_view key : {api::not_ready_taint, api::unreachable_taint}) {
    const auto covers = [&](const api::Toleration& toleration) {
      return (toleration.key.empty() || toleration.key == key) &&
             toleration.effect.value_or(api::Effect::no_execute) == api::Effect::no_execute;
    };
    if (std::ranges::none_of(tolerations, covers)) {
      tolerations.push_back({.key = std::string(key), .effect = api::Effect::no_execute, .seconds = 300});
    }
  }
}

/// The scheduler itself does the same for spread constraints.
api::PodTerms fold_label_keys(api::PodTerms terms, const api::Labels& labels) {
  for (api::PodTerm& term : terms) {
    const auto fold = [&](const std::vector<std::string>& keys, api::Operator op) {
      for (const std::string& key : keys) {
        if (const std::string* value = labels.find(key); value != nullptr && term.selector) {
          term.selector->add({.key = key, .op = op, .values = {*value}});
        }
      }
    };
    fold(term.match_label_keys, api::Operator::in);
    fold(term.mismatch_label_keys, api::Operator::not_in);
  }
  return terms;
}

}  // namespace

void Admission::learn(const api::Object& object) {
  cache_.learn(object);
  std::visit(Overloaded{
                 [&](const api::RuntimeClass& found) { runtime_classes_[found.meta.name] = found; },
                 [&](const api::LimitRange& found) {
                   limit_ranges_[found.meta.namespace_name][found.meta.name] = completed(found);
                 },
                 [&](const api::Namespace& found) { optional_plugins_.learn(found); },
                 [](const auto&) {},
             },
             object);
}

// A dump of them all has those of the system too.
bool Admission::has_all_priority_classes() const {
  const api::PriorityClass* system_class = find_in(cache_.classes, "system-node-critical");
  return system_class != nullptr && !system_class->meta.uid.empty();
}

void Admission::learn_classes_of(const api::Pod& pod) {
  const api::SchedulingSpec& handling = *pod.spec->handling;
  if (handling.priority && !handling.priority_class.empty() && !has_all_priority_classes()) {
    cache_.classes.try_emplace(handling.priority_class,
                               api::PriorityClass{.meta = {.name = handling.priority_class},
                                                  .value = *handling.priority,
                                                  .may_preempt = handling.may_preempt.value_or(true)});
  }
  if (!handling.runtime_class.empty()) {
    runtime_classes_.try_emplace(handling.runtime_class, api::RuntimeClass{.meta = {.name = handling.runtime_class},
                                                                           .overhead = pod.spec->containers->overhead});
  }
}

// Of several global defaults the API server takes the lowest.
const api::PriorityClass* Admission::default_class() const {
  const api::PriorityClass* chosen = nullptr;
  for (const auto& [name, candidate] : cache_.classes) {
    if (candidate.global_default && (chosen == nullptr || candidate.value < chosen->value)) {
      chosen = &candidate;
    }
  }
  return chosen;
}

Admission::Outcome Admission::resolve_priority(api::SchedulingSpec& handling, bool is_bound, const api::Origin& origin,
                                               std::vector<api::FieldError>& warnings) const {
  if (handling.priority && is_bound) {
    return {};
  }
  const bool names_class = !handling.priority_class.empty();
  const api::PriorityClass* chosen = class_of(handling);
  if (chosen == nullptr && names_class) {
    return std::unexpected(missing_class("PriorityClass", handling.priority_class, cache_.classes, "priorityClassName",
                                         origin.priority_class_line));
  }
  const std::int32_t value = chosen != nullptr ? chosen->value : 0;
  const bool overridden = handling.priority && *handling.priority != value;
  if (overridden) {
    warnings.push_back(
        {.field = "priority",
         .cause = fmt::format("the API server refuses a priority other than its class's, {}; going on with {}", value,
                              names_class ? value : *handling.priority)});
  }
  if (overridden && !names_class) {
    return {};
  }
  handling.priority = value;
  if (chosen != nullptr) {
    handling.priority_class = chosen->meta.name;
    handling.may_preempt = handling.may_preempt.value_or(true) && chosen->may_preempt;
  }
  return {};
}

Admission::Outcome Admission::apply_runtime_class(const api::RuntimeClass& runtime, api::PodSpec& spec,
                                                  api::Containers& containers, bool is_bound) const {
  if (containers.overhead.empty()) {
    containers.overhead = runtime.overhead;
  } else if (!is_bound && containers.overhead != runtime.overhead) {
    return std::unexpected(
        api::FieldError{.field = "overhead",
                        .cause = fmt::format("differs from that of RuntimeClass {}; leave it out", runtime.meta.name)});
  }
  api::NodeRules rules = *spec.node_rules;
  rules.selector.fill_from(runtime.node_selector);
  for (const auto& [key, value] : runtime.node_selector) {
    if (!is_bound && rules.selector[key] != value) {
      return std::unexpected(
          api::FieldError{.field = "nodeSelector." + key,
                          .cause = fmt::format("conflicts with \"{}\" of RuntimeClass {}", value, runtime.meta.name)});
    }
  }
  spec.node_rules = pool_.node_rules(std::move(rules));
  api::Tolerations tolerations = *spec.tolerations;
  std::ranges::copy_if(runtime.tolerations, std::back_inserter(tolerations), [&](const api::Toleration& toleration) {
    return std::ranges::count(*spec.tolerations, toleration) == 0;
  });
  spec.tolerations = pool_.tolerations(std::move(tolerations));
  return {};
}

const Admission::LimitRanges& Admission::ranges_in(const std::string& namespace_name) const {
  static const LimitRanges none;
  const LimitRanges* found = find_in(limit_ranges_, namespace_name);
  return found != nullptr ? *found : none;
}

api::Containers Admission::with_defaults(const std::string& namespace_name, api::Containers containers) const {
  apply_defaults(containers);
  for (const auto& [name, range] : ranges_in(namespace_name)) {
    apply_defaults(range, containers);
  }
  return containers;
}

Admission::Outcome Admission::check_limits(const std::string& namespace_name, const api::Containers& containers) const {
  BERTH_TRY(check(containers));
  for (const auto& [name, range] : ranges_in(namespace_name)) {
    BERTH_TRY(check(range, containers));
  }
  return {};
}

Admission::Outcome Admission::check_claim(const std::string& namespace_name, const api::ClaimSpec& claim) const {
  for (const auto& [name, range] : ranges_in(namespace_name)) {
    BERTH_TRY(check(range, claim));
  }
  return {};
}

// The refusal tells what the pod did not state itself.
Admission::Outcome Admission::check_limits(const api::Pod& written, const api::Containers& containers) const {
  Outcome outcome = check_limits(written.meta.namespace_name, containers);
  if (outcome) {
    return outcome;
  }
  api::FieldError& refusal = outcome.error();
  api::Containers own = *written.spec->containers;
  apply_defaults(own);
  for (const auto& [name, range] : ranges_in(written.meta.namespace_name)) {
    refusal.cause += describe_defaults(range, own, refusal.field);
    apply_defaults(range, own);
  }
  for (const api::Container& container : containers.list) {
    if (std::ranges::count(own.list, container.name, &api::Container::name) == 0) {
      refusal.cause += fmt::format("; admission adds the container {}", container.name);
    }
  }
  return outcome;
}

Admission::Outcome Admission::admit_again(api::Pod& pod) const {
  if (const api::SchedulingSpec& handling = *pod.spec->handling;
      !handling.priority_class.empty() && class_of(handling) == nullptr && has_all_priority_classes()) {
    return std::unexpected(
        api::FieldError{.field = "priorityClassName",
                        .cause = fmt::format("PriorityClass {} no longer exists", handling.priority_class)});
  }
  if (!has_own_rules(pod.meta.namespace_name)) {
    return {};
  }
  api::PodSpec spec = *pod.spec;
  api::Containers containers = with_defaults(pod.meta.namespace_name, *spec.containers);
  BERTH_TRY(mutate(pod.meta, spec, containers, Webhooks::left_out));
  BERTH_TRY(has_limit_range(pod.meta.namespace_name) ? check_limits(pod, containers) : Outcome());
  spec.containers = pool_.containers(std::move(containers));
  pod.spec = pool_.specs(std::move(spec));
  return {};
}

Admission::Outcome Admission::mutate(const api::Meta& pod, api::PodSpec& spec, api::Containers& containers,
                                     Webhooks webhooks) const {
  api::Tolerations tolerations = *spec.tolerations;
  api::NodeRules rules = *spec.node_rules;
  std::vector<std::string> assumed;
  BERTH_TRY(optional_plugins_.admit(pod.namespace_name, containers, tolerations, rules, assumed));
  if (webhooks == Webhooks::played && !mutations_.empty()) {
    const WorkloadName workload = workload_of(pod);
    const Expected* own = find_in(mutations_, workload);
    const Expected* expected = own != nullptr ? own : find_in(mutations_, WorkloadName{pod.namespace_name, {}});
    const std::vector<std::string> added =
        expected != nullptr ? expected->mutation.apply(containers, tolerations, rules) : std::vector<std::string>();
    if (!added.empty()) {
      containers = with_defaults(pod.namespace_name, std::move(containers));
      assumed.push_back(fmt::format("Admission gives the pods of {} {}, {}.", workload.to_string(),
                                    fmt::join(added, " and "), expected->evidence));
    }
  }
  if (assumptions_ != nullptr) {
    assumptions_->insert(assumed.begin(), assumed.end());
  }
  spec.tolerations = pool_.tolerations(std::move(tolerations));
  spec.node_rules = pool_.node_rules(std::move(rules));
  return {};
}

const api::PriorityClass* Admission::class_of(const api::SchedulingSpec& handling) const {
  return handling.priority_class.empty() ? default_class() : find_in(cache_.classes, handling.priority_class);
}

Admission::Outcome Admission::apply_policies(api::Pod& pod, api::PodSpec& spec, const api::Origin& origin,
                                             std::vector<api::FieldError>& warnings) const {
  if (cache_.trust_store.policies.empty() && !spec.directives) {
    return {};
  }
  pod.spec = Shared(spec);
  const Result<PolicyResult> policy_result = apply_policy(pod, cache_, origin.is_compose);
  if (!policy_result) {
    return std::unexpected(api::FieldError{.cause = policy_result.error().message});
  }
  for (const std::string& warning : policy_result->warnings) {
    warnings.push_back({.cause = warning});
  }
  pod.meta.labels = pool_.labels(*policy_result->pod.meta.labels);
  spec = *policy_result->pod.spec;
  return {};
}

Admission::Outcome Admission::admit(api::Pod& pod, const api::Origin& origin, std::vector<api::FieldError>& warnings,
                                    Webhooks webhooks) const {
  const bool is_bound = !pod.node_name.empty() && !pod.meta.name.empty();
  api::PodSpec spec = *pod.spec;

  api::Containers containers = with_defaults(pod.meta.namespace_name, *spec.containers);

  api::Tolerations tolerations = *spec.tolerations;
  add_default_tolerations(tolerations);
  spec.tolerations = pool_.tolerations(std::move(tolerations));
  if (!is_bound || (!pod.status.was_admitted && has_own_rules(pod.meta.namespace_name))) {
    BERTH_TRY(mutate(pod.meta, spec, containers, webhooks));
    BERTH_TRY(check_limits(pod, containers));
  }

  api::SchedulingSpec handling = *spec.handling;
  BERTH_TRY(resolve_priority(handling, is_bound, origin, warnings));
  if (const api::RuntimeClass* runtime = find_in(runtime_classes_, handling.runtime_class)) {
    BERTH_TRY(apply_runtime_class(*runtime, spec, containers, is_bound));
  } else if (!handling.runtime_class.empty() && !is_bound) {
    return std::unexpected(missing_class("RuntimeClass", handling.runtime_class, runtime_classes_, "runtimeClassName",
                                         origin.runtime_class_line));
  }

  spec.containers = pool_.containers(std::move(containers));
  spec.handling = pool_.handling(std::move(handling));
  if (pod.node_name.empty()) {
    BERTH_TRY(apply_policies(pod, spec, origin, warnings));
  } else if (!cache_.trust_store.policies.empty() && pod.status.started == api::not_yet) {
    // It stands as it is written, but naming a node is no way into an exclusive pool or a higher tier.
    Result<> allowed = check_assignment(pod, {.node = pod.node_name}, cache_);
    if (allowed && guard_.guards(pod.meta.namespace_name, cache_)) {
      allowed = guard_.check_arrival(images_of(*spec.containers), pod.node_name, cache_);
    }
    if (!allowed) {
      return std::unexpected(api::FieldError{.field = "nodeName", .cause = allowed.error().message});
    }
  }
  if (std::ranges::any_of(*spec.pod_terms, [](const api::PodTerm& t) {
        return !t.match_label_keys.empty() || !t.mismatch_label_keys.empty();
      })) {
    spec.pod_terms = pool_.pod_terms(fold_label_keys(*spec.pod_terms, *pod.meta.labels));
  }
  pod.spec = pool_.specs(std::move(spec));
  return {};
}

}  // namespace berth
