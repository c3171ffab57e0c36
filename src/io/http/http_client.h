#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/request.h"
#include "io/http/certificates.h"

namespace berth {

/// How to reach one server.
struct Endpoint {
  std::string url;
  Certificates tls;  ///< With no authority, the system's are trusted.
  std::string tls_server_name;
  std::string proxy_url;    ///< Without one, the environment's is used.
  std::string socket_path;  ///< Of a Unix socket that speaks HTTP/2 with no TLS, in place of the URL's host.
  bool is_local = false;    ///< It is on this machine, and so behind no proxy.
  bool skip_verification = false;
};

/// Many requests to one server at once, over HTTP/2 where it has that. One thread drives it by calling poll().
/// When a request times out, all connections are dropped: one that has gone silent would otherwise be reused.
class HttpClient {
 public:
  using Callback = std::function<void(HttpResponse)>;

  explicit HttpClient(Endpoint endpoint);
  ~HttpClient();
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;

  /// `done` is called once, and later, unless the client is destroyed first. Not to be called from `on_data`.
  void send(HttpRequest request, Callback done);
  /// Starts what was sent without waiting for poll(). The callbacks of other requests may run meanwhile.
  void flush();
  /// Waits up to `longest` for something to happen, and runs the callbacks that are due.
  void poll(std::chrono::milliseconds longest);
  /// Ends the wait in poll(). Any thread may call this.
  void wake();
  /// For the requests that are sent from now on, which share no connection with earlier ones.
  void set_certificates(Certificates tls);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

/// `text` as one segment of a path, or one value of a query.
std::string url_unescape(const std::string& text);

}  // namespace berth
