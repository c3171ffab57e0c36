#pragma once

#include "api/decode/field.h"
#include "api/pool.h"

/// Decoders for the kinds that the API server's admission goes by. Errors go to the field's DecodeContext.
namespace berth::api {

Object decode_namespace(const Field& object, Meta meta, Pool& pool);
Object decode_limit_range(const Field& object, Meta meta, Pool& pool);
Object decode_resource_quota(const Field& object, Meta meta, Pool& pool);

}  // namespace berth::api
