#include "api/instance_type.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/decode/strict_file.h"
#include "api/decode/values.h"
#include "api/resources.h"
#include "base/text.h"

namespace berth::api {
namespace {

constexpr double highest_price = 1e9;

Offering decode_offering(const Field& field) {
  field.allow({"capacityType", "zone", "pricePerHour", "available"});
  return {.capacity_type = field["capacityType"].required().string(),
          .zone = field["zone"].string(),
          .price = decode_number(field["pricePerHour"].required(), 0, highest_price).value_or(0),
          .is_available = field["available"].boolean(true)};
}

Object decode_instance_type(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field spec = object["spec"];
  spec.allow({"allocatable", "capacity", "estimated", "offerings", "zones", "nodePrices"});
  InstanceType type{.meta = std::move(meta),
                    .allocatable = decode_resource_list(spec["allocatable"]),
                    .capacity = decode_resource_list(spec["capacity"]),
                    .is_estimated = spec["estimated"].boolean(),
                    .offerings = spec["offerings"].list(decode_offering),
                    .zones = spec["zones"].strings()};
  for (const Field node : spec["nodePrices"].members()) {
    type.node_prices[node.key()] = decode_number(node, 0, highest_price).value_or(0);
  }
  return type;
}

}  // namespace

const Offering* InstanceType::find_offering(std::string_view capacity_type, std::string_view zone) const {
  const Offering* found = nullptr;
  for (const Offering& one : offerings) {
    if (one.capacity_type == capacity_type && (one.zone == zone || (one.zone.empty() && found == nullptr))) {
      found = &one;
    }
  }
  return found;
}

void InstanceType::merge(const InstanceType& later) {
  const bool is_better = !later.allocatable.empty() && (!later.is_estimated || allocatable.empty() || is_estimated);
  Labels labels = later.is_estimated ? *meta.labels : *later.meta.labels;
  labels.fill_from(later.is_estimated ? *later.meta.labels : *meta.labels);
  meta = {.name = later.meta.name, .labels = Shared(std::move(labels))};
  if (is_better) {
    allocatable = later.allocatable;
    capacity = later.capacity;
    is_estimated = later.is_estimated;
  }
  for (const Offering& offering : later.offerings) {
    std::erase_if(offerings, [&](const Offering& one) {
      return one.capacity_type == offering.capacity_type && one.zone == offering.zone;
    });
    offerings.push_back(offering);
  }
  zones = later.zones.empty() ? zones : later.zones;
  for (const auto& [node, price] : later.node_prices) {
    node_prices[node] = price;
  }
}

std::span<const Kind> instance_type_kinds() {
  static constexpr std::array kinds{Kind{.name = InstanceType::kind,
                                         .api_version = own_version,
                                         .namespaced = false,
                                         .decode_body = decode_instance_type,
                                         .provider = Kind::Provider::definition}};
  return kinds;
}

nlohmann::ordered_json to_json(const InstanceType& type) {
  using Json = nlohmann::ordered_json;
  Json metadata{{"name", type.meta.name}};
  for (const auto& [key, value] : *type.meta.labels) {
    metadata["labels"][key] = value;
  }
  Json spec = Json::object();
  for (const auto& [field, list] :
       {std::pair("allocatable", &type.allocatable), std::pair("capacity", &type.capacity)}) {
    for (const auto& [resource, quantity] : *list) {
      spec[field][resource] = format_quantity(resource, quantity);
    }
  }
  if (type.is_estimated) {
    spec["estimated"] = true;
  }
  for (const Offering& one : type.offerings) {
    spec["offerings"].push_back({{"capacityType", one.capacity_type},
                                 {"zone", one.zone},
                                 {"pricePerHour", one.price},
                                 {"available", one.is_available}});
  }
  if (!type.zones.empty()) {
    spec["zones"] = type.zones;
  }
  for (const auto& [node, price] : type.node_prices) {
    spec["nodePrices"][node] = price;
  }
  return {{"apiVersion", own_version}, {"kind", InstanceType::kind}, {"metadata", metadata}, {"spec", spec}};
}

Labels labels_from_name(const std::string& instance_type) {
  const std::vector<std::string> parts = split(instance_type, ".");
  const std::string& family = parts.front();
  const std::size_t letters = family.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
  // The memory of a type such as u-6tb1 stands between its category and its generation.
  const std::size_t digits = letters < family.size() && family[letters] == '-' ? family.find("tb") + 2 : letters;
  const std::size_t suffix = std::min(family.find_first_not_of("0123456789", digits), family.size());
  if (parts.size() != 2 || letters == 0 || digits >= suffix || !is_label_value(parts.back())) {
    return {};
  }
  const auto key = [](std::string_view name) { return fmt::format("{}{}", aws_type_prefix, name); };
  const bool is_graviton = family == "a1" || family.substr(suffix).starts_with('g');
  return {{key("category"), family.substr(0, letters)},
          {key("family"), family},
          {key("generation"), family.substr(digits, suffix - digits)},
          {key("size"), parts.back()},
          {std::string(arch_label), is_graviton ? "arm64" : "amd64"}};
}

bool is_type_label(std::string_view key) {
  return key == arch_label || key.starts_with(aws_type_prefix) || key.starts_with("eks.amazonaws.com/instance-") ||
         key.starts_with("karpenter.azure.com/sku-") || key.starts_with("karpenter.kwok.sh/instance-") ||
         key == "cloud.google.com/machine-family";
}

std::string instance_type_of(const Labels& node) {
  return node.value_or(instance_type_label, node.value_or("beta.kubernetes.io/instance-type", ""));
}

std::string capacity_type_of(const Labels& node) {
  using Mark = std::pair<std::string_view, std::string_view>;
  static constexpr auto marks = std::to_array<Mark>({{"eks.amazonaws.com/capacityType", "SPOT"},
                                                     {"node-lifecycle", "spot"},
                                                     {"cloud.google.com/gke-spot", "true"},
                                                     {"cloud.google.com/gke-preemptible", "true"},
                                                     {"kubernetes.azure.com/scalesetpriority", "spot"}});
  const bool is_spot =
      std::ranges::any_of(marks, [&](const Mark& mark) { return node.value_or(mark.first, "") == mark.second; });
  return node.value_or(capacity_type_label, std::string(is_spot ? spot : on_demand));
}

}  // namespace berth::api
