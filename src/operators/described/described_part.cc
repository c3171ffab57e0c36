// Works out one part of a custom resource by its description.

#include <fmt/format.h>

#include "api/decode/placement.h"
#include "api/decode/pod.h"
#include "api/decode/storage.h"
#include "api/decode/values.h"
#include "base/string_map.h"
#include "base/text.h"
#include "io/files/api_schema.h"
#include "operators/described/description.h"

namespace berth::operators {
namespace {

/// An annotation has it in quotes.
std::optional<std::int64_t> decode_count(const api::Field& field) {
  if (field.type() != api::Document::Type::string || !field.field_error("").field.contains("annotations")) {
    return field.int32(0);
  }
  const std::int64_t count = parse_integer(field.text()).value_or(-1);
  if (count < 0) {
    field.fail("expected a whole number");
  }
  return std::max<std::int64_t>(0, count);
}

class DescribedPart {
 public:
  DescribedPart(const PartDescription& description, Blueprint& blueprint, const PathScope& scope)
      : description_(description),
        blueprint_(blueprint),
        scope_(scope),
        draft_(blueprint.add(fill_paths(description.name, scope), description.like)) {}

  void draw() {
    read_template();
    read_containers();
    read_rules();
    draft_.part.written = Shared(draft_.spec);
    add_what_the_operator_does();
    count();
    name();
    std::ranges::for_each(description_.volumes, [this](const VolumeDescription& volume) { add_volumes(volume); });
    if (!description_.lender.name.empty()) {
      draft_.part.loan = {.lender = description_.lender,
                          .takes_rules = !description_.own_rules.in(scope_),
                          .takes_resources = !field("resources")};
      draft_.part.loan->lender.name = fill_paths(description_.lender.name, scope_);
    }
  }

 private:
  [[nodiscard]] api::Field field(std::string_view name) const {
    static const Path nowhere;
    const Path* path = find_in(description_.fields, name);
    return (path != nullptr ? *path : nowhere).in(scope_);
  }

  /// The same, noting that it stands for this path of a pod's spec.
  api::Field placed(std::string_view name, std::string_view in_spec) {
    if (const Path* path = find_in(description_.fields, name)) {
      draft_.part.places.push_back(path->place(scope_, fmt::format("/spec/{}", in_spec)));
    }
    return field(name);
  }
  api::Field placed(std::string_view name) { return placed(name, name); }

  void read_template() {
    if (description_.pod_template) {
      const api::Field whole = description_.pod_template.in(scope_);
      if (!description_.template_has_own_fields) {
        check_against_type(whole, "core.v1.PodTemplateSpec");
      }
      blueprint_.take_template(whole, !description_.container.empty());
      api::FieldPlace place = description_.pod_template.place(scope_, "");
      if (!whole) {
        place.missing_parents.push_back(place.in_object);
      }
      if (!whole["spec"]) {
        place.missing_parents.push_back(place.in_object + "/spec");
      }
      draft_.part.places = {std::move(place)};
    }
    for (const auto& [key, value] : api::decode_labels(field("metadata")["labels"])) {
      draft_.labels[key] = value;
    }
  }

  /// Returns its position among the main containers.
  std::size_t find_main(std::vector<api::Container>& list) const {
    const auto first = std::ranges::find(list, api::ContainerRole::main, &api::Container::role);
    const auto found = std::find_if(
        first, list.end(), [&](const api::Container& one) { return one.name == main_name_ || one.name.empty(); });
    const auto position = static_cast<std::size_t>(found - first);
    if (found != list.end()) {
      found->name = main_name_;
    } else if (description_.template_has_own_fields && first != list.end()) {
      return 0;
    } else {
      list.push_back({.name = main_name_});
    }
    return position;
  }

  void read_containers() {
    if (description_.container.empty()) {
      return;
    }
    main_name_ = fill_paths(description_.container, scope_);
    api::Containers containers = *draft_.spec.containers;
    std::vector<api::Container>& list = containers.list;
    const std::size_t written = list.size();
    const std::size_t position = find_main(list);
    const bool is_in_template = list.size() == written;
    const auto main = [&]() -> api::Container& {
      return *(std::ranges::find(list, api::ContainerRole::main, &api::Container::role) +
               static_cast<std::ptrdiff_t>(position));
    };
    const std::string path = fmt::format("containers/{}", position);
    if (!is_in_template) {
      draft_.part.places.push_back({.in_template = "/spec/" + path});  // It has no place.
    }
    take_resources(
        is_in_template && !field("resources") ? field("resources") : placed("resources", path + "/resources"), main());
    main().image = field("image") ? field("image").scalar() : main().image;
    main_name_ = main().name;
    merge(field("initContainers"), api::ContainerRole::init, list);
    merge(field("containers"), api::ContainerRole::main, list);
    draft_.spec.containers = Shared(std::move(containers));
  }

  /// By name, as a strategic merge does.
  void merge(const api::Field& more, api::ContainerRole role, std::vector<api::Container>& list) {
    const bool is_main = role == api::ContainerRole::main;
    for (const api::Field item : more.items()) {
      check_against_type(item, "core.v1.Container");
      if (const auto same = std::ranges::find(list, item["name"].text(), &api::Container::name); same != list.end()) {
        take_resources(item["resources"], *same);
        continue;
      }
      const auto first_main = std::ranges::find(list, api::ContainerRole::main, &api::Container::role);
      draft_.part.places.push_back(
          {.in_template = is_main ? fmt::format("/spec/containers/{}", list.end() - first_main)
                                  : fmt::format("/spec/initContainers/{}", first_main - list.begin()),
           .in_object = pointer_to(scope_.object, item)});
      list.insert(is_main ? list.end() : first_main, api::decode_container(item, role, false));
    }
  }

  void read_rules() {
    api::PodSpec& spec = draft_.spec;
    api::NodeRules rules = *spec.node_rules;
    api::PodTerms terms = *spec.pod_terms;
    const api::Labels selector = rules.selector;
    const api::Field affinity = placed("affinity");
    if (const api::Field own = placed("nodeAffinity", "affinity/nodeAffinity"); own || affinity["nodeAffinity"]) {
      rules = api::decode_node_affinity(own ? own : affinity["nodeAffinity"]);
    }
    rules.selector = api::decode_labels(placed("nodeSelector"));
    rules.selector.fill_from(selector);
    std::ranges::move(api::decode_pod_terms(affinity), std::back_inserter(terms));
    api::append_pod_terms(placed("podAffinity", "affinity/podAffinity"), false, terms);
    api::append_pod_terms(placed("podAntiAffinity", "affinity/podAntiAffinity"), true, terms);
    spec.node_rules = Shared(std::move(rules));
    spec.pod_terms = Shared(std::move(terms));
    if (const api::Field tolerations = placed("tolerations")) {
      spec.tolerations = Shared(api::decode_tolerations(tolerations));
    }
    if (const api::Field spread = placed("topologySpreadConstraints")) {
      spec.spread = Shared(api::decode_spread_constraints(spread));
    }
    if (const api::Field volumes = field("volumes")) {
      spec.volumes = Shared(api::decode_pod_volumes(volumes));
    }
    revise(spec.handling, [&](api::SchedulingSpec& handling) {
      for (const auto& [name, value] : {std::pair("schedulerName", &handling.scheduler_name),
                                        std::pair("priorityClassName", &handling.priority_class),
                                        std::pair("runtimeClassName", &handling.runtime_class)}) {
        if (const std::string_view text = placed(name).text(); !text.empty()) {
          *value = text;
        }
      }
    });
    draft_.part.required_node_label = field("requiredNodeLabel").text();
  }

  void add_what_the_operator_does() {
    revise(draft_.spec.containers, [&](api::Containers& containers) {
      for (api::Container& container : containers.list) {
        if (container.name != main_name_ || main_name_.empty()) {
          continue;
        }
        if (container.requests.empty() && container.limits.empty()) {
          container.requests = description_.usual_resources.requests;
          container.limits = description_.usual_resources.limits;
        }
        container.requests.fill_from(description_.usual_requests);
      }
    });
    for (const AddedContainer& added : description_.added) {
      if (added.guard.passes(scope_)) {
        add_container(added);
      }
    }
    if (const std::optional<AddedAntiAffinity>& apart = description_.anti_affinity;
        apart && apart->guard.passes(scope_)) {
      const std::string_view key = apart->topology_key.in(scope_).text();
      draft_.add_term(
          {.repels = true,
           .weight = first_that_holds(apart->required_when, scope_) != nullptr ? 0 : 100,
           .topology_key = std::string(key.empty() ? api::hostname_label : key),
           .selector = api::Selector(fill_paths(apart->labels.empty() ? description_.labels : apart->labels, scope_))});
    }
  }

  /// One that the user has written under its name changes only the amounts that it states.
  void add_container(const AddedContainer& added) {
    api::Container container = added.container;
    take_resources(added.resources.in(scope_), container);
    revise(draft_.spec.containers, [&](api::Containers& containers) {
      if (const auto same = std::ranges::find(containers.list, container.name, &api::Container::name);
          same != containers.list.end()) {
        same->requests.fill_from(container.requests);
        same->limits.fill_from(container.limits);
      }
    });
    draft_.add_container(std::move(container));
  }

  void count() {
    std::optional<std::int64_t> replicas;
    for (const Path& path : description_.replicas) {
      const bool is_required = path && !description_.usual_replicas;
      replicas = std::max(replicas, decode_count(is_required ? path.in(scope_).required() : path.in(scope_)));
    }
    // Where there are several, none is the count itself, so the default is a floor.
    const std::int64_t usual = description_.usual_replicas.value_or(1);
    replicas = std::max(replicas.value_or(usual), description_.replicas.size() > 1 ? usual : 0);
    draft_.set_replicas(first_that_holds(description_.stopped_when, scope_) != nullptr ? 0 : *replicas,
                        description_.times.in(scope_).int32(1).value_or(1));
    api::Workload& workload = draft_.workload;
    workload.strategy = description_.strategy.value_or(api::UpdateStrategy::rolling);
    if (description_.like == api::WorkloadKind::deployment) {
      workload.max_surge = workload.max_unavailable = {.value = 25, .percent = true};
    }
  }

  void name() {
    api::MemberPatterns& members = draft_.part.members = description_.members;
    members.first_name = fill_paths(members.first_name, scope_);
    members.name = fill_paths(members.name, scope_);
    if (members.name.empty() && description_.like != api::WorkloadKind::deployment) {
      members.name =
          fmt::format("{}{}{}-{{replica}}", blueprint_.meta().name, draft_.name.empty() ? "" : "-", draft_.name);
    }
    if (draft_.part.pods_per_replica > 1 && !members.name.empty() && !members.name.contains("{index}")) {
      members.name += "-{index}";
    }
    for (const auto& [key, value] : fill_paths(description_.other_labels, scope_)) {
      (value.contains('{') ? members.labels : draft_.labels)[key] = value;
    }
    draft_.select_by(fill_paths(description_.labels, scope_));
  }

  void add_volumes(const VolumeDescription& volume) {
    if (!volume.each) {
      add_volume(volume, scope_, volume.claim_template.in(scope_));
    }
    for (const api::Field item : volume.each.in(scope_).items()) {
      const PathScope scope{.object = scope_.object, .item = item};
      add_volume(volume, scope, volume.name.empty() && !volume.claim_template ? item : volume.claim_template.in(scope));
    }
  }

  void add_volume(const VolumeDescription& volume, const PathScope& scope, const api::Field& claim_template) {
    if (!volume.guard.passes(scope)) {
      return;
    }
    api::ClaimSpec claim = claim_template ? api::decode_claim_spec(claim_template) : api::ClaimSpec();
    api::VolumeTraits& traits = claim.traits;
    const api::Field bare = volume.claim_spec.in(scope);
    for (const api::Field& size : {bare["resources"]["requests"]["storage"], volume.size.in(scope)}) {
      traits.size = size ? std::optional(api::decode_quantity(size)) : traits.size;
    }
    for (const api::Field& name : {bare["storageClassName"], volume.storage_class.in(scope)}) {
      traits.storage_class = name ? std::optional(name.string()) : traits.storage_class;
    }
    claim.selector = bare ? api::decode_selector(bare["selector"]) : claim.selector;
    traits.size = traits.size ? traits.size : volume.usual_size;
    traits.access_modes = traits.access_modes != 0 ? traits.access_modes : api::access::read_write_once;
    const api::Field own_name = claim_template["metadata"]["name"];
    std::string name = own_name || volume.name.empty() ? own_name.required().string() : fill_paths(volume.name, scope);
    if (std::ranges::count(*draft_.spec.volumes, name, &api::PodVolume::name) == 0) {
      draft_.workload.claim_templates.emplace_back(std::move(name), std::move(claim));
    }
  }

  const PartDescription& description_;
  Blueprint& blueprint_;
  PathScope scope_;
  Draft& draft_;
  std::string main_name_;  ///< Empty where the template is whole.
};

}  // namespace

void draw_described(const PartDescription& part, Blueprint& blueprint) {
  const PathScope whole{.object = blueprint.object(), .item = blueprint.object()};
  if (!part.each && part.guard.passes(whole)) {
    DescribedPart(part, blueprint, whole).draw();
  }
  for (const api::Field item : part.each.in(whole).items()) {
    if (const PathScope scope{.object = whole.object, .item = item}; part.guard.passes(scope)) {
      DescribedPart(part, blueprint, scope).draw();
    }
  }
}

}  // namespace berth::operators
