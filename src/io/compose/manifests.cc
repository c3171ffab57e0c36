#include "io/compose/manifests.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/stable_hash.h"

namespace berth::compose {

Json labels_for(const std::string& service) { return {{service_label, service}}; }

Json manifest_of(const char* api_version, const char* kind, const std::string& name) {
  return {{"apiVersion", api_version}, {"kind", kind}, {"metadata", {{"name", name}}}};
}

std::string data_key(const std::string& name) {
  constexpr std::size_t longest = 253;
  const auto is_allowed = [](unsigned char letter) {
    return absl::ascii_isalnum(letter) || letter == '_' || letter == '-' || letter == '.';
  };
  const bool is_valid = std::ranges::all_of(name, is_allowed) && !name.starts_with('.') && name.size() <= longest;
  return is_valid ? name : fmt::format("key-{:016x}", stable_hash(0, name));
}

void put_data(Json& manifest, const std::string& key, const std::string& content, const Field& user) {
  constexpr std::size_t most_content = std::size_t{1} << 20U;
  if (content.size() > most_content) {
    user.fail("has more than 1 MiB, which is the most that a Secret or a ConfigMap holds");
    return;
  }
  const bool is_secret = manifest["kind"] == "Secret";
  if (std::ranges::all_of(content,
                          [](unsigned char letter) { return absl::ascii_isprint(letter) || letter == '\n'; })) {
    manifest[is_secret ? "stringData" : "data"][key] = content;
  } else {
    manifest[is_secret ? "data" : "binaryData"][key] = absl::Base64Escape(content);
  }
}

}  // namespace berth::compose
