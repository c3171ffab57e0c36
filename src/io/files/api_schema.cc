#include "io/files/api_schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "api/decode/kinds.h"
#include "base/string_map.h"
#include "base/text.h"
#include "io/files/api_schema_text.h"

namespace berth {
namespace {

struct FieldType {
  enum class Form : std::uint8_t { any, string, number, boolean, scalar, list, map, object };
  using Members = std::map<std::string, const FieldType*, std::less<>>;

  Form form = Form::any;
  const FieldType* element = nullptr;  ///< Of a list or a map.
  Members fields;                      ///< Of an object.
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
    const nlohmann::json all = nlohmann::json::parse(api_schema_text);
    for (const auto& version : all["versions"].items()) {
      groups.emplace(api::group_of(version.key()));
      versions[version.key()] = members_of(version.value(), all["types"]);
    }
  }

  std::set<std::string, std::less<>> groups;
  std::map<std::string, FieldType::Members, std::less<>> versions;  ///< The kinds of each.

 private:
  FieldType::Members members_of(const nlohmann::json& names, const nlohmann::json& definitions) {
    FieldType::Members members;
    for (const auto& member : names.items()) {
      members[member.key()] = resolve(member.value().get<std::string>(), definitions);
    }
    return members;
  }

  const FieldType* resolve(const std::string& name, const nlohmann::json& definitions) {
    using enum FieldType::Form;
    const auto [entry, is_new] = types_.try_emplace(name);
    FieldType& type = entry->second;
    if (is_new && (name.starts_with("[]") || name.starts_with("{}"))) {
      type = {.form = name.starts_with("[]") ? list : map, .element = resolve(name.substr(2), definitions)};
    } else if (is_new) {
      type = {.form = object, .fields = members_of(definitions[name], definitions)};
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

void check_value(const api::Field& value, const FieldType& type, const FieldType* parent);

void check_member(const api::Field& member, const FieldType& type, const FieldType* parent) {
  if (const auto* known = find_in(type.fields, member.key())) {
    check_value(member, **known, &type);
  } else {
    member.fail("unknown field" + advice_on(member.key(), type, parent));
  }
}

// Reading a value as what it should be is what records an error.
void check_value(const api::Field& value, const FieldType& type, const FieldType* parent) {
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

void refuse_kind(const api::Field& object, const api::KindRegistry& registry, std::string_view kind,
                 std::string_view api_version) {
  std::vector<std::string_view> kinds;
  std::string_view served;
  for (const auto& [version, members] : schema().versions) {
    std::ranges::copy(names_in(members), std::back_inserter(kinds));
    // The stable version, and of two the later.
    if (members.contains(kind) && (served.empty() || !(version.contains("alpha") || version.contains("beta")))) {
      served = version;
    }
  }
  if (const api::Kind* add_on = registry.find(kind); add_on != nullptr) {
    served = add_on->api_version;
  }
  if (served.empty() && kind == "PodSecurityPolicy") {
    object["kind"].fail("was removed in Kubernetes 1.25; use Pod Security Admission");
  } else if (served.empty()) {
    object["kind"].fail(fmt::format("\"{:.64}\" is not a kind of Kubernetes{}", kind, did_you_mean(kind, kinds)));
  } else if (api_version.empty()) {
    object["apiVersion"].fail(fmt::format("is required; use {}", served));
  } else {
    object["apiVersion"].fail(
        fmt::format("Kubernetes 1.34 serves no {} in \"{:.64}\"; use {}", kind, api_version, served));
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
    if (members.contains(kind)) {
      is_kind = true;
      is_slip = is_slip || group == fmt::format("{}.k8s.io", real) ||
                (real.contains('.') && nearest(group, std::array{real}));
    }
  }
  const FieldType::Members* siblings = find_in(schema().versions, api_version);
  if (is_built_in(api_version) ? !is_kind && siblings != nullptr && nearest(kind, names_in(*siblings)) : is_slip) {
    refuse_kind(object, registry, kind, api_version);
  }
}

void check_against_schema(const api::Field& object, const api::KindRegistry& registry, std::string_view kind,
                          std::string_view api_version) {
  const FieldType::Members* kinds = find_in(schema().versions, api_version);
  const FieldType* const* type = kinds != nullptr ? find_in(*kinds, kind) : nullptr;
  if (type == nullptr) {
    refuse_kind(object, registry, kind, api_version);
    return;
  }
  if (!object["metadata"]["generateName"] && !kind.ends_with("Review")) {
    std::ignore = object["metadata"]["name"].required();
  }
  // The status of a dumped object was written by a server, which may be newer.
  const bool is_dumped = static_cast<bool>(object["metadata"]["uid"]);
  for (const api::Field member : object.members()) {
    if (!is_dumped || member.key() != "status") {
      check_member(member, **type, nullptr);
    }
  }
}

}  // namespace berth
