#pragma once

#include "api/decode/field.h"
#include "api/pod.h"

namespace berth::api {

/// berth's own annotations on a pod. Errors go to the field's DecodeContext.
PodAnnotations decode_directives(const Field& annotations);

/// Zero where it is missing or is no number, as for a ReplicaSet.
std::int32_t decode_deletion_cost(const Field& annotations);

Hook decode_hook(const Field& annotations);

/// How the names begin of the containers that a pod has told a service mesh not to add. Empty if it has told none.
std::string_view decode_declined_mesh(const Field& metadata);

}  // namespace berth::api
