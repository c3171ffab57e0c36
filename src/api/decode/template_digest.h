#pragma once

#include <string>
#include <string_view>

#include "api/decode/field.h"
#include "api/objects.h"

namespace berth::api {

/// On a workload in a snapshot, whose template has lost the fields that berth does not read.
inline constexpr std::string_view digest_annotation = "berth.dev/template-digest";
inline constexpr std::string_view restart_annotation = "kubectl.kubernetes.io/restartedAt";

/// That of the workload's `spec.template`. It is the same for a manifest and for what the API server stores of it.
TemplateDigest decode_template_digest(const Field& workload);
/// That of any template of an object. A snapshot has those of a custom resource in the order of its parts.
TemplateDigest decode_template_digest(const Field& object, const Field& whole, std::size_t position);

/// The value of digest_annotation. It has so few bits that countless values of any secret give the same.
std::string shortened(TemplateDigest digest);

}  // namespace berth::api
