#pragma once

#include <nlohmann/json_fwd.hpp>
#include <ostream>
#include <string>

/// The JSON that programs read. Fields may be added; none is ever renamed or removed.
namespace berth::report {

using Json = nlohmann::ordered_json;

void print(std::ostream& out, const Json& json);
/// On one line.
std::string compact(const Json& json);

/// An ordered object copies all its values each time that it grows, so one that is to hold large values makes room
/// first.
Json roomy_object();

}  // namespace berth::report
