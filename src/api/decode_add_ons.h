#pragma once

#include <optional>

#include "api/field.h"
#include "api/objects.h"
#include "api/pool.h"

/// Decoders for what is no part of Kubernetes itself: custom resources, metrics, and berth's own annotations.
/// Errors go to the field's Reading.
namespace berth::api {

Object decode_node_load(const Field& object, Meta meta, Pool& pool);
Object decode_node_metrics(const Field& object, Meta meta, Pool& pool);
Object decode_elastic_quota(const Field& object, Meta meta, Pool& pool);
Object decode_pod_group(const Field& object, Meta meta, Pool& pool);

/// A node's berth.dev/load. One that makes no sense is a warning and no sample, so that it cannot close the node.
std::optional<LoadSample> decode_load_annotation(const Field& annotations);

Directives decode_directives(const Field& annotations);

}  // namespace berth::api
