#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"

/// Requests and answers as plain values, so that code which does no I/O can say what is to be sent.
namespace berth {

struct HttpRequest {
  std::string method = "GET";
  std::string path;  ///< With its query.
  std::vector<std::string> headers;
  std::string body;
  std::chrono::milliseconds timeout{30'000};
  bool is_bulky = false;  ///< The response may come in megabytes at a time.
  /// If set, it takes the body of a 200 response as it arrives, and returns false to end the request.
  std::function<bool(std::string_view)> on_data;
  /// If set, it is asked each time before bytes move, and the request fails once it says no.
  std::function<bool()> is_wanted;
};

struct HttpResponse {
  int status = 0;  ///< Zero if none came; the request may still have taken effect.
  std::string body;
  std::string failure;  ///< What went wrong below HTTP, if anything did.
  std::optional<std::chrono::seconds> retry_after;

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300 && failure.empty(); }
};

struct ObjectReference {
  std::string namespace_name;
  std::string name;
  std::string uid;

  static ObjectReference to(const api::Meta& meta) {
    return {.namespace_name = meta.namespace_name, .name = meta.name, .uid = meta.uid};
  }
  [[nodiscard]] std::string key() const { return namespace_name + "/" + name; }
};

std::string url_escape(std::string_view text);

/// Why a request failed, in the API server's own words where it gave any.
std::string describe_failure(const HttpResponse& response);

/// Whether the same request may succeed later: there was no answer, or the server was busy or broken.
inline bool is_transient(const HttpResponse& response) {
  return !response.failure.empty() || response.status == 429 || response.status >= 500;
}

}  // namespace berth
