#pragma once

#include "io/compose/values.h"

/// Pieces of the manifests that a Compose file becomes.
namespace berth::compose {

/// The label that tells one service's pods from another's.
inline constexpr const char* service_label = "app";
Json labels_for(const std::string& service);

Json manifest_of(const char* api_version, const char* kind, const std::string& name);

/// `name` as a key of a Secret. Different names give different keys.
std::string data_key(const std::string& name);
/// Adds an entry to a Secret or a ConfigMap, in base64 unless it is plain text. `user` fails if it is too large.
void put_data(Json& manifest, const std::string& key, const std::string& content, const Field& user);

}  // namespace berth::compose
