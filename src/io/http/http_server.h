#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/error.h"
#include "base/interface.h"
#include "io/http/server_tls.h"

namespace berth {

struct Listener {
  std::string address = "0.0.0.0";  ///< This one and "::" both stand for every address, of IPv4 and of IPv6.
  int port = 0;                     ///< With one address, zero is any that is free.
  std::string_view port_flag = "--secure-port";
  std::string_view port_zero = "none";  ///< What 0 stands for in that flag.
  bool is_plain = false;                ///< Without TLS.
  TlsSettings tls;
};

struct IncomingRequest {
  bool is_post = false;
  std::string path;
  std::string bearer_token;
  std::string certified_user;  ///< From a client certificate that the authority has signed.
  std::vector<std::string> certified_groups;
  std::string host;
  std::string origin;
  std::multimap<std::string, std::string> query;

  /// By who asks for what, which is all that an authorizer goes by.
  bool operator<(const IncomingRequest& other) const {
    const auto key = [](const IncomingRequest& one) {
      return std::tie(one.is_post, one.path, one.bearer_token, one.certified_user, one.certified_groups);
    };
    return key(*this) < key(other);
  }
};

inline constexpr std::string_view prometheus_text = "text/plain; version=0.0.4; charset=utf-8";

struct Reply {
  int status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
  std::vector<std::pair<std::string, std::string>> headers;
};

/// Gives the value of a request's header, or nothing.
using Headers = std::function<std::string(const char* name)>;

/// A path that takes POST requests.
struct Inbox {
  std::string path;
  /// If set, it is asked before the body is read, and gives the reply that refuses the request, or nothing.
  std::function<std::optional<Reply>(const IncomingRequest&, const Headers&)> refusal;
  std::function<Reply(std::string_view body, const Headers&)> take;
  std::size_t most_mebibytes = 4;
};

/// Answers requests, on threads of its own, until it is destroyed.
class HttpServer : public Interface {
 public:
  /// For GET requests. Like the inboxes, it is called from several threads at once.
  using Handler = std::function<Reply(const IncomingRequest&)>;

  static Result<std::unique_ptr<HttpServer>> start(const Listener& listener, Handler handler,
                                                   const std::vector<Inbox>& inboxes = {});

  [[nodiscard]] virtual int port() const = 0;
};

}  // namespace berth
