#pragma once

#include "api/decode/field.h"
#include "api/objects.h"
#include "api/pool.h"

/// Decoders for storage. Errors go to the field's DecodeContext.
namespace berth::api {

/// A pod's `volumes`, without those that scheduling ignores.
PodVolumes decode_pod_volumes(const Field& field);
/// A claim, or a template for one.
ClaimSpec decode_claim_spec(const Field& object);

Object decode_claim(const Field& object, Meta meta, Pool& pool);
Object decode_persistent_volume(const Field& object, Meta meta, Pool& pool);
Object decode_storage_class(const Field& object, Meta meta, Pool& pool);
Object decode_csi_node(const Field& object, Meta meta, Pool& pool);
Object decode_csi_driver(const Field& object, Meta meta, Pool& pool);
Object decode_storage_capacity(const Field& object, Meta meta, Pool& pool);
Object decode_volume_attachment(const Field& object, Meta meta, Pool& pool);

}  // namespace berth::api
