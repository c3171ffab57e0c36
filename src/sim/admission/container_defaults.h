#pragma once

#include <expected>

#include "api/decode/field.h"
#include "api/objects.h"

/// The API server's defaults and checks for resources and ports. Errors name fields from the pod's spec down.
namespace berth {

/// Requests from limits, for containers and for the pod, and host ports for a pod on the host's network.
void apply_defaults(api::Containers& containers);
std::expected<void, api::FieldError> check(const api::Containers& containers);

/// A LimitRange with the defaults that follow from its bounds.
api::LimitRange completed(api::LimitRange range);
void apply_defaults(const api::LimitRange& range, api::Containers& containers);
std::expected<void, api::FieldError> check(const api::LimitRange& range, const api::Containers& containers);
/// Here the field is from the claim's spec down.
std::expected<void, api::FieldError> check(const api::LimitRange& range, const api::ClaimSpec& claim);

/// A clause for each default that the range gives to what `field` of an error names. Empty if it gives none.
std::string describe_defaults(const api::LimitRange& range, const api::Containers& containers, std::string_view field);

}  // namespace berth
