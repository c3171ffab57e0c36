// A container's command and environment, with no secret in either.

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "io/compose/service.h"

namespace berth::compose {
namespace {

/// The kubelet has a syntax of its own for variables.
std::string literal(const std::string& text) { return absl::StrReplaceAll(text, {{"$$", "$$$$"}, {"$(", "$$("}}); }

/// For a value that is written in the file, as all are in the output of `docker compose config`.
bool looks_like_a_credential(const std::string& variable, const std::string& value) {
  static constexpr auto endings =
      std::to_array<std::string_view>({"password", "passwd", "passphrase", "_pass", "pgpass", "_pwd", "secret", "token",
                                       "_key", "_key_base", "apikey", "credentials"});
  const std::string name = lower_case(variable);
  return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); }) ||
         matches_pattern("*://*:*@*", value) || lower_case(value).contains("password=");
}

class EnvironmentWriter {
 public:
  EnvironmentWriter(Draft& draft, Project& project) : draft_(draft), project_(project) {}

  void write() {
    for (const Field& file : one_or_many(draft_.service["env_file"])) {
      take_env_file(file);
    }
    for (const Pair& pair : read_pairs(draft_.service["environment"])) {
      take(pair);
    }
    put(draft_.container(), "command", words_of(draft_.service["entrypoint"]));
    put(draft_.container(), "args", words_of(draft_.service["command"]));

    Json secret = manifest_of("v1", "Secret", object_name(draft_.name + "-env"));
    for (const auto& [name, value] : values_) {
      Json& entry = draft_.container()["env"].emplace_back(Json{{"name", name}});
      if (value.is_secret) {
        const std::string key = data_key(name);
        put_data(secret, key, value.text, draft_.service);
        entry["valueFrom"]["secretKeyRef"] = {{"name", secret["metadata"]["name"]}, {"key", key}};
      } else {
        entry["value"] = literal(value.text);
      }
    }
    if (secret.contains("stringData") || secret.contains("data")) {
      project_.add(std::move(secret), "environment of " + draft_.name, draft_.service);
    }
  }

 private:
  struct Value {
    std::string text;
    bool is_secret = false;
  };

  void take_env_file(const Field& field) {
    const bool is_long = is_mapping(field);
    const std::string path = (is_long ? field["path"] : field).required().string();
    if (is_long && field["format"]) {
      field["format"].fail("berth reads only the default format");
    }
    const Result<std::string> text = project_.environment().read_file(path);
    if (!text && is_long && field["required"] && !read_flag(field["required"])) {
      return;
    }
    const auto entries =
        text ? project_.environment().variables.parse_env_file(*text, path) : std::unexpected(text.error());
    if (!entries) {
      field.fail(entries.error().message);
      return;
    }
    for (const auto& [name, value] : *entries) {
      values_[name] = {.text = value, .is_secret = true};
    }
  }

  void take(const Pair& pair) {
    const std::optional<std::string> value = pair.value ? pair.value : project_.environment().variables.find(pair.key);
    if (!value) {
      values_.erase(pair.key);
      return;
    }
    if (value->contains("{{.")) {
      pair.field.warn(fmt::format("{:.64} has a template of Swarm's, which Kubernetes does not fill in", pair.key));
    }
    const bool is_from_outside = !pair.value || project_.uninterpolated(pair.field) != nullptr;
    values_[pair.key] = {
        .text = *value, .is_secret = !value->empty() && (is_from_outside || looks_like_a_credential(pair.key, *value))};
  }

  /// A word that the file does not spell out becomes a reference, which the kubelet expands.
  Json words_of(const Field& field) {
    Json words = Json::array();
    for (const Field& part : one_or_many(field)) {
      const std::string* written = project_.uninterpolated(part);
      for (const std::string& word : part.index() == field.index() ? read_words(part) : std::vector{part.string()}) {
        words.push_back(written == nullptr || written->contains(word) ? literal(word) : reference_to(word));
      }
    }
    if (field && words.empty()) {
      field.warn("dropped: Kubernetes cannot clear the image's own");
    }
    return words;
  }

  std::string reference_to(const std::string& word) {
    for (std::size_t number = 1;; ++number) {
      const std::string name = fmt::format("COMPOSE_ARG_{}", number);
      if (values_.try_emplace(name, Value{.text = word, .is_secret = true}).second) {
        return fmt::format("$({})", name);
      }
    }
  }

  Draft& draft_;
  Project& project_;
  std::map<std::string, Value> values_;
};

}  // namespace

void write_environment(Draft& draft, Project& project) { EnvironmentWriter(draft, project).write(); }

}  // namespace berth::compose
