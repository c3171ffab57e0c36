#include "plugins/trust/decode_policy.h"

#include <algorithm>

#include "api/decode/placement.h"
#include "api/decode/values.h"
#include "base/text.h"

namespace berth::api {
namespace {

std::vector<std::string> decode_patterns(const Field& field) {
  if (field.required().items().empty()) {
    field.fail("needs at least one entry");
  }
  return field.list([](const Field& item) { return item.required().string(); });
}

Placement decode_placement(const Field& field) {
  field.allow({"name", "nodeSelector", "tolerations", "affinity", "topologySpreadConstraints", "priorityClassName",
               "schedulerName", "require", "prefer", "exclusive"});
  const Field affinity = field["affinity"];
  affinity.allow({"nodeAffinity", "podAffinity", "podAntiAffinity"});
  Placement placement{.name = field["name"].required().string(),
                      .node_rules = decode_node_affinity(affinity["nodeAffinity"]),
                      .tolerations = decode_tolerations(field["tolerations"]),
                      .pod_terms = decode_pod_terms(affinity),
                      .spread = decode_spread_constraints(field["topologySpreadConstraints"]),
                      .priority_class = field["priorityClassName"].string(),
                      .scheduler_name = field["schedulerName"].string(),
                      .require = field["require"].string(),
                      .prefer = field["prefer"].string(),
                      .is_exclusive = field["exclusive"].boolean()};
  placement.node_rules.selector = decode_labels(field["nodeSelector"]);
  if (placement.is_exclusive &&
      std::ranges::any_of(placement.tolerations, [](const Toleration& one) { return one.key.empty(); })) {
    field["tolerations"].fail("each needs a key, since the policy is exclusive");
  }
  return placement;
}

RepositoryBinding decode_binding(const Field& field) {
  field.allow({"repository", "branch", "tag", "policy", "policies", "environment", "images", "namespaces",
               "otherImages", "private", "requireGradedTag"});
  for (const auto& [one, other] : {std::pair("branch", "tag"), std::pair("policy", "policies")}) {
    if (static_cast<bool>(field[one]) == static_cast<bool>(field[other])) {
      field.fail(fmt::format("needs either {} or {}", one, other));
    }
  }
  if (split(field["repository"].required().text(), "/").size() != 2 || field["repository"].text().contains('*')) {
    field["repository"].fail("expected one repository, as owner/name");
  }
  if (const Field name = field["tag"] ? field["tag"] : field["branch"]; name.text().starts_with("refs/")) {
    name.fail("expected the name alone, such as main");
  }
  if (!is_label_value(field["environment"].required().text())) {
    field["environment"].fail("must be a valid label value");
  }
  for (const Field image : field["images"].items()) {
    if (ImageReference(image.text()).repository != image.text()) {
      image.fail("must have no tag and no digest");
    }
  }
  return {.repository = lower_case(field["repository"].text()),
          .ref = field["tag"] ? "refs/tags/" + field["tag"].string() : "refs/heads/" + field["branch"].string(),
          .policies = field["policy"] ? std::vector{field["policy"].string()} : field["policies"].strings(),
          .environment = field["environment"].string(),
          .images = decode_patterns(field["images"]),
          .namespaces = decode_patterns(field["namespaces"]),
          .other_images = field["otherImages"] ? std::optional(field["otherImages"].strings()) : std::nullopt,
          .is_private = field["private"] ? std::optional(field["private"].boolean()) : std::nullopt,
          .needs_graded_tag = field["requireGradedTag"].boolean()};
}

HintGrant decode_grant(const Field& field) {
  using enum Hint;
  field.allow({"namespaces", "allow"});
  HintGrant grant{.namespaces = decode_patterns(field["namespaces"])};
  for (const Field item : field["allow"].required().items()) {
    grant.hints.insert(
        item.required()
            .choice<Hint>({{"affinity", affinity}, {"taints", taints}, {"priority", priority}, {"topology", topology}})
            .value_or(topology));
  }
  return grant;
}

std::string decode_commit(const Field& field) {
  if (!is_commit(field.required().text())) {
    field.fail("expected a whole commit hash, in lower case");
  }
  return field.string();
}

}  // namespace

bool is_commit(std::string_view text) { return (text.size() == 40 || text.size() == 64) && is_lower_hex(text); }

bool has_rules(const SchedulingPolicies& policies) {
  return std::ranges::any_of(policies, [](const auto& entry) {
    const SchedulingPolicy& policy = entry.second;
    return policy.exempt_namespaces.empty() || !policy.policies.empty() || !policy.bindings.empty() ||
           !policy.grants.empty() || !policy.priorities.empty() || policy.trust;
  });
}

bool is_exempt(const SchedulingPolicies& policies, const std::string& namespace_name) {
  return namespace_name == "kube-system" || std::ranges::any_of(policies, [&](const auto& entry) {
           return entry.second.flaw.empty() && matches_any(entry.second.exempt_namespaces, namespace_name);
         });
}

namespace {

Object decode_scheduling_policy(const Field& object, Meta meta, Pool& /*pool*/) {
  object.allow({"apiVersion", "kind", "metadata", "spec"});
  const Field spec = object["spec"];
  spec.allow({"policies", "bindings", "annotations", "priorities", "exemptNamespaces", "trust"});
  SchedulingPolicy policy{.meta = std::move(meta),
                          .bindings = spec["bindings"].list(decode_binding),
                          .grants = spec["annotations"].list(decode_grant),
                          .exempt_namespaces = spec["exemptNamespaces"].strings(),
                          .trust = spec["trust"] ? std::optional(decode_trust_rules(spec["trust"])) : std::nullopt};
  std::set<std::string_view> names;
  for (const Field item : spec["policies"].items()) {
    policy.policies.push_back(decode_placement(item));
    if (!names.insert(item["name"].text()).second) {
      item["name"].fail("another policy has this name");
    }
  }
  for (const Field word : spec["priorities"].members()) {
    policy.priorities[std::string(word.key())] = word.required().string();
  }
  return policy;
}

Object decode_repository(const Field& object, Meta meta, Pool& /*pool*/) {
  object.allow({"apiVersion", "kind", "metadata", "spec"});
  const Field spec = object["spec"];
  spec.allow({"name", "private", "pushes"});
  const auto decode_push = [](const Field& push) {
    push.allow({"ref", "commit", "at", "deleted"});
    if (!push["ref"].required().text().starts_with("refs/")) {
      push["ref"].fail("expected a whole ref, such as refs/heads/main");
    }
    return Push{.ref = push["ref"].string(),
                .commit = decode_commit(push["commit"]),
                .at = push["at"] ? decode_time(push["at"]) : 0,
                .deletes = push["deleted"].boolean()};
  };
  return Repository{.meta = std::move(meta),
                    .version = object["metadata"]["resourceVersion"].string(),
                    .full_name = lower_case(spec["name"].required().text()),
                    .is_private = spec["private"].boolean(),
                    .pushes = spec["pushes"].list(decode_push)};
}

// None of the three lets anything through once it is made safe.
void mark_flawed(SchedulingPolicy& policy, const FieldError& problem) { policy.flaw = problem.to_string(); }
void forget_pushes(Repository& repository, const FieldError& /*problem*/) { repository.pushes.clear(); }
void forget_evidence(ImageTrust& grade, const FieldError& /*problem*/) { grade = {.meta = grade.meta}; }

}  // namespace

std::span<const Kind> trust_kinds() {
  constexpr std::string_view version = "berth.dev/v1alpha1";
  using enum Kind::Provider;
  static constexpr auto all = std::to_array<Kind>({
      {SchedulingPolicy::kind, version, "schedulingpolicies", false, decode_scheduling_policy, definition,
       make_safe_by<SchedulingPolicy, mark_flawed>},
      {.name = Repository::kind,
       .api_version = version,
       .resource = "repositories",
       .namespaced = false,
       .decode_body = decode_repository,
       .provider = definition,
       .make_safe = make_safe_by<Repository, forget_pushes>,
       .is_watched = false},
      {ImageTrust::kind, version, "imagetrusts", false, decode_image_trust, definition,
       make_safe_by<ImageTrust, forget_evidence>},
  });
  return all;
}

}  // namespace berth::api
