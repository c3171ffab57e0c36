#include "input/compose_input.h"

#include <filesystem>

#include "api/manifest.h"
#include "input/byte_stream.h"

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
                                              const std::string& source, std::vector<std::string>& warnings) {
  api::Reading reading{.document = document, .root = root};
  compose::Translation translation;
  if (compose::is_project(reading.object())) {
    const Result<compose::Variables> variables = variables_beside(source);
    BERTH_TRY(variables);
    translation = compose::translate_project(reading, *variables);
  } else {
    translation = compose::translate_swarm_node(reading.object());
  }
  const api::Origin origin{.source = std::make_shared<const std::string>(source), .line = document.line(root)};
  for (const api::Complaint& warning : reading.warnings) {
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

}  // namespace berth
