#include "io/files/compose_input.h"

#include <algorithm>
#include <filesystem>

#include "base/string_map.h"
#include "base/text.h"
#include "io/files/byte_stream.h"

namespace berth {
namespace {

using Type = api::Document::Type;

Result<compose::Variables> variables_beside(const std::string& source) {
  const std::string path = std::filesystem::path(source).replace_filename(".env");
  compose::Variables variables;
  if (std::error_code unknown; std::filesystem::is_regular_file(path, unknown)) {
    const Result<std::string> text = read_file(path);
    BERTH_TRY(text);
    BERTH_TRY(variables.read_env_file(*text, path));
  }
  return variables;
}

Result<std::string> read_beside(const std::string& source, const std::string& name) {
  const std::string path = std::filesystem::path(source).parent_path() / name;
  if (std::error_code unknown; !std::filesystem::is_regular_file(path, unknown)) {
    return fail("{:.253} is not a file", path);
  }
  return read_file(path);
}

/// The values of the nodes' labels, by key and by the value in lower case.
using Spellings = std::map<std::pair<std::string, std::string>, std::set<std::string>>;

Spellings spellings_in(const api::Input& input) {
  Spellings spellings;
  for (const api::Manifest& manifest : input.manifests) {
    if (const auto* node = std::get_if<api::Node>(&manifest.object)) {
      for (const auto& [key, value] : *node->meta.labels) {
        spellings[{key, lower_case(value)}].insert(value);
      }
    }
  }
  return spellings;
}

api::Selector with_spellings(const api::Selector& selector, const Spellings& spellings) {
  std::vector<api::Requirement> requirements = selector.requirements();
  for (api::Requirement& requirement : requirements) {
    std::set<std::string> values(requirement.values.begin(), requirement.values.end());
    for (const std::string& value : requirement.values) {
      if (const auto* found = find_in(spellings, std::pair(requirement.key, lower_case(value)))) {
        values.insert(found->begin(), found->end());
      }
    }
    requirement.values.assign(values.begin(), values.end());
  }
  return api::Selector(std::move(requirements));
}

void append(const nlohmann::json& value, std::string_view key, std::uint32_t line, api::Document& document) {
  if (value.is_structured()) {
    const api::Document::Index container = document.add(value.is_object() ? Type::object : Type::array, key, {}, line);
    for (const auto& child : value.items()) {
      append(child.value(), value.is_object() ? child.key() : "", line, document);
    }
    document.close(container);
  } else if (value.is_string()) {
    document.add(Type::string, key, value.get_ref<const std::string&>(), line);
  } else if (!value.is_null()) {
    document.add(value.is_boolean() ? Type::boolean : Type::number, key, value.dump(), line);
  }
}

}  // namespace

Result<compose::Translation> translate_docker(const api::Document& document, api::Document::Index root,
                                              const std::string& source, std::vector<std::string>& warnings,
                                              compose::Purpose purpose) {
  api::DecodeContext reading{.document = document, .root = root};
  compose::Translation translation;
  if (compose::is_project(reading.object())) {
    const Result<compose::Variables> variables = variables_beside(source);
    BERTH_TRY(variables);
    translation = compose::translate_project(
        reading, {.purpose = purpose, .variables = *variables, .read_file = [&](const std::string& name) {
                    return read_beside(source, name);
                  }});
  } else {
    translation = compose::translate_swarm_node(reading.object());
  }
  const api::Origin origin{.source = std::make_shared<const std::string>(source), .line = document.line(root)};
  for (const api::FieldError& warning : reading.warnings) {
    warnings.push_back(api::locate(origin, "", "", warning));
  }
  if (reading.error) {
    return fail("{}", api::locate(origin, "", "", *reading.error));
  }
  return translation;
}

api::Document document_of(const compose::Translation::Made& made) {
  api::Document document;
  append(made.manifest, {}, made.line, document);
  return document;
}

void match_constraints_to_nodes(api::Input& input) {
  if (std::ranges::none_of(input.manifests, [](const api::Manifest& one) { return one.origin.is_compose; })) {
    return;
  }
  const Spellings spellings = spellings_in(input);
  const auto widen = [&](api::NodeRules& rules) {
    for (api::NodeTerm& term : rules.required) {
      term.labels = with_spellings(term.labels, spellings);
    }
  };
  for (api::Manifest& manifest : input.manifests) {
    if (auto* workload = std::get_if<api::Workload>(&manifest.object);
        workload != nullptr && manifest.origin.is_compose) {
      revise(workload->pod.spec, [&](api::PodSpec& spec) { revise(spec.node_rules, widen); });
    }
  }
}

}  // namespace berth
