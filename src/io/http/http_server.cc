#include "io/http/http_server.h"

#include <httplib.h>
#include <openssl/x509.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/text.h"

namespace berth {
namespace {

std::vector<std::string> name_parts(X509* certificate, int kind) {
  std::vector<std::string> parts;
  const X509_NAME* name = X509_get_subject_name(certificate);
  for (int at = X509_NAME_get_index_by_NID(name, kind, -1); at >= 0; at = X509_NAME_get_index_by_NID(name, kind, at)) {
    const ASN1_STRING* part = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, at));
    parts.emplace_back(reinterpret_cast<const char*>(ASN1_STRING_get0_data(part)), ASN1_STRING_length(part));
  }
  return parts;
}

IncomingRequest describe(const httplib::Request& request) {
  constexpr std::string_view bearer = "Bearer ";
  const std::string authorization = request.get_header_value("Authorization");
  IncomingRequest incoming{.is_post = request.method == "POST",
                           .path = request.path,
                           .bearer_token = authorization.starts_with(bearer) ? authorization.substr(bearer.size()) : "",
                           .host = request.get_header_value("Host"),
                           .origin = request.get_header_value("Origin"),
                           .query = {request.params.begin(), request.params.end()}};
  const void* session = request.ssl;  // Its type depends on the version of cpp-httplib.
  const auto* tls = static_cast<const SSL*>(session);
  X509* certificate = tls != nullptr ? SSL_get0_peer_certificate(tls) : nullptr;
  if (certificate != nullptr && SSL_get_verify_result(tls) == X509_V_OK) {
    const std::vector<std::string> users = name_parts(certificate, NID_commonName);
    incoming.certified_user = users.empty() ? "" : users.back();
    incoming.certified_groups = name_parts(certificate, NID_organizationName);
  }
  return incoming;
}

void send(const Reply& reply, httplib::Response& response) {
  response.status = reply.status;
  response.set_content(reply.body, reply.content_type);
  for (const auto& [name, value] : reply.headers) {
    response.set_header(name, value);
  }
}

// The library's own limit holds for neither a chunked body nor a compressed one.
Reply deliver(const Inbox& inbox, const httplib::Request& request, const httplib::ContentReader& read) {
  const Headers headers = [&](const char* name) { return request.get_header_value(name); };
  if (std::optional<Reply> refusal = inbox.refusal ? inbox.refusal(describe(request), headers) : std::nullopt) {
    return *refusal;
  }
  if (request.is_multipart_form_data()) {
    return {.status = 415, .body = "expected JSON\n"};
  }
  const std::size_t most_bytes = inbox.most_mebibytes << 20U;
  std::string body;
  const bool is_whole =
      std::cmp_less_equal(parse_integer(headers("Content-Length")).value_or(0), most_bytes) &&
      read([&](const char* bytes, std::size_t count) { return body.append(bytes, count).size() <= most_bytes; });
  return is_whole ? inbox.take(body, headers)
                  : Reply{.status = 413,
                          .body = fmt::format("the body is cut short, or is over {} MiB\n", inbox.most_mebibytes)};
}

// Later versions of cpp-httplib give a pointer with no type.
[[maybe_unused]] SSL_CTX& context_of(SSL_CTX& context) { return context; }
[[maybe_unused]] SSL_CTX& context_of(void* context) { return *static_cast<SSL_CTX*>(context); }

std::unique_ptr<httplib::Server> make_server(ServerTls* tls) {
  if (tls == nullptr) {
    return std::make_unique<httplib::Server>();
  }
  return std::make_unique<httplib::SSLServer>([tls](auto&& context) {
    tls->attach(context_of(context));
    return true;
  });
}

class RunningServer final : public HttpServer {
 public:
  /// Without `tls`, it serves plain HTTP.
  RunningServer(std::unique_ptr<ServerTls> tls, Handler handler, const std::vector<Inbox>& inboxes)
      : tls_(std::move(tls)), server_(make_server(tls_.get())) {
    constexpr std::size_t threads = 8;
    server_->new_task_queue = [] { return new httplib::ThreadPool(threads); };
    server_->set_tcp_nodelay(true).set_keep_alive_max_count(100).set_keep_alive_timeout(1);
    // The library's default is SO_REUSEPORT, under which a second scheduler would share the port without a word.
    server_->set_socket_options([this](int socket) {
      socket_ = socket;
      const int on = 1;
      const int off = 0;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
      setsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);  // Whatever net.ipv6.bindv6only says.
    });
    server_->set_pre_routing_handler(
        [handle = std::move(handler), inboxes](const httplib::Request& request, httplib::Response& response) {
          if (request.method == "POST" && std::ranges::count(inboxes, request.path, &Inbox::path) > 0) {
            return httplib::Server::HandlerResponse::Unhandled;
          }
          const bool reads = request.method == "GET" || request.method == "HEAD";
          send(reads ? handle(describe(request)) : Reply{.status = 405, .body = "method not allowed\n"}, response);
          return httplib::Server::HandlerResponse::Handled;
        });
    for (const Inbox& inbox : inboxes) {
      server_->Post(inbox.path, [inbox](const httplib::Request& request, httplib::Response& response,
                                        const httplib::ContentReader& read) {
        send(deliver(inbox, request, read), response);
        response.set_header("Connection", "close");  // Some of the body may be unread.
      });
    }
  }

  ~RunningServer() override { server_->stop(); }

  [[nodiscard]] int port() const override { return port_; }

  Result<> listen(const Listener& listener) {
    if (!bind_to(listener.address, listener.port)) {
      return fail("cannot listen on port {} of {}; choose another {}, or 0 for {}", listener.port, listener.address,
                  listener.port_flag, listener.port_zero);
    }
    ::listen(socket_, SOMAXCONN);  // The library's backlog is five, and an API server's calls come in bursts.
    thread_ = std::jthread([this] { server_->listen_after_bind(); });
    while (!server_->is_running()) {  // stop() does nothing until then.
      std::this_thread::yield();
    }
    return {};
  }

 private:
  /// As in kube-scheduler, an unspecified address of either family stands for all addresses of both.
  bool bind_to(const std::string& address, int port) {
    port_ = port == 0 ? server_->bind_to_any_port(address) : port;
    if (port == 0) {
      return port_ > 0;
    }
    if (!address.empty() && address != "0.0.0.0" && address != "::") {
      return server_->bind_to_port(address, port);
    }
    // Only a kernel without IPv6 gives no socket at all. A port that is taken must not leave one family unserved.
    return server_->bind_to_port("::", port) || (socket_ < 0 && server_->bind_to_port("0.0.0.0", port));
  }

  std::unique_ptr<ServerTls> tls_;
  std::unique_ptr<httplib::Server> server_;
  int socket_ = -1;
  int port_ = 0;
  std::jthread thread_;
};

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::start(const Listener& listener, Handler handler,
                                                      const std::vector<Inbox>& inboxes) {
  auto tls = listener.is_plain ? nullptr : ServerTls::start(fmt::format("port {}", listener.port), listener.tls);
  BERTH_TRY(tls);
  auto server = std::make_unique<RunningServer>(std::move(*tls), std::move(handler), inboxes);
  BERTH_TRY(server->listen(listener));
  return server;
}

}  // namespace berth
