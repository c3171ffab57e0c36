#include "operators/blueprint.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "api/decode/gangs_and_shares.h"
#include "api/decode/kinds.h"
#include "api/decode/template_digest.h"
#include "api/decode/workload.h"
#include "api/resources.h"
#include "base/text.h"
#include "io/files/api_schema.h"

namespace berth::operators {
namespace {

/// Such a kind is named with its group, for kubectl as for berth.
bool is_ambiguous(std::string_view kind) { return kind == "Cluster" || api::core_kinds().find(kind) != nullptr; }

api::ResourceList list_of(Amounts amounts) {
  return {{std::string(api::cpu), api::Quantity::parse(amounts.cpu).value()},
          {std::string(api::memory), api::Quantity::parse(amounts.memory).value()}};
}

}  // namespace

void Draft::select_by(const api::Labels& own) {
  workload.selector.add(api::Selector(own));
  for (const auto& [key, value] : own) {
    labels[key] = value;
  }
}

void Draft::set_replicas(std::int64_t replicas, std::int64_t pods_per_replica) {
  constexpr std::int64_t beyond_any_limit = INT32_MAX;
  part.pods_per_replica = std::min(pods_per_replica, beyond_any_limit);
  workload.replicas = std::min(std::min(replicas, beyond_any_limit) * part.pods_per_replica, beyond_any_limit);
}

void Draft::add_container(api::Container container) {
  revise(spec.containers, [&](api::Containers& containers) {
    std::vector<api::Container>& list = containers.list;
    if (std::ranges::count(list, container.name, &api::Container::name) == 0) {
      const bool is_main = container.role == api::ContainerRole::main;
      list.insert(is_main ? list.end() : std::ranges::find(list, api::ContainerRole::main, &api::Container::role),
                  container);
    }
  });
}

void Draft::add_term(api::PodTerm term) {
  revise(spec.pod_terms, [&](api::PodTerms& terms) { terms.push_back(std::move(term)); });
}

void Draft::keep_others_out(const std::string& topology_key, const std::string& group, bool of_all_namespaces) {
  const api::PodTerm term{.topology_key = topology_key,
                          .selector = api::Selector(std::vector<api::Requirement>{{.key = group}}),
                          .namespace_selector = of_all_namespaces ? std::optional(api::Selector()) : std::nullopt};
  api::PodTerm together = term;
  together.match_label_keys = {group};
  add_term(std::move(together));
  api::PodTerm apart = term;
  apart.repels = true;
  apart.mismatch_label_keys = {group};
  add_term(std::move(apart));
}

Draft& Blueprint::add(std::string name, api::WorkloadKind like) {
  Draft& draft = drafts_.emplace_back(Draft{.name = std::move(name)});
  draft.workload.kind = like;
  draft.workload.max_unavailable = {.value = 1};
  draft.part.spec_path = "its pods' spec";
  if (like == api::WorkloadKind::job) {
    draft.workload.has_failure_policy = true;  // These kinds have policies of their own.
    draft.part.survives_moves = false;
    draft.part.admission_unit = api::AdmissionUnit::whole;
  }
  return draft;
}

Draft& Blueprint::add(std::string name, api::WorkloadKind like, const api::Field& pod_template) {
  Draft& draft = add(std::move(name), like);
  check_against_type(pod_template, "core.v1.PodTemplateSpec");
  take_template(pod_template.required(), false);
  return draft;
}

void Blueprint::take_template(const api::Field& pod_template, bool is_partial) {
  Draft& draft = drafts_.back();
  draft.workload.pod =
      api::decode_template(pod_template, pool_, is_partial ? api::Completeness::partial : api::Completeness::whole);
  draft.labels = *draft.workload.pod.labels;
  draft.spec = *draft.workload.pod.spec;
  draft.part.written = draft.workload.pod.spec;
  take_digest(pod_template);
  if (pod_template) {
    draft.part.spec_path = pod_template.field_error("").field + ".spec";
  }
  if (pod_template && !is_partial) {
    draft.part.places = {{.in_object = pointer_to(object_, pod_template)}};
  }
}

void Blueprint::take_digest(const api::Field& pod_template) {
  drafts_.back().workload.pod.digest = api::decode_template_digest(object_, pod_template, drafts_.size() - 1);
}

void Blueprint::expect(const api::Field& mapping, api::Names known) {
  if (!mapping.is_applied()) {
    return;
  }
  for (const api::Field member : mapping.members()) {
    if (std::ranges::count(known, member.key()) > 0) {
      continue;
    }
    if (const std::string hint = did_you_mean(member.key(), std::span(known.begin(), known.size())); !hint.empty()) {
      member.fail("unknown field" + hint);
    }
    leave_unjudged(fmt::format("berth does not know {}", member.field_error("").field));
  }
}

void Blueprint::leave_unjudged(std::string reason) {
  if (why_not_judged_.empty()) {
    why_not_judged_ = std::move(reason);
  }
}

void Blueprint::read_run_policy(const api::Field& policy, std::string_view controller) {
  is_suspended_ = policy["suspend"].boolean() || is_suspended_;
  if (const std::string_view manager = policy["managedBy"].text(); !manager.empty() && manager != controller) {
    leave_unjudged(fmt::format("it is managed by {:.253}, and berth cannot tell which pods that makes", manager));
    finish();
  }
}

std::vector<std::string> Blueprint::aliases() const {
  std::vector<std::string> all = definition_.short_names;
  for (const std::string& name : {lower_case(definition_.kind), definition_.resource}) {
    all.push_back(api::qualified_kind(name, definition_.api_version));
    if (api::core_kinds().find(definition_.kind) == nullptr) {
      all.push_back(name);
    }
  }
  return all;
}

api::Workload Blueprint::complete(Draft draft, const api::Owner& whole) {
  api::Workload& workload = draft.workload;
  workload.meta = meta_;
  workload.meta.owner = {};
  workload.meta.hook = workload.kind == api::WorkloadKind::job ? meta_.hook : api::Hook::none;
  workload.meta.part_of =
      Shared(api::Owner{.kind = workload.kind, .kind_name = whole.kind_name, .name = whole.name, .part = draft.name});
  api::Labels queue = api::decode_queue_labels({object_["metadata"]});
  for (const std::string_view key : {api::queue_name_label, api::queue_priority_label}) {
    if (const std::string* value = draft.labels.find(key); value != nullptr && !queue.contains(key)) {
      queue[key] = *value;
    }
  }
  workload.awaits_queue = is_suspended_ && queue.contains(api::queue_name_label);
  if (is_suspended_ && !workload.awaits_queue) {
    leave_unjudged(std::string(api::suspension_notice));
    workload.replicas = 0;
  }
  workload.queue_labels = pool_.labels(std::move(queue));
  workload.finished = is_finished_;
  workload.pod.labels = pool_.labels(std::move(draft.labels));
  workload.pod.spec = pool_.specs(std::move(draft.spec));
  draft.part.kind = definition_.kind;
  draft.part.api_version = definition_.api_version;
  draft.part.aliases = aliases();
  draft.part.holder = whole;
  workload.part = std::make_shared<const api::Part>(std::move(draft.part));
  return std::move(workload);
}

api::CustomWorkload Blueprint::result() && {
  api::CustomWorkload made{.meta = meta_,
                           .qualified_kind = api::qualified_kind(definition_.kind, definition_.api_version)};
  const api::Owner whole{.kind_name = is_ambiguous(definition_.kind) ? made.qualified_kind : definition_.kind,
                         .name = meta_.name};
  std::set<std::string> names;
  for (Draft& draft : drafts_) {
    if (!names.insert(draft.name).second) {
      object_["spec"].fail(fmt::format("two of its groups of pods are called \"{:.64}\"", draft.name));
    }
    made.parts.push_back(complete(std::move(draft), whole));
  }
  made.why_not_judged = std::move(why_not_judged_);
  return made;
}

std::string pointer_to(const api::Field& object, const api::Field& field) {
  const api::Document& document = object.document();
  nlohmann::json::json_pointer pointer;
  for (api::Document::Index parent = object.index(); parent != field.index();) {
    api::Document::Index child = parent + 1;
    std::size_t position = 0;
    for (; document.end(child) <= field.index(); ++position) {
      child = document.end(child);
    }
    pointer /= document.type(parent) == api::Document::Type::array ? std::to_string(position)
                                                                   : std::string(document.key(child));
    parent = child;
  }
  return pointer.to_string();
}

api::Container added_container(std::string name, api::ContainerRole role, Amounts requests, Amounts limits) {
  return {.role = role, .name = std::move(name), .requests = list_of(requests), .limits = list_of(limits)};
}

void take_resources(const api::Field& resources, api::Container& container) {
  resources.allow({"requests", "limits", "claims"});
  for (const auto& [key, list] : {std::pair("requests", &container.requests), std::pair("limits", &container.limits)}) {
    for (const auto& [name, quantity] : api::decode_container_resources(resources[key])) {
      (*list)[name] = quantity;
    }
  }
}

bool has_condition(const api::Field& object, api::Names types) {
  return std::ranges::any_of(
      types, [&](std::string_view type) { return api::condition(object["status"], type)["status"].text() == "True"; });
}

}  // namespace berth::operators
