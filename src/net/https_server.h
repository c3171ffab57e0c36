#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"

namespace berth {

struct Listener {
  std::string address;
  int port = 0;
  /// PEM files. Without them, a self-signed certificate is made in memory.
  std::string certificate_file;
  std::string key_file;
  std::string client_authority;  ///< PEM text. Callers may show a certificate that it has signed.
  bool needs_tls_1_3 = false;
  std::vector<std::string> cipher_suites;  ///< For TLS 1.2, by their IANA names. Empty for the library's choice.
};

struct IncomingRequest {
  std::string path;
  std::string bearer_token;
  std::string certified_user;  ///< From a client certificate that the authority has signed.
  std::vector<std::string> certified_groups;

  auto operator<=>(const IncomingRequest&) const = default;
};

struct Reply {
  int status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

/// Answers GET requests over TLS, on threads of its own, until it is destroyed.
class HttpsServer {
 public:
  /// Called from several threads at once.
  using Handler = std::function<Reply(const IncomingRequest&)>;

  static Result<std::unique_ptr<HttpsServer>> start(const Listener& listener, Handler handler);

  HttpsServer() = default;
  HttpsServer(const HttpsServer&) = delete;
  HttpsServer& operator=(const HttpsServer&) = delete;
  virtual ~HttpsServer() = default;
};

}  // namespace berth
