#pragma once

#include "api/field.h"
#include "api/objects.h"
#include "api/pool.h"

namespace berth::api {

/// Errors go to the field's Reading.
Object decode_node_topology(const Field& object, Meta meta, Pool& pool);

}  // namespace berth::api
