#pragma once

#include <openssl/types.h>

#include <chrono>
#include <functional>
#include <string>

#include "base/error.h"

namespace berth {

/// One end's part in a TLS connection, as PEM text. Any of it may be empty. It holds a secret, and must not be logged.
struct Certificates {
  std::string authority;    ///< Those that may sign the other end's certificate.
  std::string certificate;  ///< Its own, and then any intermediates.
  std::string key;

  bool operator==(const Certificates&) const = default;
};

/// Gives them as they are now, from files that may be replaced at any time.
using CertificateSource = std::function<Result<Certificates>()>;

/// Puts them into a context. An error if one is cut short or the key is not the certificate's, as happens for a moment
/// while files are being replaced.
Result<> install(const Certificates& certificates, SSL_CTX& context);

/// Whether `next` can take the place of `current`: it can be installed, and lacks no part that is in use. An emptied
/// file must not turn a client anonymous, or have it trust the system's authorities.
Result<> check_successor(const Certificates& next, const Certificates& current);

/// A new key, and a certificate for that DNS name which is its own authority.
Certificates make_self_signed(const std::string& name, std::chrono::days lifetime);

/// Where this system keeps the authorities that it trusts. Either is empty if it has none.
struct SystemRoots {
  std::string file;
  std::string folder;
};

/// SSL_CERT_FILE and SSL_CERT_DIR, or else the usual places of the distributions and of macOS. A libcurl knows only the
/// place of the system that it was built on.
SystemRoots find_system_roots();

}  // namespace berth
