#pragma once

#include "api/decode/field.h"
#include "api/decode/pod.h"
#include "api/objects.h"
#include "api/pool.h"

namespace berth::api {

/// The spec of a workload of any kind. Errors go to the field's DecodeContext.
Workload decode_workload(const Field& object, WorkloadKind kind, Meta meta, Pool& pool);

PodTemplate decode_template(const Field& field, Pool& pool, Completeness completeness = Completeness::whole);

/// The path of the pod's spec within a workload of this kind.
std::string_view pod_spec_path(WorkloadKind kind);

/// A Pod itself, or a workload's template. `decoded` was made from `object`.
Field pod_in(const Field& object, const Object& decoded);

}  // namespace berth::api
