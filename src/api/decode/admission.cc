#include "api/decode/admission.h"

#include <algorithm>

#include "api/decode/json_parser.h"
#include "api/decode/values.h"
#include "base/text.h"

namespace berth::api {
namespace {

/// From "key=value,key=value".
std::optional<Labels> decode_selector_annotation(const Field& field) {
  if (trimmed(field.text()).empty()) {
    return std::nullopt;
  }
  Labels labels;
  for (const std::string& pair : split(field.text(), ",")) {
    const std::vector<std::string> sides = split(pair, "=");
    if (sides.size() != 2 || !is_label_key(trimmed(sides.front())) || !is_label_value(trimmed(sides.back()))) {
      field.refuse("expected labels such as tier=batch,zone=a");
      return std::nullopt;
    }
    labels[trimmed(sides.front())] = trimmed(sides.back());
  }
  return labels;
}

std::optional<Tolerations> decode_tolerations_annotation(const Field& field) {
  if (field.text().empty()) {
    return std::nullopt;
  }
  if (Document document; JsonParser().parse(R"({"list":)" + field.string() + "}", 1, document)) {
    DecodeContext reading{.document = document};
    if (Tolerations tolerations = decode_tolerations(reading.object()["list"]); !reading.error) {
      return tolerations;
    }
  }
  field.refuse("expected a list of tolerations in JSON");
  return std::nullopt;
}

std::string decode_scope_name(const Field& field) {
  std::ignore = field.required().choice<bool>({{"Terminating", true},
                                               {"NotTerminating", true},
                                               {"BestEffort", true},
                                               {"NotBestEffort", true},
                                               {"PriorityClass", true},
                                               {"CrossNamespacePodAffinity", true},
                                               {"VolumeAttributesClass", true}});
  return field.string();
}

Requirement decode_scope(const Field& field) {
  using enum Operator;
  Requirement scope{
      .key = decode_scope_name(field["scopeName"]),
      .op = field["operator"]
                .required()
                .choice<Operator>({{"In", in}, {"NotIn", not_in}, {"Exists", exists}, {"DoesNotExist", does_not_exist}})
                .value_or(exists),
      .values = field["values"].strings()};
  std::ranges::sort(scope.values);
  return scope;
}

}  // namespace

Object decode_namespace(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field annotations = object["metadata"]["annotations"];
  return Namespace{
      .meta = std::move(meta),
      .node_selector = decode_selector_annotation(annotations["scheduler.alpha.kubernetes.io/node-selector"]),
      .default_tolerations =
          decode_tolerations_annotation(annotations["scheduler.alpha.kubernetes.io/defaultTolerations"]),
      .allowed_tolerations =
          decode_tolerations_annotation(annotations["scheduler.alpha.kubernetes.io/tolerationsWhitelist"])};
}

Object decode_limit_range(const Field& object, Meta meta, Pool& /*pool*/) {
  const auto storage_in = [](const Field& list) {
    return list["storage"] ? std::optional(decode_quantity(list["storage"])) : std::nullopt;
  };
  LimitRange range{.meta = std::move(meta)};
  for (const Field item : object["spec"]["limits"].items()) {
    if (const std::string_view type = item["type"].required().text(); type == "Container" || type == "Pod") {
      range.items.push_back({.per_container = type == "Container",
                             .min = decode_resource_list(item["min"]),
                             .max = decode_resource_list(item["max"]),
                             .default_limits = decode_resource_list(item["default"]),
                             .default_requests = decode_resource_list(item["defaultRequest"]),
                             .max_ratio = decode_resource_list(item["maxLimitRequestRatio"])});
    } else if (type == "PersistentVolumeClaim") {
      range.least_storage = storage_in(item["min"]);
      range.most_storage = storage_in(item["max"]);
    }
  }
  return range;
}

Object decode_resource_quota(const Field& object, Meta meta, Pool& /*pool*/) {
  const Field spec = object["spec"];
  std::vector<Requirement> scopes = spec["scopeSelector"]["matchExpressions"].list(decode_scope);
  for (const Field name : spec["scopes"].items()) {
    scopes.push_back({.key = decode_scope_name(name)});
  }
  return ResourceQuota{.meta = std::move(meta),
                       .hard = decode_resource_list(spec["hard"]),
                       .used = decode_resource_list(object["status"]["used"]),
                       .scopes = Selector(std::move(scopes))};
}

}  // namespace berth::api
