#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/field.h"
#include "api/pod.h"
#include "api/pool.h"

/// Decoders for pods and pod templates. Errors go to the field's Reading.
namespace berth::api {

/// The names of all the fields of a pod's spec.
std::span<const std::string_view> pod_spec_fields();

/// `status` gives what the kubelet has granted the containers, and is absent for a template.
PodSpec decode_pod_spec(const Field& spec, const Field& status, Pool& pool);
PodStatus decode_pod_status(const Field& status);

}  // namespace berth::api
