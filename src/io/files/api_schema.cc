#include "io/files/api_schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include <generated/api_schema.h>
#include "api/decode/kinds.h"
#include "base/string_map.h"
#include "base/text.h"

namespace berth {
namespace {

struct FieldType {
  enum class Form : std::uint8_t { any, string, number, boolean, scalar, list, map, object };
  using Members = std::map<std::string, const FieldType*, std::less<>>;
  using Lifetimes = std::map<std::string, api::Lifetime, std::less<>>;

  Form form = Form::any;
  const FieldType* element = nullptr;  ///< Of a list or a map.
  Members fields;                      ///< Of an object.
  Lifetimes lifetimes;                 ///< Of those fields that not every version has.
};

/// api_schema.json, with each name resolved. scripts/api_schema.py describes it.
class Schema {
 public:
  Schema() {
    using enum FieldType::Form;
    types_ = {{"any", {}},
              {"string", {.form = string}},
              {"number", {.form = number}},
              {"boolean", {.form = boolean}},
              {"scalar", {.form = scalar}}};
    const nlohmann::json all = nlohmann::json::parse(generated::api_schema);
    for (const auto& version : all["versions"].items()) {
      groups.emplace(api::group_of(version.key()));
      versions[version.key()] = object_of(version.value(), all["types"]);
    }
  }

  std::set<std::string, std::less<>> groups;
  std::map<std::string, FieldType, std::less<>> versions;  ///< The fields of each are its kinds.

  [[nodiscard]] const FieldType& type(const std::string& name) const { return types_.at(name); }

 private:
  FieldType object_of(const nlohmann::json& members, const nlohmann::json& definitions) {
    FieldType type{.form = FieldType::Form::object};
    for (const auto& [name, member] : members.items()) {
      type.fields[name] = resolve((member.is_array() ? member[0] : member).get<std::string>(), definitions);
      if (member.is_array()) {
        type.lifetimes[name] = {.introduced = member[1].get<std::int32_t>(),
                                .removed = member.size() > 2 ? member[2].get<std::int32_t>() : INT32_MAX};
      }
    }
    return type;
  }

  const FieldType* resolve(const std::string& name, const nlohmann::json& definitions) {
    using enum FieldType::Form;
    const auto [entry, is_new] = types_.try_emplace(name);
    FieldType& type = entry->second;
    if (is_new && (name.starts_with("[]") || name.starts_with("{}"))) {
      type = {.form = name.starts_with("[]") ? list : map, .element = resolve(name.substr(2), definitions)};
    } else if (is_new) {
      type = object_of(definitions[name], definitions);
    }
    return &type;
  }

  std::map<std::string, FieldType> types_;
};

const Schema& schema() {
  static const Schema only;
  return only;
}

std::vector<std::string_view> names_in(const FieldType::Members& members) {
  std::vector<std::string_view> names;
  names.reserve(members.size());
  for (const auto& [name, type] : members) {
    names.emplace_back(name);
  }
  return names;
}

/// The nearest place below that has a field of this name, which is likely to have been indented too little.
std::string path_to(const FieldType& top, std::string_view name) {
  constexpr std::ptrdiff_t deepest = 4;
  std::deque<std::pair<std::string, const FieldType*>> places{{"", &top}};
  for (; !places.empty() && std::ranges::count(places.front().first, '.') < deepest; places.pop_front()) {
    const auto& [path, type] = places.front();
    if (type->fields.contains(name)) {
      return path;
    }
    for (const auto& [key, below] : type->fields) {
      if (key != "status") {
        const bool is_list = below->form == FieldType::Form::list;
        places.emplace_back(fmt::format("{}{}{}{}", path, path.empty() ? "" : ".", key, is_list ? "[]" : ""),
                            is_list ? below->element : below);
      }
    }
  }
  return "";
}

std::string advice_on(std::string_view unknown, const FieldType& type, const FieldType* parent) {
  const std::string path = path_to(type, unknown);
  // Some item of some list has a field of almost any name, so that says less than a near spelling does.
  if (std::string hint = did_you_mean(unknown, names_in(type.fields));
      !hint.empty() && (path.empty() || path.contains('['))) {
    return hint;
  }
  if (!path.empty()) {
    return "; it belongs further in, under " + path;
  }
  return parent != nullptr && parent->fields.contains(unknown) ? "; it belongs one level further out" : "";
}

/// Walks one object.
struct SchemaCheck {
  const api::ApiUse& subject;
  std::vector<api::ApiUse>& uses;

  void note_use(const api::Field& field, api::Lifetime lifetime) {
    uses.push_back(subject);
    uses.back().place = field.field_error("");
    uses.back().lifetime = lifetime;
  }
  void check_member(const api::Field& member, const FieldType& type, const FieldType* parent);
  void check_value(const api::Field& value, const FieldType& type, const FieldType* parent);
};

void SchemaCheck::check_member(const api::Field& member, const FieldType& type, const FieldType* parent) {
  const auto* known = find_in(type.fields, member.key());
  if (known == nullptr) {
    member.fail("unknown field" + advice_on(member.key(), type, parent));
    return;
  }
  if (const api::Lifetime* lifetime = find_in(type.lifetimes, member.key())) {
    note_use(member, *lifetime);
  }
  check_value(member, **known, &type);
}

// Reading a value as what it should be is what records an error.
void SchemaCheck::check_value(const api::Field& value, const FieldType& type, const FieldType* parent) {
  using enum FieldType::Form;
  switch (type.form) {
    case any:
      break;
    case string:
      std::ignore = value.text();
      break;
    case number:
      std::ignore = value.integer(INT64_MIN, INT64_MAX);
      break;
    case boolean:
      std::ignore = value.boolean();
      break;
    case scalar:
      std::ignore = value.scalar();
      break;
    case list:
    case map:
      for (const api::Field element : type.form == list ? value.items() : value.members()) {
        check_value(element, *type.element, parent);
      }
      break;
    case object:
      for (const api::Field member : value.members()) {
        check_member(member, type, parent);
      }
  }
}

/// The most stable apiVersion in which this Kubernetes has the kind, and of two the later. Empty if there is none.
std::string_view served_version(std::string_view kind, const api::Features& features) {
  const auto maturity = [](std::string_view version) {
    return std::pair(!version.contains("alpha") && !version.contains("beta"), !version.contains("alpha"));
  };
  std::string_view served;
  for (const auto& [version, kinds] : schema().versions) {
    const api::Lifetime* lifetime = find_in(kinds.lifetimes, kind);
    if (kinds.fields.contains(kind) &&
        (lifetime == nullptr || !(features.has_yet_to_get(*lifetime) || features.has_removed(*lifetime))) &&
        (served.empty() || maturity(version) >= maturity(served))) {
      served = version;
    }
  }
  return served;
}

bool is_kind_of_kubernetes(std::string_view kind) {
  return std::ranges::any_of(schema().versions, [&](const auto& entry) { return entry.second.fields.contains(kind); });
}

void refuse_kind(const api::Field& object, const api::KindRegistry& registry, std::string_view kind,
                 std::string_view api_version) {
  const api::Kind* read = registry.find(kind);
  const std::string_view served = read != nullptr ? read->api_version : served_version(kind, api::Features());
  if (served.empty() && kind == "PodSecurityPolicy") {
    object["kind"].fail("was removed in Kubernetes 1.25; use Pod Security Admission");
  } else if (served.empty()) {
    std::vector<std::string_view> kinds;
    for (const auto& [version, members] : schema().versions) {
      std::ranges::copy(names_in(members.fields), std::back_inserter(kinds));
    }
    object["kind"].fail(fmt::format("\"{:.64}\" is not a kind of Kubernetes{}", kind, did_you_mean(kind, kinds)));
  } else if (api_version.empty()) {
    object["apiVersion"].fail(fmt::format("is required; use {}", served));
  } else {
    object["apiVersion"].fail(fmt::format("Kubernetes serves no {} in \"{:.64}\"; use {}", kind, api_version, served));
  }
}

}  // namespace

bool is_built_in(std::string_view api_version) {
  const std::string_view group = api::group_of(api_version);
  return !group.contains('.') || schema().groups.contains(group);
}

void check_for_slip(const api::Field& object, const api::KindRegistry& registry, std::string_view kind,
                    std::string_view api_version) {
  const std::string_view group = api::group_of(api_version);
  bool is_kind = false;
  bool is_slip = false;
  for (const auto& [version, members] : schema().versions) {
    const std::string_view real = api::group_of(version);
    if (members.fields.contains(kind)) {
      is_kind = true;
      is_slip = is_slip || group == fmt::format("{}.k8s.io", real) ||
                (real.contains('.') &&
                 (real.contains(group) || (group.size() < 2 * real.size() && edit_distance(group, real) <= 2)));
    }
  }
  const FieldType* siblings = find_in(schema().versions, api_version);
  if (is_built_in(api_version) ? !is_kind && siblings != nullptr && nearest(kind, names_in(siblings->fields))
                               : is_slip) {
    refuse_kind(object, registry, kind, api_version);
  }
}

bool check_against_schema(const api::Field& object, const api::KindRegistry& registry, const api::ApiUse& subject,
                          std::vector<api::ApiUse>& uses) {
  SchemaCheck check{.subject = subject, .uses = uses};
  const FieldType* kinds = find_in(schema().versions, subject.api_version);
  const FieldType* const* type = kinds != nullptr ? find_in(kinds->fields, subject.kind) : nullptr;
  if (type == nullptr && !subject.api_version.empty() && is_kind_of_kubernetes(subject.kind)) {
    check.note_use(object["apiVersion"], {.removed = 0});
    return false;
  }
  if (type == nullptr) {
    refuse_kind(object, registry, subject.kind, subject.api_version);
    return false;
  }
  if (const api::Lifetime* lifetime = find_in(kinds->lifetimes, subject.kind)) {
    check.note_use(object["apiVersion"], *lifetime);
  }
  if (!object["metadata"]["generateName"] && !subject.kind.ends_with("Review")) {
    std::ignore = object["metadata"]["name"].required();
  }
  // The status of a dumped object was written by a server, which may be newer.
  const bool is_dumped = static_cast<bool>(object["metadata"]["uid"]);
  for (const api::Field member : object.members()) {
    if ((*type)->form == FieldType::Form::object && (!is_dumped || member.key() != "status")) {
      check.check_member(member, **type, nullptr);
    }
  }
  return true;
}

void check_against_type(const api::Field& field, const std::string& type) {
  if (field && field.is_applied()) {
    const api::ApiUse subject;
    std::vector<api::ApiUse> unused;
    SchemaCheck{.subject = subject, .uses = unused}.check_value(field, schema().type(type), nullptr);
  }
}

std::optional<std::string> objection_to(const api::ApiUse& use, const api::Features& features) {
  const bool is_to_come = features.has_yet_to_get(use.lifetime);
  if (!is_to_come && !features.has_removed(use.lifetime)) {
    return std::nullopt;
  }
  const std::string version = features.version().minor_name();
  const std::string coming =
      is_to_come ? ", which comes in " + api::KubeVersion{.minor = use.lifetime.introduced}.minor_name() : "";
  if (use.is_field()) {
    return fmt::format("Kubernetes {} does not have this field{}", version, coming);
  }
  const std::string_view served = served_version(use.kind, features);
  return fmt::format("Kubernetes {} serves no {} in \"{:.64}\"{}{}{}", version, use.kind, use.api_version, coming,
                     served.empty() ? "" : "; use ", served);
}

}  // namespace berth
