#pragma once

#include "api/decode/field.h"
#include "api/pod.h"

namespace berth::api {

/// berth's own annotations on a pod. Errors go to the field's DecodeContext.
PodAnnotations decode_directives(const Field& annotations);

}  // namespace berth::api
