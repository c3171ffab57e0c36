#include "advice/patches/part_patch.h"

#include <nlohmann/json.hpp>
#include <set>

namespace berth::patches {

std::optional<Json> patch_for_part(const api::Part& part, const Json& patch) {
  Json operations = Json::array();
  std::set<std::string> made;
  for (Json operation : patch) {
    for (const char* key : {"from", "path"}) {
      if (!operation.contains(key)) {
        continue;
      }
      const std::string path = operation[key];
      const api::FieldPlace* place = part.place_of(path);
      if (place == nullptr) {
        return std::nullopt;
      }
      for (const std::string& parent : place->missing_parents) {
        if (made.insert(parent).second) {
          operations.push_back({{"op", "add"}, {"path", parent}, {"value", Json::object()}});
        }
      }
      operation[key] = place->in_object + path.substr(place->in_template.size());
    }
    operations.push_back(std::move(operation));
  }
  return operations;
}

}  // namespace berth::patches
