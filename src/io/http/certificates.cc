#include "io/http/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <memory>
#include <vector>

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

}  // namespace berth
