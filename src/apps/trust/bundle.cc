#include "apps/trust/bundle.h"

#include <absl/strings/escaping.h>

#include "plugins/trust/decode_policy.h"
#include "plugins/trust/signature.h"

namespace berth::trust {
namespace {

using api::decode_base64;
using api::Field;

void add_certificate(const Field& der, api::Signature& signature) {
  const Result<std::string> pem = der ? to_pem(decode_base64(der)) : "";
  if (!pem) {
    der.fail(pem.error().message);
  }
  signature.certificates += pem.value_or("");
}

api::Signature read_sigstore(const Field& root) {
  api::Signature signature;
  if (const Field envelope = root["dsseEnvelope"]) {
    signature.payload_type = envelope["payloadType"].required().string();
    signature.payload = decode_base64(envelope["payload"].required());
    if (envelope["signatures"].items().size() != 1) {
      envelope["signatures"].fail("must have exactly one");
    }
    for (const Field one : envelope["signatures"].items()) {
      signature.value = decode_base64(one["sig"].required());
    }
  } else {
    signature.value = decode_base64(root["messageSignature"]["signature"].required());
  }
  const Field material = root["verificationMaterial"];
  add_certificate(material["certificate"]["rawBytes"], signature);
  for (const Field certificate : material["x509CertificateChain"]["certificates"].items()) {
    add_certificate(certificate["rawBytes"], signature);
  }
  return signature;
}

}  // namespace

std::string as_pem(const std::string& text) {
  std::string decoded;
  return absl::Base64Unescape(text, &decoded) ? decoded : text;
}

api::Signature read_bundle(const Field& root) {
  if (root["mediaType"].text().starts_with("application/vnd.dev.sigstore.bundle")) {
    return read_sigstore(root);
  }
  if (root["base64Signature"]) {
    return {.value = decode_base64(root["base64Signature"]), .certificates = as_pem(root["cert"].string())};
  }
  if (!root["Base64Signature"]) {
    root.fail("expected what cosign writes with --bundle, or a line of cosign download signature");
  }
  api::Signature signature{.payload = decode_base64(root["Payload"]), .value = decode_base64(root["Base64Signature"])};
  add_certificate(root["Cert"]["Raw"], signature);
  for (const Field certificate : root["Chain"].items()) {
    add_certificate(certificate["Raw"], signature);
  }
  return signature;
}

}  // namespace berth::trust
