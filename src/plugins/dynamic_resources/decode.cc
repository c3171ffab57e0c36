#include "plugins/dynamic_resources/decode.h"

#include <fmt/core.h>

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
  if (!field["string"] && !field["version"]) {
    field.fail("needs one of int, bool, string and version");
  }
  return {.type = field["version"] ? version : text,
          .text = (field["version"] ? field["version"] : field["string"]).string()};
}

Device decode_device(const Field& field, const std::string& driver) {
  const auto in_full = [&](std::string_view key) {
    return key.contains('/') ? std::string(key) : fmt::format("{}/{}", driver, key);
  };
  std::vector<FlatMap<DeviceAttribute>::Entry> attributes;
  for (const Field attribute : field["attributes"].members()) {
    attributes.emplace_back(in_full(attribute.key()), decode_attribute(attribute));
  }
  std::vector<ResourceList::Entry> capacity;
  for (const Field amount : field["capacity"].members()) {
    capacity.emplace_back(in_full(amount.key()), decode_quantity(amount["value"].required()));
  }
  return {.name = field["name"].required().string(),
          .attributes = FlatMap(std::move(attributes)),
          .capacity = ResourceList(std::move(capacity)),
          .is_usable = field["taints"].items().size() + field["consumesCounters"].items().size() +
                           field["bindingConditions"].items().size() ==
                       0};
}

DeviceOption decode_option(const Field& field, std::string name, DeviceClaim& wishes) {
  const bool wants_all = field["allocationMode"].choice<bool>({{"All", true}, {"ExactCount", false}}).value_or(false);
  if (field["capacity"]) {
    wishes.flaw = fmt::format("the request {} is for a share of a device's capacity", name);
  }
  return {.name = std::move(name),
          .class_name = field["deviceClassName"].required().string(),
          .selectors = decode_selectors(field["selectors"]),
          .count = wants_all ? 0 : field["count"].integer(1, INT64_MAX).value_or(1),
          .is_admin = field["adminAccess"].boolean()};
}

DeviceClaim decode_wishes(const Field& spec) {
  constexpr std::size_t most_options = 8;
  const Field devices = spec["devices"];
  DeviceClaim wishes;
  for (const Field request : bounded(devices["requests"]).items()) {
    const std::string name = request["name"].required().string();
    std::vector<DeviceOption> options = bounded(request["firstAvailable"], most_options).list([&](const Field& option) {
      return decode_option(option, fmt::format("{}/{}", name, option["name"].required().text()), wishes);
    });
    if (options.empty() != static_cast<bool>(request["exactly"])) {
      request.fail("needs either exactly or firstAvailable");
    } else if (options.empty()) {
      options.push_back(decode_option(request["exactly"], name, wishes));
    }
    wishes.requests.push_back(std::move(options));
  }
  for (const Field constraint : bounded(devices["constraints"]).items()) {
    wishes.constraints.push_back(
        {.requests = constraint["requests"].strings(), .attribute = constraint["matchAttribute"].string()});
    if (!constraint["matchAttribute"]) {
      wishes.flaw = "it has a constraint other than matchAttribute";
    } else if (!wishes.constraints.back().attribute.contains('/')) {
      constraint["matchAttribute"].refuse("needs its domain, as in resource.kubernetes.io/pcieRoot");
    }
  }
  return wishes;
}

}  // namespace

bool DeviceOption::is_among(const std::vector<std::string>& requests) const {
  const std::string_view request = std::string_view(name).substr(0, name.find('/'));
  return requests.empty() ||
         std::ranges::any_of(requests, [&](const std::string& one) { return one == name || one == request; });
}

std::optional<Allocation> decode_allocation(const Field& field) {
  if (!field) {
    return std::nullopt;
  }
  const auto decode_result = [](const Field& result) {
    return AllocatedDevice{.request = result["request"].string(),
                           .driver = result["driver"].required().string(),
                           .pool = result["pool"].required().string(),
                           .device = result["device"].required().string(),
                           .is_admin = result["adminAccess"].boolean()};
  };
  return Allocation{
      .devices = field["devices"]["results"].list(decode_result),
      .node_terms = field["nodeSelector"] ? decode_node_terms(field["nodeSelector"]) : std::vector<NodeTerm>()};
}

namespace {

Object decode_device_class(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field spec = object["spec"];
  return DeviceClass{.meta = std::move(meta),
                     .selectors = decode_selectors(spec["selectors"]),
                     .has_configuration = !spec["config"].items().empty()};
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
      .node_name = spec["nodeName"].string(),
      .node_terms = spec["nodeSelector"] ? decode_node_terms(spec["nodeSelector"]) : std::vector<NodeTerm>(),
      .on_all_nodes = spec["allNodes"].boolean()};
  const std::array reaches{!slice.node_name.empty(), !slice.node_terms.empty(), slice.on_all_nodes,
                           spec["perDeviceNodeSelection"].boolean()};
  if (std::ranges::count(reaches, true) != 1 || slice.node_terms.size() > 1) {
    spec.fail("needs one of nodeName, allNodes and a nodeSelector of one term");
  }
  slice.devices =
      bounded(spec["devices"], most_devices).list([&](const Field& one) { return decode_device(one, slice.driver); });
  return slice;
}

Object decode_resource_claim(const Field& object, Meta meta, Pool& pool) {
  ResourceClaim claim{.meta = std::move(meta),
                      .version = object["metadata"]["resourceVersion"].string(),
                      .wishes = pool.intern(decode_wishes(object["spec"])),
                      .allocation = decode_allocation(object["status"]["allocation"]),
                      .consumers = object["status"]["reservedFor"].list([](const Field& one) {
                        return Consumer{.name = one["name"].string(), .uid = one["uid"].string()};
                      })};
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
  using enum Kind::Provider;
  static constexpr auto all = std::to_array<Kind>({
      {DeviceClass::kind, version, "deviceclasses", false, decode_device_class, definition,
       make_safe_by<DeviceClass, select_nothing>},
      {ResourceSlice::kind, version, "resourceslices", false, decode_resource_slice, definition,
       make_safe_by<ResourceSlice, offer_nothing>},
      {ResourceClaim::kind, version, "resourceclaims", true, decode_resource_claim, definition,
       make_safe_by<ResourceClaim, mark_unreadable>},
      {.name = ResourceClaimTemplate::kind,
       .api_version = version,
       .resource = "resourceclaimtemplates",
       .namespaced = true,
       .decode_body = decode_resource_claim_template,
       .provider = definition,
       .is_watched = false},
  });
  return all;
}

}  // namespace berth::api
