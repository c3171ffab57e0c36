#include "net/http_server.h"

#include <httplib.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <algorithm>
#include <thread>

namespace berth {
namespace {

bool use_self_signed_certificate(SSL_CTX& context) {
  constexpr long hour = 3600;
  constexpr long year = 365L * 24 * hour;
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                                                                &EVP_PKEY_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(X509_new(), &X509_free);
  if (!key || !certificate) {
    return false;
  }
  X509_NAME* name = X509_get_subject_name(certificate.get());
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>("localhost"), -1, -1, 0);
  X509_set_issuer_name(certificate.get(), name);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate.get()), 1);
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), -hour);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), year);
  X509_set_pubkey(certificate.get(), key.get());
  return X509_sign(certificate.get(), key.get(), EVP_sha256()) > 0 &&
         SSL_CTX_use_certificate(&context, certificate.get()) == 1 && SSL_CTX_use_PrivateKey(&context, key.get()) == 1;
}

bool trust_clients_of(SSL_CTX& context, const std::string& authority) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(
      BIO_new_mem_buf(authority.data(), static_cast<int>(authority.size())), &BIO_free);
  bool has_any = false;
  while (const std::unique_ptr<X509, decltype(&X509_free)> certificate{
      PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr), &X509_free}) {
    has_any = X509_STORE_add_cert(SSL_CTX_get_cert_store(&context), certificate.get()) == 1 || has_any;
  }
  ERR_clear_error();
  // The handshake goes on with any certificate or none; describe() believes only one that was verified.
  SSL_CTX_set_verify(&context, SSL_VERIFY_PEER, [](int, X509_STORE_CTX*) { return 1; });
  SSL_CTX_set_session_id_context(&context, reinterpret_cast<const unsigned char*>("berth"), 5);
  return has_any;
}

bool use_cipher_suites(SSL_CTX& context, const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) {
    // Go leaves the hash off the names of its ChaCha20 suites.
    list += std::string(OPENSSL_cipher_name((name.ends_with("POLY1305") ? name + "_SHA256" : name).c_str())) + ":";
  }
  return SSL_CTX_set_cipher_list(&context, list.c_str()) == 1;
}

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
  IncomingRequest incoming{
      .is_post = request.method == "POST",
      .path = request.path,
      .bearer_token = authorization.starts_with(bearer) ? authorization.substr(bearer.size()) : ""};
  X509* certificate = request.ssl != nullptr ? SSL_get0_peer_certificate(request.ssl) : nullptr;
  if (certificate != nullptr && SSL_get_verify_result(request.ssl) == X509_V_OK) {
    const std::vector<std::string> users = name_parts(certificate, NID_commonName);
    incoming.certified_user = users.empty() ? "" : users.back();
    incoming.certified_groups = name_parts(certificate, NID_organizationName);
  }
  return incoming;
}

bool configure_tls(SSL_CTX& context, const Listener& listener) {
  SSL_CTX_set_min_proto_version(&context, listener.needs_tls_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
  if ((!listener.client_authority.empty() && !trust_clients_of(context, listener.client_authority)) ||
      (!listener.cipher_suites.empty() && !use_cipher_suites(context, listener.cipher_suites))) {
    return false;
  }
  if (listener.certificate_file.empty()) {
    return use_self_signed_certificate(context);
  }
  return SSL_CTX_use_certificate_chain_file(&context, listener.certificate_file.c_str()) == 1 &&
         SSL_CTX_use_PrivateKey_file(&context, listener.key_file.c_str(), SSL_FILETYPE_PEM) == 1;
}

void send(const Reply& reply, httplib::Response& response) {
  response.status = reply.status;
  response.set_content(reply.body, reply.content_type);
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
      request.get_header_value<std::uint64_t>("Content-Length") <= most_bytes &&
      read([&](const char* bytes, std::size_t count) { return body.append(bytes, count).size() <= most_bytes; });
  return is_whole ? inbox.take(body, headers)
                  : Reply{.status = 413,
                          .body = fmt::format("the body is cut short, or is over {} MiB\n", inbox.most_mebibytes)};
}

class RunningServer final : public HttpServer {
 public:
  RunningServer(const Listener& listener, Handler handler, const std::vector<Inbox>& inboxes)
      : server_(listener.is_plain ? std::make_unique<httplib::Server>()
                                  : std::make_unique<httplib::SSLServer>(
                                        [&](SSL_CTX& context) { return configure_tls(context, listener); })) {
    constexpr std::size_t threads = 8;
    server_->new_task_queue = [] { return new httplib::ThreadPool(threads); };
    server_->set_tcp_nodelay(true).set_keep_alive_max_count(100).set_keep_alive_timeout(1);
    // The library's default is SO_REUSEPORT, under which a second scheduler would share the port without a word.
    server_->set_socket_options([this](int socket) {
      socket_ = socket;
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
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

  Result<> listen(const Listener& listener) {
    if (!server_->is_valid()) {
      return fail(
          "cannot serve TLS; check --tls-cert-file, --tls-private-key-file, --client-ca-file and --tls-cipher-suites");
    }
    if (!server_->bind_to_port(listener.address, listener.port)) {
      return fail("cannot listen on {}:{}; choose another {}, or 0 for none", listener.address, listener.port,
                  listener.port_flag);
    }
    ::listen(socket_, SOMAXCONN);  // The library's backlog is five, and an API server's calls come in bursts.
    thread_ = std::jthread([this] { server_->listen_after_bind(); });
    while (!server_->is_running()) {  // stop() does nothing until then.
      std::this_thread::yield();
    }
    return {};
  }

 private:
  std::unique_ptr<httplib::Server> server_;
  int socket_ = -1;
  std::jthread thread_;
};

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::start(const Listener& listener, Handler handler,
                                                      const std::vector<Inbox>& inboxes) {
  auto server = std::make_unique<RunningServer>(listener, std::move(handler), inboxes);
  BERTH_TRY(server->listen(listener));
  return server;
}

}  // namespace berth
