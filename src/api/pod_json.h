#pragma once

#include <nlohmann/json_fwd.hpp>

#include "api/pod.h"

namespace berth {

inline constexpr const char* required_key = "requiredDuringSchedulingIgnoredDuringExecution";
inline constexpr const char* preferred_key = "preferredDuringSchedulingIgnoredDuringExecution";

nlohmann::ordered_json encode_node_term(const api::NodeTerm& term);
nlohmann::ordered_json encode_toleration(const api::Toleration& toleration);

/// Writes what a policy has changed into the manifest of a pod, or a template, that `before` was decoded from.
void write_changes(const api::Pod& before, const api::Pod& after, nlohmann::ordered_json& manifest);

}  // namespace berth
