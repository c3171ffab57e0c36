#pragma once

#include "api/decode/field.h"
#include "api/placement.h"

/// Decoders for affinity and spread. Errors go to the field's DecodeContext.
namespace berth::api {

/// The object that holds `nodeSelectorTerms`. The result is never empty.
std::vector<NodeTerm> decode_node_terms(const Field& field);
/// A `nodeAffinity`; the result's selector is left empty.
NodeRules decode_node_affinity(const Field& field);
/// The `podAffinity` and `podAntiAffinity` of an `affinity`.
PodTerms decode_pod_terms(const Field& affinity);
/// One of those two.
void append_pod_terms(const Field& field, bool repels, PodTerms& terms);
SpreadConstraints decode_spread_constraints(const Field& field);

}  // namespace berth::api
