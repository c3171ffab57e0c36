#pragma once

#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "io/http/certificates.h"

namespace berth {

struct TlsSettings {
  /// Where it gives no certificate, a self-signed one is made in memory. Callers may show a certificate that its
  /// authority has signed. After the first time, it is asked from a thread of the server's own.
  CertificateSource source;
  bool needs_tls_1_3 = false;
  std::vector<std::string> cipher_suites;  ///< For TLS 1.2, by their IANA names. Empty for the library's choice.
};

/// The TLS side of a server. Each handshake gets the certificates of that moment; open connections keep theirs.
class ServerTls {
 public:
  /// `name` says in the log which server it is.
  static Result<std::unique_ptr<ServerTls>> start(const std::string& name, const TlsSettings& settings);

  explicit ServerTls(TlsSettings settings) : settings_(std::move(settings)) {}

  /// Sets up the context from which the server makes its connections. This object must outlive them.
  void attach(SSL_CTX& context);

 private:
  using Context = std::shared_ptr<SSL_CTX>;

  static int on_hello(SSL* connection, int* alert, void* self);
  bool apply_protocol(SSL_CTX& context) const;
  Result<> take_up(const Certificates& certificates);

  TlsSettings settings_;
  std::mutex mutex_;
  Context context_;  ///< Under the mutex. It is replaced whole, and never changed.
  std::jthread thread_;
};

}  // namespace berth
