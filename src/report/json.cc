#include "report/json.h"

#include <nlohmann/json.hpp>

namespace berth::report {

void print(std::ostream& out, const Json& json) {
  out << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json roomy_object() {
  constexpr std::size_t most_members = 32;
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(most_members);
  return object;
}

}  // namespace berth::report
