#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/error.h"

namespace berth {

struct Listener {
  std::string address;
  int port = 0;
  /// PEM files. Without them, a self-signed certificate is made in memory.
  std::string certificate_file;
  std::string key_file;
};

struct IncomingRequest {
  std::string path;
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
