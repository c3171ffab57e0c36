// A service's secrets and configs, each mounted as one file.

#include <fmt/format.h>

#include <charconv>

#include "io/compose/service.h"

namespace berth::compose {
namespace {

/// A Secret or a ConfigMap with one key, which is its own name.
struct StoredFile {
  std::string name;
  bool is_secret = true;
};

/// In octal if it is quoted with a leading zero. Unquoted, YAML has made it decimal.
std::optional<int> read_file_mode(const Field& field) {
  constexpr int all_bits = 0777;
  std::string_view text = field.text();
  const int base = text.starts_with('0') ? 8 : 10;
  text.remove_prefix(text.starts_with("0o") ? 2 : 0);
  int mode = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), mode, base);
  if (field && (error != std::errc{} || end != text.end() || mode < 0 || mode > all_bits)) {
    field.fail("expected a mode such as 0440");
  }
  return field ? std::optional(mode) : std::nullopt;
}

void mount_file(Draft& draft, const StoredFile& file, const std::string& target, std::optional<int> mode) {
  Json source{{file.is_secret ? "secretName" : "name", file.name}};
  // With items, a missing key stops the pod. Without, subPath would mount an empty folder.
  source["items"].push_back({{"key", file.name}, {"path", file.name}});
  constexpr unsigned readable_by_all = 04;
  draft.has_private_files = draft.has_private_files || (mode && (static_cast<unsigned>(*mode) & readable_by_all) == 0);
  put(source, "defaultMode", mode ? Json(*mode) : Json());
  mount(draft, {{file.is_secret ? "secret" : "configMap", source}},
        {{"mountPath", target}, {"subPath", file.name}, {"readOnly", true}});
}

void store_file(const StoredFile& file, const std::string& content, const std::string& origin, const Field& field,
                Project& project) {
  Json manifest = manifest_of("v1", file.is_secret ? "Secret" : "ConfigMap", file.name);
  put_data(manifest, file.name, content, field);
  project.add(std::move(manifest), origin, field);
}

Result<std::string> content_of(const Field& declared, const Environment& environment) {
  if (declared["file"]) {
    return environment.read_file(declared["file"].string());
  }
  if (const Field variable = declared["environment"]) {
    const std::optional<std::string> value = environment.variables.find(variable.string());
    return value ? Result<std::string>(*value) : fail("the variable {:.64} is not set", variable.text());
  }
  return declared["content"] ? Result<std::string>(declared["content"].string())
                             : fail("needs file, environment, content or external");
}

StoredFile store_declared(const Field& declared, bool is_secret, Project& project) {
  if (const std::optional<std::string> external = external_name(declared)) {
    declared.warn(fmt::format("is external, so the {0} {1} must be there already, with the key {1}",
                              is_secret ? "Secret" : "ConfigMap", *external));
    return {.name = *external, .is_secret = is_secret};
  }
  const bool has_variable =
      declared["environment"] || (declared["content"] && project.uninterpolated(declared["content"]) != nullptr);
  StoredFile file{.name = object_name(declared.key()), .is_secret = is_secret || has_variable};
  if (const Result<std::string> content = content_of(declared, project.environment())) {
    store_file(file, *content, fmt::format("{} {}", is_secret ? "secret" : "config", declared.key()), declared,
               project);
  } else {
    declared.fail(content.error().message);
  }
  return file;
}

void write_file(const Field& field, bool is_secret, Draft& draft, Project& project) {
  const bool is_long = is_mapping(field);
  const std::string key = (is_long ? field["source"] : field).required().string();
  const std::optional<Field> declared = project.declaration(is_secret ? "secrets" : "configs", key, field);
  if (!declared) {
    return;
  }
  std::string target = is_long && field["target"] ? field["target"].string() : key;
  if (!target.starts_with('/')) {
    target.insert(0, is_secret ? "/run/secrets/" : "/");
  }
  mount_file(draft, store_declared(*declared, is_secret, project), target,
             is_long ? read_file_mode(field["mode"]) : std::nullopt);
}

}  // namespace

void mount_local_file(Draft& draft, Project& project, const Field& field, const std::string& path,
                      const std::string& target) {
  const Result<std::string> content = project.environment().read_file(path);
  if (!content) {
    field.fail(fmt::format("no node has this path of your machine, and only a single file can be carried over: {}",
                           content.error().message));
    return;
  }
  std::string flat = path;
  std::ranges::replace(flat, '/', '-');
  const StoredFile file{.name = object_name("file-" + object_name(flat))};  // Nothing says that it is not a key.
  store_file(file, *content, "file " + path, field, project);
  mount_file(draft, file, target, std::nullopt);
}

void write_files(Draft& draft, Project& project) {
  for (const Field secret : draft.service["secrets"].items()) {
    write_file(secret, true, draft, project);
  }
  for (const Field config : draft.service["configs"].items()) {
    write_file(config, false, draft, project);
  }
}

}  // namespace berth::compose
