#pragma once

#include "api/field.h"
#include "api/objects.h"
#include "api/pool.h"

/// Decoders for the kinds in devices.h. Errors go to the field's Reading.
namespace berth::api {

Object decode_device_class(const Field& object, Meta meta, Pool& pool);
Object decode_resource_slice(const Field& object, Meta meta, Pool& pool);
Object decode_resource_claim(const Field& object, Meta meta, Pool& pool);
Object decode_resource_claim_template(const Field& object, Meta meta, Pool& pool);

std::vector<PodClaim> decode_pod_claims(const Field& field);
/// A claim's `status.allocation`.
std::optional<Allocation> decode_allocation(const Field& field);

}  // namespace berth::api
