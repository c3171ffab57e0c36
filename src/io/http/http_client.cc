#include "io/http/http_client.h"

#include <curl/curl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <map>
#include <set>

#include "api/decode/document.h"
#include "base/error.h"
#include "io/http/proxy.h"

namespace berth {
namespace {

template <auto release>
struct Releaser {
  void operator()(auto* resource) const { release(resource); }
};

using Easy = std::unique_ptr<CURL, Releaser<curl_easy_cleanup>>;
using TextList = std::unique_ptr<curl_slist, Releaser<curl_slist_free_all>>;
using Url = std::unique_ptr<CURLU, Releaser<curl_url_cleanup>>;
using CurlText = std::unique_ptr<char, Releaser<curl_free>>;

constexpr long connect_seconds = 10;
constexpr long keepalive_seconds = 15;

struct Transfer {
  Easy easy;
  HttpRequest request;
  HttpClient::Callback done;
  TextList headers;
  HttpResponse response;
  std::array<char, CURL_ERROR_SIZE> error{};
};

void append(TextList& list, const std::string& text) { list.reset(curl_slist_append(list.release(), text.c_str())); }

std::string url_part(const Url& url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url.get(), part, &text, CURLU_DEFAULT_PORT);
  const CurlText owner(text);
  return text != nullptr ? text : "";
}

void set_blob(CURL* easy, CURLoption option, std::string& text) {
  curl_blob blob{.data = text.data(), .len = text.size(), .flags = CURL_BLOB_COPY};
  curl_easy_setopt(easy, option, text.empty() ? nullptr : &blob);
}

void set_path(CURL* easy, CURLoption option, const std::string& path) {
  curl_easy_setopt(easy, option, path.empty() ? nullptr : path.c_str());
}

/// As Go reads such a URL: a SOCKS proxy looks the name up, and one of HTTP is on port 80 unless it says otherwise.
void set_proxy(CURL* easy, std::string url) {
  constexpr std::string_view socks = "socks5";
  if (url.starts_with("socks5:")) {
    url.insert(socks.size(), "h");
  }
  curl_easy_setopt(easy, CURLOPT_PROXY, url.c_str());
  curl_easy_setopt(easy, CURLOPT_PROXYPORT, url.starts_with(socks) || url.starts_with("https:") ? 0L : 80L);
  curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
}

int status_of(CURL* easy) {
  long status = 0;
  curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

std::size_t receive(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  if (transfer.request.on_data && status_of(transfer.easy.get()) == 200) {
    return transfer.request.on_data({data, size}) ? size : 0;
  }
  transfer.response.body.append(data, size);
  return transfer.response.body.size() <= api::limits::object_bytes ? size : 0;
}

}  // namespace

class HttpClient::Implementation {
 public:
  explicit Implementation(Endpoint endpoint) : endpoint_(std::move(endpoint)) {
    const Url url(curl_url());
    curl_url_set(url.get(), CURLUPART_URL, endpoint_.url.c_str(), 0);
    const std::string host = url_part(url, CURLUPART_HOST);
    if (endpoint_.proxy_url.empty() && !endpoint_.is_local) {
      endpoint_.proxy_url =
          proxy_from_environment({.scheme = url_part(url, CURLUPART_SCHEME),
                                  .host = host.starts_with('[') ? host.substr(1, host.size() - 2) : host,
                                  .port = url_part(url, CURLUPART_PORT)});
    }
    if (!endpoint_.tls_server_name.empty()) {
      // libcurl verifies the name in the URL, so that is changed, and the connection sent where it was going.
      append(connect_to_, fmt::format("::{}:{}", host, url_part(url, CURLUPART_PORT)));
      curl_url_set(url.get(), CURLUPART_HOST, endpoint_.tls_server_name.c_str(), 0);
      endpoint_.url = url_part(url, CURLUPART_URL);
    }
    endpoint_.url.erase(endpoint_.url.find_last_not_of('/') + 1);
  }

  ~Implementation() {
    for (const auto& [easy, transfer] : transfers_) {
      curl_multi_remove_handle(multi_.get(), easy);
    }
  }
  Implementation(const Implementation&) = delete;
  Implementation& operator=(const Implementation&) = delete;

  void send(HttpRequest request, Callback done) {
    Easy handle = take_handle();
    CURL* easy = handle.get();
    Transfer& transfer =
        transfers_[easy] = {.easy = std::move(handle), .request = std::move(request), .done = std::move(done)};
    for (const std::string& header : transfer.request.headers) {
      append(transfer.headers, header);
    }
    curl_easy_setopt(easy, CURLOPT_URL, (endpoint_.url + transfer.request.path).c_str());
    if (transfer.request.body.empty()) {
      curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
    } else {
      curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(transfer.request.body.size()));
      curl_easy_setopt(easy, CURLOPT_POSTFIELDS, transfer.request.body.c_str());
    }
    // Over HTTP/2, libcurl 7.88 can leave the end of a response that has filled its buffer undelivered until the
    // connection next stirs, which on a quiet cluster is seconds later. Only what is used of the buffer takes memory.
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE,
                     transfer.request.is_bulky ? long{CURL_MAX_READ_SIZE} : long{CURL_MAX_WRITE_SIZE});
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, transfer.request.method.c_str());
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer.headers.get());
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, static_cast<long>(transfer.request.timeout.count()));
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer.error.data());
    curl_multi_add_handle(multi_.get(), easy);
  }

  void flush() {
    abandon_unwanted();
    int running = 0;
    curl_multi_perform(multi_.get(), &running);
  }

  void poll(std::chrono::milliseconds longest) {
    curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(longest.count()), nullptr);
    flush();
    int count = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
      finish(message->easy_handle, message->data.result);
    }
  }

  void wake() { curl_multi_wakeup(multi_.get()); }

  void set_certificates(Certificates tls) { endpoint_.tls = std::move(tls); }

 private:
  static int on_socket_open(void* context, curl_socket_t socket, curlsocktype /*purpose*/) {
#ifdef TCP_USER_TIMEOUT
    const unsigned unacknowledged_milliseconds = 30'000;
    setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &unacknowledged_milliseconds, sizeof unacknowledged_milliseconds);
#endif
    static_cast<std::set<int>*>(context)->insert(socket);
    return CURL_SOCKOPT_OK;
  }

  static int on_socket_close(void* context, curl_socket_t socket) {
    static_cast<std::set<int>*>(context)->erase(socket);
    return close(socket);
  }

  Easy take_handle() {
    Easy handle = spare_.empty() ? make_handle() : std::move(spare_.back());
    spare_.resize(spare_.empty() ? 0 : spare_.size() - 1);
    // libcurl reuses a connection only if it was made with the same certificate and authority.
    set_blob(handle.get(), CURLOPT_SSLCERT_BLOB, endpoint_.tls.certificate);
    set_blob(handle.get(), CURLOPT_SSLKEY_BLOB, endpoint_.tls.key);
    if (!endpoint_.tls.authority.empty()) {  // The cluster's authority replaces the system's, and does not add to them.
      set_blob(handle.get(), CURLOPT_CAINFO_BLOB, endpoint_.tls.authority);
      curl_easy_setopt(handle.get(), CURLOPT_CAINFO, nullptr);
      curl_easy_setopt(handle.get(), CURLOPT_CAPATH, nullptr);
    }
    return handle;
  }

  Easy make_handle() {
    Easy handle(curl_easy_init());
    CURL* easy = handle.get();
    invariant(easy != nullptr, "there is memory for a request");
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PIPEWAIT, endpoint_.url.starts_with("https:") ? 1L : 0L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, &receive);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, connect_seconds);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, keepalive_seconds);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, keepalive_seconds);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, &on_socket_open);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTDATA, &sockets_);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, &on_socket_close);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, &sockets_);
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, connect_to_.get());
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, endpoint_.skip_verification ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, endpoint_.skip_verification ? 0L : 2L);
    set_path(easy, CURLOPT_CAINFO, system_roots_.file);
    set_path(easy, CURLOPT_CAPATH, system_roots_.folder);
    set_path(easy, CURLOPT_PROXY_CAINFO, system_roots_.file);
    set_path(easy, CURLOPT_PROXY_CAPATH, system_roots_.folder);
    set_proxy(easy, endpoint_.proxy_url);
    if (!endpoint_.socket_path.empty()) {
      set_path(easy, CURLOPT_UNIX_SOCKET_PATH, endpoint_.socket_path);
      curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE});
    }
    return handle;
  }

  void abandon_unwanted() {
    std::vector<CURL*> unwanted;
    for (const auto& [easy, transfer] : transfers_) {
      if (transfer.request.is_wanted && !transfer.request.is_wanted()) {
        unwanted.push_back(easy);
      }
    }
    for (CURL* easy : unwanted) {
      finish(easy, CURLE_ABORTED_BY_CALLBACK);
    }
  }

  void finish(CURL* easy, CURLcode result) {
    curl_multi_remove_handle(multi_.get(), easy);
    Transfer transfer = std::move(transfers_.extract(easy).mapped());
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, nullptr);
    transfer.response.status = status_of(easy);
    if (result != CURLE_OK) {
      const std::string_view detail = transfer.error.data();  // It may quote a proxy's URL, password and all.
      transfer.response.failure = detail.empty() || detail.contains('@') ? curl_easy_strerror(result) : detail;
    }
    if (curl_off_t seconds = 0; curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &seconds) == CURLE_OK && seconds > 0) {
      transfer.response.retry_after = std::chrono::seconds(seconds);
    }
    if (result == CURLE_OPERATION_TIMEDOUT) {
      for (const int socket : sockets_) {
        shutdown(socket, SHUT_RDWR);
      }
    }
    spare_.push_back(std::move(transfer.easy));
    transfer.done(std::move(transfer.response));
  }

  Endpoint endpoint_;
  SystemRoots system_roots_ = find_system_roots();
  TextList connect_to_;
  std::set<int> sockets_;
  std::unique_ptr<CURLM, Releaser<curl_multi_cleanup>> multi_{curl_multi_init()};
  std::map<CURL*, Transfer> transfers_;
  std::vector<Easy> spare_;
};

HttpClient::HttpClient(Endpoint endpoint) {
  invariant(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK, "libcurl starts");
  implementation_ = std::make_unique<Implementation>(std::move(endpoint));
}

HttpClient::~HttpClient() {
  implementation_.reset();
  curl_global_cleanup();
}

void HttpClient::send(HttpRequest request, Callback done) {
  implementation_->send(std::move(request), std::move(done));
}
void HttpClient::flush() { implementation_->flush(); }
void HttpClient::poll(std::chrono::milliseconds longest) { implementation_->poll(longest); }
void HttpClient::wake() { implementation_->wake(); }

void HttpClient::set_certificates(Certificates tls) { implementation_->set_certificates(std::move(tls)); }

std::string url_unescape(const std::string& text) {
  return CurlText(curl_easy_unescape(nullptr, text.c_str(), 0, nullptr)).get();
}

}  // namespace berth
