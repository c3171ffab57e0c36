#pragma once

#include <string_view>

#include "api/decode/kinds.h"
#include "api/manifest.h"

/// The kinds that the API server itself can serve, their fields, and the versions of Kubernetes that have each.
namespace berth {

/// Whether the group is one of Kubernetes' own, or one that no CustomResourceDefinition could have.
bool is_built_in(std::string_view api_version);

/// For an object of any other group, or one from a dump, which may be of a newer cluster. Fails it only if its kind
/// or its group is a slip for one of Kubernetes' own.
void check_for_slip(const api::Field& object, const api::KindRegistry& registry, std::string_view kind,
                    std::string_view api_version);

/// For an object of such a group that is being applied. Fails it for what kubectl's strict validation would refuse in
/// every version: a kind that there is not, an unknown field, or a value of the wrong type. What only some versions
/// refuse is added to `uses`. Returns false if berth knows no such kind in this apiVersion.
bool check_against_schema(const api::Field& object, const api::KindRegistry& registry, const api::ApiUse& subject,
                          std::vector<api::ApiUse>& uses);

/// The same for one field of a custom resource, of a type such as core.v1.PodTemplateSpec. It takes any version's
/// fields.
void check_against_type(const api::Field& field, const std::string& type);

/// Why this Kubernetes refuses it, and what it takes in its place. Nothing if it does not refuse it.
std::optional<std::string> objection_to(const api::ApiUse& use, const api::Features& features);

}  // namespace berth
