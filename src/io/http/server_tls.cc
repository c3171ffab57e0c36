#include "io/http/server_tls.h"

#include <openssl/ssl.h>
#include <spdlog/spdlog.h>

#include "base/pause.h"
#include "io/http/certificate_watch.h"

namespace berth {
namespace {

bool use_cipher_suites(SSL_CTX& context, const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) {
    // Go leaves the hash off the names of its ChaCha20 suites.
    list += std::string(OPENSSL_cipher_name((name.ends_with("POLY1305") ? name + "_SHA256" : name).c_str())) + ":";
  }
  return SSL_CTX_set_cipher_list(&context, list.c_str()) == 1;
}

}  // namespace

Result<std::unique_ptr<ServerTls>> ServerTls::start(const std::string& name, const TlsSettings& settings) {
  const Result<Certificates> first = settings.source ? settings.source() : Certificates();
  BERTH_TRY(first);
  auto tls = std::make_unique<ServerTls>(settings);
  if (const Result<> taken = tls->take_up(*first); !taken) {
    return fail(
        "cannot serve TLS: {}; check --tls-cert-file, --tls-private-key-file, --client-ca-file and "
        "--tls-cipher-suites",
        taken.error().message);
  }
  tls->thread_ = std::jthread(
      [&self = *tls, watch = CertificateWatch(name, *first, settings.source)](const std::stop_token& stop) mutable {
        for (; !stop.stop_requested(); pause(CertificateWatch::interval, stop)) {
          if (const Result<> taken = watch.poll() ? self.take_up(watch.current()) : Result<>(); !taken) {
            spdlog::warn("cannot serve the new certificates: {}", taken.error().message);
          }
        }
      });
  return tls;
}

bool ServerTls::apply_protocol(SSL_CTX& context) const {
  SSL_CTX_set_min_proto_version(&context, settings_.needs_tls_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
  // A resumed session would skip the certificates, and so outlive an authority that has been withdrawn.
  SSL_CTX_set_session_cache_mode(&context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(&context, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(&context, 0);
  return settings_.cipher_suites.empty() || use_cipher_suites(context, settings_.cipher_suites);
}

Result<> ServerTls::take_up(const Certificates& certificates) {
  Context context(SSL_CTX_new(TLS_server_method()), &SSL_CTX_free);
  invariant(context != nullptr, "there is memory for a TLS context");
  if (!apply_protocol(*context)) {
    return fail("none of the cipher suites is known");
  }
  BERTH_TRY(install(certificates, *context));
  if (certificates.certificate.empty()) {
    BERTH_TRY(install(make_self_signed("localhost", std::chrono::days(365)), *context));
  }
  if (!certificates.authority.empty()) {
    // The handshake goes on with any certificate or none; a request is believed only with one that was verified.
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, [](int, X509_STORE_CTX*) { return 1; });
  }
  const std::scoped_lock lock(mutex_);
  context_ = std::move(context);
  return {};
}

void ServerTls::attach(SSL_CTX& context) {
  apply_protocol(context);
  SSL_CTX_set_client_hello_cb(&context, &on_hello, this);
}

int ServerTls::on_hello(SSL* connection, int* /*alert*/, void* self) {
  ServerTls& tls = *static_cast<ServerTls*>(self);
  const std::scoped_lock lock(tls.mutex_);
  SSL_CTX* context = tls.context_.get();
  // The connection takes a reference to the context, and from it the certificates, but not the way to verify.
  SSL_set_verify(connection, SSL_CTX_get_verify_mode(context), SSL_CTX_get_verify_callback(context));
  return SSL_set_SSL_CTX(connection, context) != nullptr ? SSL_CLIENT_HELLO_SUCCESS : SSL_CLIENT_HELLO_ERROR;
}

}  // namespace berth
