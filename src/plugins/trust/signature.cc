#include "plugins/trust/signature.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <ctime>
#include <memory>

#include "api/decode/field.h"
#include "api/decode/json_parser.h"
#include "base/text.h"

namespace berth::trust {
namespace {

constexpr std::string_view in_toto = "application/vnd.in-toto+json";
/// Any other predicate is an attestation, which may as well say that the image is bad.
constexpr std::string_view signing_predicate = "https://sigstore.dev/cosign/sign/v1";

template <auto release>
struct Releaser {
  void operator()(auto* pointer) const { release(pointer); }
};

template <typename T, auto release>
using Owned = std::unique_ptr<T, Releaser<release>>;
using Certificate = Owned<X509, X509_free>;

void release_list(STACK_OF(X509) * list) { sk_X509_free(list); }

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

std::string text_of(const ASN1_STRING* text) {
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)),
          static_cast<std::size_t>(ASN1_STRING_length(text))};
}

std::vector<Certificate> read_certificates(const std::string& pem) {
  const Owned<BIO, BIO_free> source(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  std::vector<Certificate> all;
  // Without a callback of its own, OpenSSL would ask the terminal about a block that claims to be encrypted.
  pem_password_cb* const no_password = [](char*, int, int, void*) { return -1; };
  while (Certificate next{PEM_read_bio_X509(source.get(), nullptr, no_password, nullptr)}) {
    all.push_back(std::move(next));
  }
  return all;
}

std::string pem_of(X509* certificate) {
  const Owned<BIO, BIO_free> sink(BIO_new(BIO_s_mem()));
  invariant(PEM_write_bio_X509(sink.get(), certificate) == 1, "there is memory to write a certificate");
  char* text = nullptr;
  const long length = BIO_get_mem_data(sink.get(), &text);
  return {text, static_cast<std::size_t>(length)};
}

bool is_signed_with(const api::Signature& signature, EVP_PKEY* key) {
  const std::string message = signature.payload_type.empty()
                                  ? signature.payload
                                  : fmt::format("DSSEv1 {} {} {} {}", signature.payload_type.size(),
                                                signature.payload_type, signature.payload.size(), signature.payload);
  // A signature does not name its hash. Ed25519 has one built in.
  const auto verifies = [&](const EVP_MD* hash) {
    const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
    return EVP_DigestVerifyInit(context.get(), nullptr, hash, nullptr, key) == 1 &&
           EVP_DigestVerify(context.get(), bytes_of(signature.value), signature.value.size(), bytes_of(message),
                            message.size()) == 1;
  };
  if (key == nullptr || EVP_PKEY_is_a(key, "ED25519") == 1) {
    return key != nullptr && verifies(nullptr);
  }
  return std::ranges::any_of(std::array{EVP_sha256(), EVP_sha384(), EVP_sha512()}, verifies);
}

/// Its alternative names or, if it has none, its common name.
std::vector<std::string> identities_of(X509* certificate) {
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  std::vector<std::string> identities;
  for (int position = 0; position < sk_GENERAL_NAME_num(names.get()); ++position) {
    int type = 0;
    const void* value = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names.get(), position), &type);
    if (type == GEN_EMAIL || type == GEN_URI || type == GEN_DNS) {
      identities.push_back(text_of(static_cast<const ASN1_STRING*>(value)));
    }
  }
  const X509_NAME* subject = X509_get_subject_name(certificate);
  if (const int common = X509_NAME_get_index_by_NID(subject, NID_commonName, -1); !names && common >= 0) {
    identities.push_back(text_of(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, common))));
  }
  return identities;
}

/// A use that is not stated at all reads as every use, which will do for an authority but not for a signer.
bool may_sign_code(X509* certificate, bool is_signer) {
  const bool has_use = (X509_get_extended_key_usage(certificate) & XKU_CODE_SIGN) != 0;
  return has_use && (!is_signer || ((X509_get_extension_flags(certificate) & EXFLAG_XKUSAGE) != 0 &&
                                    (X509_get_key_usage(certificate) & KU_DIGITAL_SIGNATURE) != 0 &&
                                    X509_check_ca(certificate) == 0));
}

Result<> follow_chain(const std::vector<Certificate>& given, const api::TrustRules& rules, api::Time now,
                      Verification& found) {
  constexpr int bits_112 = 2;
  const std::vector<Certificate> roots = read_certificates(rules.roots);
  if (roots.empty()) {
    return fail("no SchedulingPolicy has a root CA under trust.roots");
  }
  const Owned<X509_STORE, X509_STORE_free> store(X509_STORE_new());
  std::ranges::for_each(roots, [&](const Certificate& root) { X509_STORE_add_cert(store.get(), root.get()); });
  const Owned<STACK_OF(X509), release_list> untrusted(sk_X509_new_null());
  std::ranges::for_each(given, [&](const Certificate& one) { sk_X509_push(untrusted.get(), one.get()); });
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> context(X509_STORE_CTX_new());
  invariant(X509_STORE_CTX_init(context.get(), store.get(), given.front().get(), untrusted.get()) == 1,
            "there is memory to verify a certificate");
  X509_STORE_CTX_set_time(context.get(), 0, std::min(now, api::last_time));
  X509_VERIFY_PARAM_set_auth_level(X509_STORE_CTX_get0_param(context.get()), bits_112);
  if (X509_verify_cert(context.get()) != 1) {
    return fail("its certificate is not trusted: {}",
                X509_verify_cert_error_string(X509_STORE_CTX_get_error(context.get())));
  }
  const STACK_OF(X509)* chain = X509_STORE_CTX_get0_chain(context.get());
  found.depth = sk_X509_num(chain) - 1;
  for (int position = 0; position < sk_X509_num(chain); ++position) {
    X509* certificate = sk_X509_value(chain, position);
    if (!may_sign_code(certificate, position == 0)) {
      return fail("{} is not for code signing", position == 0 ? "its certificate" : "an authority in its chain");
    }
    std::tm end{};
    ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &end);
    found.valid_until = std::min<api::Time>(found.valid_until, timegm(&end));
  }
  return {};
}

Result<> check(const api::Signature& signature, const std::string& digest, const api::TrustRules& rules, api::Time now,
               Verification& found) {
  const std::vector<Certificate> given = read_certificates(signature.certificates);
  if (given.empty()) {
    return fail("its signature has no certificate");
  }
  BERTH_TRY(follow_chain(given, rules, now, found));
  if (!is_signed_with(signature, X509_get0_pubkey(given.front().get()))) {
    return fail("its signature does not match the payload and the certificate");
  }
  const Result<std::vector<std::string>> subjects = subjects_of(signature);
  BERTH_TRY(subjects);
  if (std::ranges::count(*subjects, digest) == 0) {
    return fail("its signature is of another image");
  }
  const std::vector<std::string> identities = identities_of(given.front().get());
  const auto signer =
      std::ranges::find_if(identities, [&](const std::string& one) { return matches_any(rules.identities, one); });
  if (signer == identities.end()) {
    return fail("its signer, {:.200}, is not among trust.identities",
                identities.empty() ? "who has no name" : printable(identities.front()));
  }
  found.signer = printable(*signer);
  return {};
}

}  // namespace

Result<std::vector<std::string>> subjects_of(const api::Signature& signature) {
  api::Document document;
  if (!api::JsonParser().parse(signature.payload, 1, document)) {
    return fail("the payload is not JSON; it should be what cosign generate prints");
  }
  api::DecodeContext reading{.document = document};
  const api::Field root = reading.object();
  if (signature.payload_type.empty()) {
    if (!equal_but_for_case(root["critical"]["type"].text(), "cosign container image signature")) {
      return fail("the payload is not that of a cosign image signature");
    }
    return std::vector{root["critical"]["image"]["docker-manifest-digest"].string()};
  }
  if (signature.payload_type != in_toto || root["predicateType"].text() != signing_predicate) {
    return fail("the payload is an attestation, and not an image's signature");
  }
  return root["subject"].list([](const api::Field& one) { return "sha256:" + one["digest"]["sha256"].string(); });
}

Verification verify(const api::Signature& signature, const std::string& digest, const api::TrustRules& rules,
                    api::Time now) {
  Verification found;
  if (const Result<> checked = check(signature, digest, rules, now, found); !checked) {
    found.flaw = checked.error().message;
  }
  ERR_clear_error();  // This thread's next TLS call would take them for its own.
  return found;
}

std::string certificates_in(const std::string& pem) {
  std::string all;
  for (const Certificate& certificate : read_certificates(pem)) {
    all += pem_of(certificate.get());
  }
  ERR_clear_error();
  return all;
}

Result<std::string> to_pem(std::string_view der) {
  const unsigned char* bytes = bytes_of(der);
  const Certificate certificate(d2i_X509(nullptr, &bytes, static_cast<long>(der.size())));
  return certificate ? Result<std::string>(pem_of(certificate.get())) : fail("is not a certificate");
}

}  // namespace berth::trust
