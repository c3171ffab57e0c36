#include "plugins/dynamic_resources/decode.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/decode/placement.h"
#include "api/decode/values.h"

namespace berth::api {
namespace {

constexpr std::size_t most_entries = 32;

/// The API server's own limit.
Field bounded(const Field& list, std::size_t most = most_entries) {
  if (list.items().size() > most) {
    list.refuse(fmt::format("has more than {} entries, which is the limit", most));
  }
  return list;
}

std::vector<std::string> decode_selectors(const Field& field) {
  return bounded(field).list([](const Field& selector) { return selector["cel"]["expression"].required().string(); });
}

DeviceAttribute decode_attribute(const Field& field) {
  using enum DeviceAttribute::Type;
  if (const auto number = field["int"].integer(INT64_MIN, INT64_MAX)) {
    return {.type = integer, .text = std::to_string(*number)};
  }
  if (field["bool"]) {
    return {.type = boolean, .text = field["bool"].boolean() ? "true" : "false"};
  }
  field.understand({"int", "bool", "string", "version"});
  if (field.members().empty()) {
    field.fail("needs one of int, bool, string and version");
  }
  return {.type = field["version"] ? version : text,
          .text = (field["version"] ? field["version"] : field["string"]).string()};
}

std::optional<Quantity> decode_bound(const Field& field) {
  return field ? std::optional(decode_quantity(field)) : std::nullopt;
}

DeviceCapacity decode_capacity(const Field& field) {
  const Field policy = field["requestPolicy"];
  field.understand({"value", "requestPolicy"});
  policy.understand({"default", "validValues", "validRange"});
  return {.value = decode_quantity(field["value"].required()),
          .usual = decode_bound(policy["default"]),
          .valid_values = policy["validValues"].list(decode_quantity),
          .least = decode_bound(policy["validRange"]["min"]),
          .most = decode_bound(policy["validRange"]["max"]),
          .step = decode_bound(policy["validRange"]["step"])};
}

/// From a list of sets, each of which has its name under `name_key`.
ResourceList decode_counters(const Field& sets, std::string_view name_key) {
  std::vector<ResourceList::Entry> counters;
  for (const Field set : bounded(sets).items()) {
    set.understand({name_key, "counters"});
    for (const Field counter : set["counters"].members()) {
      counters.emplace_back(fmt::format("{}/{}", set[name_key].required().text(), counter.key()),
                            decode_quantity(counter["value"].required()));
    }
  }
  return ResourceList(std::move(counters));
}

/// Nothing for the effect None, and for any later one, as the API asks.
std::optional<Taint> decode_device_taint(const Field& field) {
  const std::string_view effect = field["effect"].required().text();
  if (effect != "NoSchedule" && effect != "NoExecute") {
    effect == "None" ? void() : field["effect"].refuse("expected NoSchedule, NoExecute or None");
    return std::nullopt;
  }
  return Taint{.key = field["key"].required().string(),
               .value = field["value"].string(),
               .effect = effect == "NoSchedule" ? Effect::no_schedule : Effect::no_execute};
}

Toleration decode_device_toleration(const Field& field) {
  const bool is_any = field["operator"].choice<bool>({{"Equal", false}, {"Exists", true}}).value_or(false);
  return {.key = field["key"].string(),
          .value = is_any ? std::nullopt : std::optional(field["value"].string()),
          .effect = field["effect"].choice<Effect>({{"NoSchedule", Effect::no_schedule},
                                                    {"NoExecute", Effect::no_execute},
                                                    {"None", Effect::prefer_no_schedule}})};
}

BindingConditions decode_binding_conditions(const Field& field) {
  return {.success = field["bindingConditions"].strings(), .failure = field["bindingFailureConditions"].strings()};
}

/// `has_other_way` tells whether the field has some other means of saying where.
DeviceReach decode_reach(const Field& field, bool has_other_way) {
  DeviceReach reach{
      .node_name = field["nodeName"].string(),
      .node_terms = field["nodeSelector"] ? decode_node_terms(field["nodeSelector"]) : std::vector<NodeTerm>(),
      .on_all_nodes = field["allNodes"].boolean()};
  const std::array ways{!reach.node_name.empty(), !reach.node_terms.empty(), reach.on_all_nodes, has_other_way};
  if (std::ranges::count(ways, true) != 1 || reach.node_terms.size() > 1) {
    field.fail("needs one of nodeName, allNodes and a nodeSelector of one term");
  }
  return reach;
}

Device decode_device(const Field& entry, const ResourceSlice& slice) {
  const Field field = entry["basic"] ? entry["basic"] : entry;  // v1beta1 has that level.
  field.understand({"name", "attributes", "capacity", "consumesCounters", "nodeName", "nodeSelector", "allNodes",
                    "taints", "bindsToNode", "bindingConditions", "bindingFailureConditions",
                    "allowMultipleAllocations"});
  const auto in_full = [&](std::string_view key) {
    return key.contains('/') ? std::string(key) : fmt::format("{}/{}", slice.driver, key);
  };
  Device device{.name = entry["name"].required().string(),
                .counters = decode_counters(field["consumesCounters"], "counterSet"),
                .binding_conditions = decode_binding_conditions(field),
                .reach = slice.reaches_by_device ? decode_reach(field, false) : DeviceReach(),
                .allows_sharing = field["allowMultipleAllocations"].boolean(),
                .binds_to_node = field["bindsToNode"].boolean()};
  std::vector<FlatMap<DeviceAttribute>::Entry> attributes;
  for (const Field attribute : field["attributes"].members()) {
    attributes.emplace_back(in_full(attribute.key()), decode_attribute(attribute));
  }
  device.attributes = FlatMap(std::move(attributes));
  std::vector<ResourceList::Entry> capacity;
  std::vector<FlatMap<DeviceCapacity>::Entry> portions;
  for (const Field amount : field["capacity"].members()) {
    portions.emplace_back(amount.key(), decode_capacity(amount));
    capacity.emplace_back(in_full(amount.key()), portions.back().second.value);
  }
  device.capacity = ResourceList(std::move(capacity));
  device.portions = FlatMap(std::move(portions));
  for (const Field one : bounded(field["taints"]).items()) {
    if (std::optional<Taint> taint = decode_device_taint(one)) {
      device.taints.push_back(std::move(*taint));
    }
  }
  device.is_understood = !field.take_unknown();
  return device;
}

DeviceOption decode_option(const Field& field, std::string name) {
  field.understand(
      {"name", "deviceClassName", "selectors", "allocationMode", "count", "adminAccess", "tolerations", "capacity"});
  const bool wants_all = field["allocationMode"].choice<bool>({{"All", true}, {"ExactCount", false}}).value_or(false);
  return {.name = std::move(name),
          .class_name = field["deviceClassName"].required().string(),
          .selectors = decode_selectors(field["selectors"]),
          .count = wants_all ? 0 : field["count"].integer(1, INT64_MAX).value_or(1),
          .is_admin = field["adminAccess"].boolean(),
          .capacity = decode_resource_list(field["capacity"]["requests"]),
          .tolerations = bounded(field["tolerations"]).list(decode_device_toleration)};
}

std::vector<DeviceOption> decode_request(const Field& request) {
  const std::string name = request["name"].required().string();
  const Field exactly = request["deviceClassName"].text().empty() ? request["exactly"] : request;  // As in v1beta1.
  std::vector<DeviceOption> options =
      bounded(request["firstAvailable"], most_options_per_request).list([&](const Field& option) {
        return decode_option(option, fmt::format("{}/{}", name, option["name"].required().text()));
      });
  if (options.empty() != static_cast<bool>(exactly)) {
    request.fail("needs either exactly or firstAvailable");
  } else if (options.empty()) {
    options.push_back(decode_option(exactly, name));
  }
  return options;
}

DeviceConstraint decode_constraint(const Field& field) {
  field.understand({"requests", "matchAttribute", "distinctAttribute"});
  const bool is_distinct = static_cast<bool>(field["distinctAttribute"]);
  const Field attribute = field[is_distinct ? "distinctAttribute" : "matchAttribute"];
  if (!attribute.text().contains('/')) {
    attribute.refuse("needs an attribute with its domain, as in resource.kubernetes.io/pcieRoot");
  }
  return {.requests = field["requests"].strings(), .attribute = attribute.string(), .is_distinct = is_distinct};
}

DeviceClaim decode_wishes(const Field& spec) {
  const Field devices = spec["devices"];
  devices.understand({"requests", "constraints", "config"});
  DeviceClaim wishes{.requests = bounded(devices["requests"]).list(decode_request),
                     .constraints = bounded(devices["constraints"]).list(decode_constraint)};
  if (const std::optional<FieldError> unknown = spec.take_unknown()) {
    wishes.flaw = unknown->to_string();
  }
  return wishes;
}

FlatMap<std::vector<std::string>> decode_true_conditions(const Field& statuses) {
  FlatMap<std::vector<std::string>> by_device;
  for (const Field status : statuses.items()) {
    for (const Field condition : status["conditions"].items()) {
      if (condition["status"].text() == "True") {
        by_device[fmt::format("{}/{}/{}", status["driver"].text(), status["pool"].text(), status["device"].text())]
            .push_back(condition["type"].string());
      }
    }
  }
  return by_device;
}

}  // namespace

std::optional<Allocation> decode_allocation(const Field& field) {
  if (!field) {
    return std::nullopt;
  }
  const auto decode_result = [](const Field& result) {
    return AllocatedDevice{.request = result["request"].string(),
                           .driver = result["driver"].required().string(),
                           .pool = result["pool"].required().string(),
                           .device = result["device"].required().string(),
                           .is_admin = result["adminAccess"].boolean(),
                           .share_id = result["shareID"].string(),
                           .consumed = decode_resource_list(result["consumedCapacity"]),
                           .binding_conditions = decode_binding_conditions(result)};
  };
  return Allocation{
      .devices = field["devices"]["results"].list(decode_result),
      .node_terms = field["nodeSelector"] ? decode_node_terms(field["nodeSelector"]) : std::vector<NodeTerm>(),
      .made = decode_time(field["allocationTimestamp"])};
}

namespace {

Object decode_device_class(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field spec = object["spec"];
  return DeviceClass{.meta = std::move(meta),
                     .selectors = decode_selectors(spec["selectors"]),
                     .has_configuration = !spec["config"].items().empty(),
                     .extended_resource = spec["extendedResourceName"].string()};
}

Object decode_taint_rule(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field selector = object["spec"]["deviceSelector"];
  return DeviceTaintRule{.meta = std::move(meta),
                         .taint = decode_device_taint(object["spec"]["taint"]),
                         .has_selector = static_cast<bool>(selector),
                         .driver = selector["driver"].string(),
                         .pool = selector["pool"].string(),
                         .device = selector["device"].string()};
}

Object decode_resource_slice(const Field& object, Meta meta, Pool& /*pool*/) {
  constexpr std::size_t most_devices = 128;
  const Field spec = object["spec"];
  ResourceSlice slice{
      .meta = std::move(meta),
      .driver = spec["driver"].required().string(),
      .pool = spec["pool"]["name"].required().string(),
      .generation = spec["pool"]["generation"].integer(0, INT64_MAX).value_or(0),
      .slices_in_pool = spec["pool"]["resourceSliceCount"].integer(1, INT64_MAX).value_or(1),
      .reach = decode_reach(spec, spec["perDeviceNodeSelection"].boolean()),
      .reaches_by_device = spec["perDeviceNodeSelection"].boolean(),
      .counter_sets = spec["sharedCounters"].list([](const Field& set) { return set["name"].string(); })};
  slice.devices =
      bounded(spec["devices"], most_devices).list([&](const Field& one) { return decode_device(one, slice); });
  slice.counters = decode_counters(spec["sharedCounters"], "name");
  spec.understand({"driver", "pool", "nodeName", "nodeSelector", "allNodes", "devices", "perDeviceNodeSelection",
                   "sharedCounters", "partitionTypeAttribute"});
  return slice;
}

Object decode_resource_claim(const Field& object, Meta meta, Pool& pool) {
  ResourceClaim claim{
      .meta = std::move(meta),
      .version = object["metadata"]["resourceVersion"].string(),
      .wishes = pool.intern(decode_wishes(object["spec"])),
      .allocation = decode_allocation(object["status"]["allocation"]),
      .consumers = object["status"]["reservedFor"].list(
          [](const Field& one) { return Consumer{.name = one["name"].string(), .uid = one["uid"].string()}; }),
      .true_conditions = decode_true_conditions(object["status"]["devices"]),
      .is_for_extended_resources = object["metadata"]["annotations"][extended_claim_annotation].scalar() == "true"};
  for (const Field owner : object["metadata"]["ownerReferences"].items()) {
    claim.owner_uid = owner["controller"].boolean() ? owner["uid"].string() : claim.owner_uid;
  }
  return claim;
}

Object decode_resource_claim_template(const Field& object, Meta meta, Pool& pool) {
  return ResourceClaimTemplate{.meta = std::move(meta), .wishes = pool.intern(decode_wishes(object["spec"]["spec"]))};
}

void select_nothing(DeviceClass& device_class, const FieldError& /*problem*/) { device_class.selectors = {"false"}; }
void offer_nothing(ResourceSlice& slice, const FieldError& /*problem*/) { slice.devices.clear(); }
void mark_unreadable(ResourceClaim& claim, const FieldError& problem) {
  claim.wishes = Shared(DeviceClaim{.flaw = problem.to_string()});
}

}  // namespace

std::span<const Kind> device_kinds() {
  constexpr std::string_view version = "resource.k8s.io/v1";
  static constexpr auto older = std::to_array<std::string_view>({"resource.k8s.io/v1beta2", "resource.k8s.io/v1beta1"});
  static constexpr auto older_rules =
      std::to_array<std::string_view>({"resource.k8s.io/v1beta2", "resource.k8s.io/v1alpha3"});
  constexpr auto in_group = [](Kind kind) {
    kind.provider = Kind::Provider::definition;
    kind.older_versions = kind.older_versions.empty() ? std::span(older) : kind.older_versions;
    kind.feature = kind.feature.value_or(Feature::dynamic_resource_allocation);
    return kind;
  };
  static const auto all = std::to_array<Kind>({
      in_group({.name = DeviceClass::kind,
                .api_version = version,
                .resource = "deviceclasses",
                .namespaced = false,
                .decode_body = decode_device_class,
                .make_safe = make_safe_by<DeviceClass, select_nothing>}),
      in_group({.name = ResourceSlice::kind,
                .api_version = version,
                .resource = "resourceslices",
                .namespaced = false,
                .decode_body = decode_resource_slice,
                .make_safe = make_safe_by<ResourceSlice, offer_nothing>}),
      in_group({.name = ResourceClaim::kind,
                .api_version = version,
                .resource = "resourceclaims",
                .namespaced = true,
                .decode_body = decode_resource_claim,
                .make_safe = make_safe_by<ResourceClaim, mark_unreadable>}),
      in_group({.name = ResourceClaimTemplate::kind,
                .api_version = version,
                .resource = "resourceclaimtemplates",
                .namespaced = true,
                .decode_body = decode_resource_claim_template,
                .is_watched = false}),
      in_group({.name = DeviceTaintRule::kind,
                .api_version = version,
                .resource = "devicetaintrules",
                .namespaced = false,
                .decode_body = decode_taint_rule,
                .older_versions = older_rules,
                .feature = Feature::dra_taint_rules}),
  });
  return all;
}

}  // namespace berth::api
