#pragma once

#include <string_view>

#include "api/decode/kinds.h"

/// Objects whose pods berth cannot work out.
namespace berth {

/// Whether a custom resource's controller may make pods. It may unless its group or the name of its kind says
/// otherwise.
bool may_make_pods(const api::Document& document, api::Document::Index root, std::string_view kind,
                   std::string_view api_version);

/// Why neither Kubernetes nor Kueue decides when the workload's pods start. Empty if one of them does.
std::string why_left_to_others(const api::Field& object, const api::Workload& workload);

/// For a custom resource that berth does not read: complains if it is a slip for one that berth does.
void check_foreign_kind(const api::Field& object, const api::KindRegistry& registry, std::string_view kind,
                        std::string_view api_version);

}  // namespace berth
