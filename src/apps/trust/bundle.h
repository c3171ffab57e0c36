#pragma once

#include "api/decode/field.h"
#include "plugins/trust/image_trust.h"

namespace berth::trust {

/// A Sigstore bundle, cosign's older one, or a line of `cosign download signature`. The payload is left empty where
/// it has none. Errors go to the field's DecodeContext.
api::Signature read_bundle(const api::Field& root);

/// cosign writes a certificate as PEM, or as PEM in base64.
std::string as_pem(const std::string& text);

}  // namespace berth::trust
