#include "cli/manifests.h"

#include <iostream>
#include <nlohmann/json.hpp>

#include "io/files/yaml/writer.h"

namespace berth::cli {

Result<> print_manifests(const std::vector<nlohmann::json>& manifests, std::string_view format) {
  const nlohmann::json list{{"apiVersion", "v1"}, {"kind", "List"}, {"items", manifests}};
  std::string json;
  try {
    json = (manifests.size() == 1 ? manifests.front() : list).dump(2);
  } catch (const nlohmann::json::type_error&) {
    return fail("a variable or an argument is not UTF-8 text");
  }
  if (format == "json") {
    std::cout << json << '\n';
    return {};
  }
  for (const nlohmann::json& manifest : manifests) {
    std::cout << "---\n" << to_yaml(manifest);
  }
  return {};
}

}  // namespace berth::cli
