#pragma once

#include "api/field.h"
#include "api/objects.h"
#include "api/pool.h"

/// Decoders for the kinds in policy.h and image_trust.h. Errors go to the field's Reading.
namespace berth::api {

Object decode_scheduling_policy(const Field& object, Meta meta, Pool& pool);
Object decode_repository(const Field& object, Meta meta, Pool& pool);
Object decode_image_trust(const Field& object, Meta meta, Pool& pool);
/// Makes a stored one of these that was only partly understood let nothing through. Other kinds are left alone.
void distrust(Object& object, const Complaint& problem);

TrustRules decode_trust_rules(const Field& field);
std::string decode_base64(const Field& field);

}  // namespace berth::api
