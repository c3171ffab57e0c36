#include "io/http/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <vector>

#include "base/environment.h"

namespace berth {
namespace {

using OwnedCertificate = std::unique_ptr<X509, decltype(&X509_free)>;

auto open_text(const std::string& text) {
  return std::unique_ptr<BIO, decltype(&BIO_free)>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())),
                                                   &BIO_free);
}

/// None if the text breaks off within one.
std::vector<OwnedCertificate> parse_certificates(const std::string& pem) {
  const auto text = open_text(pem);
  std::vector<OwnedCertificate> all;
  while (X509* certificate = PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr)) {
    all.emplace_back(certificate, &X509_free);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    all.clear();
  }
  return all;
}

Result<> install_authority(const std::string& pem, SSL_CTX& context) {
  const std::vector<OwnedCertificate> authorities = parse_certificates(pem);
  for (const OwnedCertificate& authority : authorities) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(&context), authority.get());
  }
  return authorities.empty() ? fail("the CA bundle is not whole certificates in PEM") : Result<>();
}

Result<> install_own(const Certificates& certificates, SSL_CTX& context) {
  const std::vector<OwnedCertificate> chain = parse_certificates(certificates.certificate);
  if (chain.empty()) {
    return fail("the certificate is not whole, or is not in PEM");
  }
  const auto no_password = [](char*, int, int, void*) { return 0; };  // OpenSSL would ask for one on the terminal.
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(open_text(certificates.key).get(), nullptr, no_password, nullptr), &EVP_PKEY_free);
  if (!key || X509_check_private_key(chain.front().get(), key.get()) != 1) {
    return fail("the key is not the certificate's, or is not in unencrypted PEM");
  }
  bool is_taken =
      SSL_CTX_use_certificate(&context, chain.front().get()) == 1 && SSL_CTX_use_PrivateKey(&context, key.get()) == 1;
  for (std::size_t link = 1; link < chain.size(); ++link) {
    is_taken = is_taken && SSL_CTX_add1_chain_cert(&context, chain[link].get()) == 1;
  }
  return is_taken ? Result<>() : fail("the certificate's key or signature is too weak");
}

template <typename Write>
std::string written_by(const Write& write) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> sink(BIO_new(BIO_s_mem()), &BIO_free);
  invariant(write(sink.get()) == 1, "there is memory to write PEM");
  char* text = nullptr;
  const long length = BIO_get_mem_data(sink.get(), &text);
  return {text, static_cast<std::size_t>(length)};
}

std::string named_or_first_there(const char* variable, std::initializer_list<const char*> paths) {
  if (std::string named = environment_variable(variable).value_or(""); !named.empty()) {
    return named;
  }
  std::error_code unknown;
  const auto* found =
      std::ranges::find_if(paths, [&](const char* path) { return std::filesystem::exists(path, unknown); });
  return found == paths.end() ? "" : *found;
}

}  // namespace

Result<> install(const Certificates& certificates, SSL_CTX& context) {
  Result<> outcome = certificates.authority.empty() ? Result<>() : install_authority(certificates.authority, context);
  if (outcome && !(certificates.certificate.empty() && certificates.key.empty())) {
    outcome = install_own(certificates, context);
  }
  ERR_clear_error();  // What is left in the thread's queue would be blamed on its next connection.
  return outcome;
}

Result<> check_successor(const Certificates& next, const Certificates& current) {
  if ((next.authority.empty() && !current.authority.empty()) ||
      (next.certificate.empty() && !current.certificate.empty())) {
    return fail("the certificate or the CA bundle is empty");
  }
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> trial(SSL_CTX_new(TLS_method()), &SSL_CTX_free);
  invariant(trial != nullptr, "there is memory for a TLS context");
  return install(next, *trial);
}

Certificates make_self_signed(const std::string& name, std::chrono::days lifetime) {
  constexpr long an_hour = 3600;  // Back, for the clocks that are behind.
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                                                                &EVP_PKEY_free);
  const OwnedCertificate owner(X509_new(), &X509_free);
  X509* certificate = owner.get();
  const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> names(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, ("DNS:" + name).c_str()), &X509_EXTENSION_free);
  invariant(key && owner && names, "there is memory for a certificate");
  X509_set_version(certificate, X509_VERSION_3);
  X509_NAME* subject = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>("berth"), -1, -1, 0);
  X509_set_issuer_name(certificate, subject);
  X509_add_ext(certificate, names.get(), -1);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -an_hour);
  X509_gmtime_adj(X509_getm_notAfter(certificate), std::chrono::seconds(lifetime).count());
  X509_set_pubkey(certificate, key.get());
  invariant(X509_sign(certificate, key.get(), EVP_sha256()) > 0, "a new key can sign");
  return {.certificate = written_by([&](BIO* sink) { return PEM_write_bio_X509(sink, certificate); }),
          .key = written_by([&](BIO* sink) {
            return PEM_write_bio_PrivateKey(sink, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

SystemRoots find_system_roots() {
  return {.file = named_or_first_there(
              "SSL_CERT_FILE",
              {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
               "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}),
          .folder = named_or_first_there("SSL_CERT_DIR", {"/etc/ssl/certs"})};
}

}  // namespace berth
