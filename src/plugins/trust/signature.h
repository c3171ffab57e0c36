#pragma once

#include "base/error.h"
#include "plugins/trust/image_trust.h"

namespace berth::trust {

/// The digests that a payload of cosign's vouches for. Nothing is verified.
Result<std::vector<std::string>> subjects_of(const api::Signature& signature);

struct Verification {
  std::string flaw;  ///< Empty if a permitted signer, certified by one of the roots, has signed that digest.
  /// The certificates above the signer's, the root included. Missing where no chain leads to a root.
  std::optional<std::int32_t> depth;
  std::string signer;
  api::Time valid_until = api::not_yet;  ///< The first end of any certificate in the chain.
};

/// The certificates must be valid at `now`: no timestamp and no transparency log is consulted.
Verification verify(const api::Signature& signature, const std::string& digest, const api::TrustRules& rules,
                    api::Time now);

/// The certificates in a PEM text and nothing else of it, which might be a key.
std::string certificates_in(const std::string& pem);

/// A certificate in DER, as PEM.
Result<std::string> to_pem(std::string_view der);

}  // namespace berth::trust
