#pragma once

#include "api/decode/field.h"
#include "api/selector.h"

namespace berth::api {

/// For a pod or a template that runs the cluster autoscaler: the values of its flags that berth plays, by their names.
/// No other argument is looked at, since it may be a secret, which a snapshot would then keep.
Labels decode_autoscaler_flags(const Field& pod);

}  // namespace berth::api
