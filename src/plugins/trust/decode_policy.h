#pragma once

#include "api/decode/field.h"
#include "api/decode/kinds.h"
#include "api/objects.h"
#include "api/pool.h"
#include "plugins/trust/policy.h"

/// Decoders for the kinds in policy.h and image_trust.h. Errors go to the field's DecodeContext.
namespace berth::api {

/// SchedulingPolicy, Repository and ImageTrust.
std::span<const Kind> trust_kinds();

Object decode_image_trust(const Field& object, Meta meta, Pool& pool);
TrustRules decode_trust_rules(const Field& field);
std::string decode_base64(const Field& field);

}  // namespace berth::api
