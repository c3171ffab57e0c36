#pragma once

#include <string_view>

#include "api/decode/kinds.h"

/// The kinds that the API server itself can serve, and their fields.
namespace berth {

/// Whether the group is one of Kubernetes' own, or one that no CustomResourceDefinition could have.
bool is_built_in(std::string_view api_version);

/// For an object of any other group, or one from a dump, which may be of a newer cluster. Fails it only if its kind
/// or its group is a slip for one of Kubernetes' own.
void check_for_slip(const api::Field& object, const api::KindRegistry& registry, std::string_view kind,
                    std::string_view api_version);

/// For an object of such a group that is being applied. Fails it for what kubectl's strict validation would refuse: a
/// kind that this apiVersion does not have, an unknown field, or a value of the wrong type.
void check_against_schema(const api::Field& object, const api::KindRegistry& registry, std::string_view kind,
                          std::string_view api_version);

}  // namespace berth
