#include "advice/lint/object_index.h"

#include <algorithm>
#include <cctype>

#include "api/custom_workload.h"
#include "api/decode/workload.h"
#include "base/overloaded.h"
#include "base/string_map.h"
#include "base/text.h"

namespace berth::lint {
namespace {

using api::WorkloadKind;

Source source_of(const api::Field& object, const api::ObservedObject& observed) {
  const api::Meta& meta = observed.meta;
  std::string ignored = object["metadata"]["annotations"][ignore_annotation].string();
  std::erase(ignored, ' ');
  return {.origin = observed.origin,
          .name = fmt::format("{}{}{}/{}", meta.namespace_name, meta.namespace_name.empty() ? "" : "/",
                              lower_case(observed.kind.name), meta.name),
          .is_applied = meta.uid.empty(),
          .ignored = split(ignored, ",")};
}

/// The last -Xmx in the text stands, as it does for the JVM.
void note_heap(std::string_view text, std::optional<std::int64_t>& heap) {
  constexpr std::string_view flag = "-Xmx";
  constexpr std::string_view units = "kmgt";
  const std::size_t start = text.rfind(flag);
  const std::string rest = start == std::string_view::npos ? "" : lower_case(text.substr(start + flag.size(), 24));
  const std::size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
  if (const auto number = parse_integer(std::string_view(rest).substr(0, digits))) {
    const std::size_t power = digits < rest.size() ? units.find(rest[digits]) + 1 : 0;
    heap = saturate(Wide{*number} << (10 * power));
  }
}

void note_container(const api::Field& container, Template& found) {
  const std::string name = container["name"].string();
  found.lines["container " + name] = container["resources"].line();
  std::optional<std::int64_t> heap;
  for (const api::Field variable : container["env"].items()) {
    note_heap(variable["value"].text(), heap);
  }
  for (const std::string_view words : {"command", "args"}) {
    for (const api::Field word : container[words].items()) {
      note_heap(word.text(), heap);
    }
  }
  if (heap) {
    found.heaps[name] = *heap;
  }
}

Template template_of(const api::Field& object, const api::ObservedObject& observed, api::Workload workload) {
  Template found{.source = source_of(object, observed), .workload = std::move(workload)};
  const api::Field pod = api::pod_in(object, *observed.object);
  const api::Field spec = pod["spec"];
  for (const api::Field annotation : pod["metadata"]["annotations"].members()) {
    found.lines[annotation.key()] = annotation.line();
  }
  found.lines["replicas"] = object["spec"]["replicas"].line();
  for (const api::Field member : spec.members()) {
    found.lines[member.key()] = member.line();
  }
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (const api::Field container : spec[list].items()) {
      note_container(container, found);
    }
  }
  return found;
}

template <typename Map>
void keep(Map& kept, const typename Map::key_type& key, typename Map::mapped_type value) {
  if (const auto* earlier = find_in(kept, key);
      earlier == nullptr || value.source.is_applied || !earlier->source.is_applied) {
    kept.insert_or_assign(key, std::move(value));
  }
}

}  // namespace

bool Template::is_replicated() const {
  using enum WorkloadKind;
  return workload.kind == deployment || workload.kind == replica_set || workload.kind == replication_controller ||
         workload.kind == stateful_set;
}

void ObjectIndex::observe_pod(const api::Field& object, const api::ObservedObject& observed, const api::Pod& pod) {
  if (pod.status.finished || pod.meta.terminating || pod.meta.owner->is_node()) {
    return;
  }
  const WorkloadName name = workload_of(pod.meta);
  if (Template* known = find_in(stand_ins_, name)) {
    ++known->workload.replicas;
    return;
  }
  Template found =
      template_of(object, observed,
                  {.meta = pod.meta, .kind = name.owner.kind, .pod = {.labels = pod.meta.labels, .spec = pod.spec}});
  found.source.name = name.to_string();
  found.is_stand_in = true;
  keep(name.is_pod() ? templates : stand_ins_, name, std::move(found));
}

// One that takes its template from another object is judged by way of that.
void ObjectIndex::observe_parts(const api::Field& object, const api::ObservedObject& observed) {
  const auto* custom = api::get_custom<api::CustomWorkload>(*observed.object);
  for (const api::Workload& part : custom != nullptr ? std::span(custom->parts) : std::span<const api::Workload>()) {
    if (part.part->loan && part.part->loan->takes_all) {
      continue;
    }
    Template found{.source = source_of(object, observed), .workload = part};
    found.source.name = name_of(part).to_string();
    // The containers that the operator adds are not the user's to mend.
    revise(found.workload.pod.spec, [&](api::PodSpec& spec) {
      revise(spec.containers, [&](api::Containers& containers) {
        std::erase_if(containers.list, [&](const api::Container& one) {
          return std::ranges::count(part.part->written->containers->list, one.name, &api::Container::name) == 0;
        });
      });
    });
    if (part.replicas > 0) {
      keep(templates, name_of(part), std::move(found));
    }
  }
}

void ObjectIndex::leave_to_custom_resources() {
  std::multimap<std::string, api::Workload> parts;
  for (const auto& [name, found] : templates) {
    if (found.workload.part) {
      parts.emplace(name.namespace_name, found.workload);
    }
  }
  const auto is_a_parts = [&](const auto& entry) {
    const api::Workload& workload = entry.second.workload;
    const auto [first, last] = parts.equal_range(workload.meta.namespace_name);
    return workload.meta.owner && std::any_of(first, last, [&](const auto& part) {
             return api::is_of_part(*workload.pod.labels, part.second);
           });
  };
  std::erase_if(templates, is_a_parts);
  std::erase_if(stand_ins_, is_a_parts);
  for (auto& [key, scaler] : autoscalers) {
    for (auto [part, last] = parts.equal_range(scaler.object.meta.namespace_name);
         part != last && !scaler.object.target_part; ++part) {
      scaler.object = api::for_part(scaler.object, part->second).value_or(scaler.object);
    }
  }
}

// A field of the wrong type that the loader has let pass reads as empty here.
void ObjectIndex::observe(const api::ObservedObject& observed) {
  api::DecodeContext reading{.document = observed.document, .root = observed.root};
  const api::Field object = reading.object();
  const auto source = [&] { return source_of(object, observed); };
  if (observed.object == nullptr) {
    keep(autoscalers, source().name, {source(), api::decode_autoscaler(object, observed.kind, observed.meta)});
    return;
  }
  admission.learn(*observed.object);
  const std::string key = observed.meta.key();
  std::visit(Overloaded{
                 [&](const api::Pod& pod) { observe_pod(object, observed, pod); },
                 [&](const api::Workload& workload) {
                   if (workload.meta.owner->kind != WorkloadKind::other) {
                     managed_.insert(name_of(workload));
                   } else {
                     keep(templates, name_of(workload), template_of(object, observed, workload));
                   }
                 },
                 [&](const api::CustomObject& /*custom*/) { observe_parts(object, observed); },
                 [&](const api::DisruptionBudget& budget) { keep(budgets, key, {source(), budget}); },
                 [&](const api::PriorityClass& found) { keep(classes, key, {source(), found}); },
                 [&](const api::Namespace& found) { keep(namespaces, key, {source(), *found.meta.labels}); },
                 [&](const api::Node& /*node*/) { nodes.insert_or_assign(key, source()); },
                 [](const auto& /*other*/) {},
             },
             *observed.object);
}

void ObjectIndex::settle() {
  leave_to_custom_resources();
  std::erase_if(stand_ins_, [&](const auto& entry) { return managed_.contains(entry.first); });
  // A manifest without replicas keeps the count there is, or gets its autoscaler's least.
  for (auto& [name, found] : templates) {
    if (const Template* pods = find_in(stand_ins_, name); pods != nullptr && !found.workload.states_replicas) {
      found.workload.replicas = pods->workload.replicas;
    }
  }
  templates.merge(stand_ins_);
  for (const auto& [key, scaler] : autoscalers) {
    if (Template* target = find_in(templates, target_of(scaler.object));
        target != nullptr && !scaler.object.is_vertical) {
      target->workload.replicas = std::max<std::int64_t>(target->workload.replicas, scaler.object.min_replicas);
    }
  }
}

}  // namespace berth::lint
