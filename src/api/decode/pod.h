#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/decode/field.h"
#include "api/pod.h"
#include "api/pool.h"

/// Decoders for pods and pod templates. Errors go to the field's DecodeContext.
namespace berth::api {

/// In a partial template an operator fills in the containers, and may have fields of its own.
enum class Completeness : std::uint8_t { whole, partial };

/// Of a pod or a template. Its annotations count too, and what its status says the kubelet has granted.
PodSpec decode_pod_spec(const Field& pod, Pool& pool, Completeness completeness = Completeness::whole);
Container decode_container(const Field& field, ContainerRole role, bool host_network);
/// Its requests or its limits.
ResourceList decode_container_resources(const Field& field);
/// Of a pod or a template.
EvictionBlockers decode_eviction_blockers(const Field& pod);
PodStatus decode_pod_status(const Field& status);

/// The condition of one type in any object's status. It is absent if there is none.
Field condition(const Field& status, std::string_view type);

}  // namespace berth::api
