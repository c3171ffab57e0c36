#pragma once

#include <nlohmann/json.hpp>

#include "api/decode/field.h"

/// Readers for Compose's small values. They are all strings by now, as any may have come from a variable.
/// Errors go to the field's DecodeContext.
namespace berth::compose {

using api::Field;
using Json = nlohmann::json;

bool is_mapping(const Field& field);
/// The items of a list, or else the field itself if it is there.
std::vector<Field> one_or_many(const Field& field);

struct Pair {
  std::string key;
  std::optional<std::string> value;
  Field field;
};
/// A mapping, or a list of "key=value". A key may come without a value.
std::vector<Pair> read_pairs(const Field& field);
/// The keys of a mapping, or the items of a list.
std::vector<std::string> read_names(const Field& field);
/// For a top-level volume, network, secret or config that is marked external: the name of its object.
std::optional<std::string> external_name(const Field& declared);
bool read_flag(const Field& field);
std::optional<std::int64_t> read_count(const Field& field);
/// "512m" is 512 MiB. As a Kubernetes quantity, or empty for none or zero.
std::string read_bytes(const Field& field);
/// The same for a part of a field.
std::string parse_bytes(std::string_view size, const Field& field);
std::string read_cpus(const Field& field);
/// A list, or a string that is split as a shell would.
std::vector<std::string> read_words(const Field& field);

/// Leaves an empty value out.
void put(Json& object, const std::string& key, const Json& value);

/// `text` as the name of an object: at most 63 letters, digits and dashes.
std::string object_name(std::string_view text);

}  // namespace berth::compose
