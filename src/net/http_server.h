#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace berth {

struct Listener {
  std::string address;
  int port = 0;
  bool is_plain = false;  ///< Without TLS, and so without the rest.
  /// PEM files. Without them, a self-signed certificate is made in memory.
  std::string certificate_file;
  std::string key_file;
  std::string client_authority;  ///< PEM text. Callers may show a certificate that it has signed.
  bool needs_tls_1_3 = false;
  std::vector<std::string> cipher_suites;  ///< For TLS 1.2, by their IANA names. Empty for the library's choice.
};

struct IncomingRequest {
  bool is_post = false;
  std::string path;
  std::string bearer_token;
  std::string certified_user;  ///< From a client certificate that the authority has signed.
  std::vector<std::string> certified_groups;

  auto operator<=>(const IncomingRequest&) const = default;
};

inline constexpr std::string_view prometheus_text = "text/plain; version=0.0.4; charset=utf-8";

struct Reply {
  int status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

/// The one path that takes POST requests.
struct Inbox {
  static constexpr std::size_t most_bytes = std::size_t{4} << 20U;

  std::string path;
  /// Asked before the body is read. It gives the reply that refuses the request, or nothing.
  std::function<std::optional<Reply>(const IncomingRequest&)> refusal;
  std::function<Reply(std::string_view body)> take;
};

/// Answers requests, on threads of its own, until it is destroyed.
class HttpServer {
 public:
  /// For GET requests. Like the inbox, it is called from several threads at once.
  using Handler = std::function<Reply(const IncomingRequest&)>;

  static Result<std::unique_ptr<HttpServer>> start(const Listener& listener, Handler handler, Inbox inbox = {});

  HttpServer() = default;
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  virtual ~HttpServer() = default;
};

}  // namespace berth
